import { type Static, Type } from 'typebox'
import { section } from './schema.ts'

export function budget(description: string) {
  return section(description, {
    maxTokens: Type.Optional(Type.Integer({ description: 'Input plus output.', minimum: 1 })),
    maxCost: Type.Optional(
      Type.Number({ description: "In the currency of the model's price.", exclusiveMinimum: 0 }),
    ),
  })
}

export type Budget = Static<ReturnType<typeof budget>>
