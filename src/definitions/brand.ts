// Every name that a fork would change comes from config.json, through here.
import { readFileSync } from 'node:fs'
import { join, resolve } from 'node:path'

export interface Brand {
  product: string
  command: string
  /** The name of the definitions folder, in a project and in the user's home. */
  folder: string
  variablePrefix: string
  secretHeader: string
  hubUrl: string | null
}

/** The same from `src/`, from `dist/` and from the bundle. */
export const packageRoot = resolve(import.meta.dirname, '../..')

function readPackageFile(name: string): unknown {
  return JSON.parse(readFileSync(join(packageRoot, name), 'utf8'))
}

export const brand = readPackageFile('config.json') as Brand

export const { version } = readPackageFile('package.json') as { version: string }

/** The full name of one of the product's environment variables. */
export function variable(name: string): string {
  return `${brand.variablePrefix}_${name}`
}
