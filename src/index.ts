// What the package exports: the types that authors of custom tools write against.
export type { CustomToolContext, CustomToolFunction } from './tools/custom.ts'
