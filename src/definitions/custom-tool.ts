// Reads tools/<name>/tool.json. Nothing here runs a tool's code.
import { join } from 'node:path'
import { Type } from 'typebox'
import { brand } from './brand.ts'
import { DefinitionError, invalid, messageOf } from './error.ts'
import type { JsonObject } from './json.ts'
import { missingFile, type NamedFolder, namedFolders } from './named-folders.ts'
import type { Reader } from './reader.ts'
import { closed, conform, schemaKey, seconds, withDefaults } from './schema.ts'
import { validator } from './validation.ts'

export interface CustomToolDefinition {
  name: string
  description: string
  /** A valid JSON Schema of an object. */
  parameters: JsonObject
  replay: 'repeat' | 'keyed' | 'once'
  timeoutSeconds: number
  alwaysLoad: boolean
  /** The absolute path of its index.js. */
  entry: string
}

export interface CustomTools {
  tools: CustomToolDefinition[]
  /** A broken tool still holds its name, so that another of that name is not run in its place. */
  problems: { name: string; error: string }[]
}

const MANIFEST = 'tool.json'
const ENTRY = 'index.js'

export const ToolFile = closed(
  {
    ...schemaKey,
    name: Type.Optional(
      Type.String({
        description: "The folder's name unless set.",
        // What model providers accept. One bad name would fail every request.
        pattern: '^[A-Za-z0-9_-]{1,64}$',
        patternErrorMessage: 'must be up to 64 letters, digits, _ and -',
      }),
    ),
    description: Type.String({ description: 'Tells the model when to use it.', minLength: 1 }),
    parameters: Type.Object(
      { type: Type.Enum(['object'], { default: 'object' }) },
      { description: 'A JSON Schema of the arguments.', required: [] },
    ),
    replay: Type.Enum(['repeat', 'keyed', 'once'], {
      description:
        'After a crash in mid-call. repeat: run again, it only reads. keyed: run again, it ' +
        'honours the idempotency key. once: never run again.',
      default: 'once',
    }),
    timeoutSeconds: seconds('For one call.', { default: 300 }),
    alwaysLoad: Type.Boolean({ description: 'Put its schema in every request.', default: false }),
  },
  { title: `${brand.product} custom tool` },
)

/** The tools under each of `folders`. Of two with one name, the earlier wins. */
export function readCustomTools(reader: Reader, folders: string[]): CustomTools {
  const result: CustomTools = { tools: [], problems: [] }
  const taken = new Set<string>()
  for (const found of folders.flatMap((it) => namedFolders(reader, join(it, 'tools'), MANIFEST))) {
    if (taken.has(found.name)) continue
    if (!found.clash) taken.add(found.name)
    try {
      result.tools.push(readTool(reader, found))
    } catch (error) {
      if (!(error instanceof DefinitionError)) throw error
      result.problems.push({ name: found.name, error: error.message })
    }
  }
  return result
}

function readTool(reader: Reader, { name, folder, clash }: NamedFolder): CustomToolDefinition {
  if (clash) throw clash
  const file = join(folder, MANIFEST)
  const written = reader.json(file)
  if (!written) throw missingFile(reader, folder, MANIFEST)
  const { $schema: _, ...tool } = withDefaults(
    ToolFile,
    conform(ToolFile, { name, ...written }, file),
  )
  try {
    validator(tool.parameters)
  } catch (error) {
    throw invalid(file, `parameters is ${messageOf(error)}`)
  }
  if (!reader.files(folder).includes(ENTRY)) throw missingFile(reader, folder, ENTRY)
  return { ...tool, name, entry: join(folder, ENTRY) }
}
