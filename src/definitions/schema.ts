// A definition's schema is written once. Its type is the shape after defaults are filled in, while
// as a JSON Schema it lets a file leave out every key that has a default.
import { type Static, type TObject, type TProperties, type TSchema, Type } from 'typebox'
import { invalid } from './error.ts'
import { isObject, type JsonObject } from './json.ts'
import { validator } from './validation.ts'

/** What a file may say where `T` is wanted: any key may be left out. */
export type Written<T> = T extends readonly (infer Item)[]
  ? Written<Item>[]
  : T extends object
    ? { [Key in keyof T]?: Written<T[Key]> }
    : T

/** An object that has these keys and no others. */
export function closed<Properties extends TProperties>(
  properties: Properties,
  options: { title?: string; description?: string; default?: object } = {},
): TObject<Properties> {
  const required = Object.entries(properties)
    .filter(([, schema]) => !Type.IsOptional(schema) && !('default' in schema))
    .map(([key]) => key)
  return Type.Object(properties, { ...options, additionalProperties: false, required })
}

/** A group of keys that is there, with its defaults, even if no file mentions it. */
export function section<Properties extends TProperties>(
  description: string,
  properties: Properties,
): TObject<Properties> {
  return closed(properties, { description, default: {} })
}

export function strings(description: string) {
  return Type.Array(Type.String({ minLength: 1 }), { description, default: [] })
}

/** A time-out. A day at most, which also keeps it within what a timer can hold. */
export function seconds(description: string, options: { default?: number } = {}) {
  return Type.Number({ description, exclusiveMinimum: 0, maximum: 86_400, ...options })
}

export const schemaKey = {
  $schema: Type.Optional(Type.String({ description: 'Where an editor finds this schema.' })),
}

/** The value, if it fits the schema. Otherwise an error that names `file` and the key. */
export function conform<Schema extends TSchema>(
  schema: Schema,
  value: unknown,
  file: string,
): Written<Static<Schema>> {
  const checked = validator<Written<Static<Schema>>>(schema)(value)
  if (!checked.ok) throw invalid(file, checked.problem)
  return checked.value
}

export function withDefaults<Schema extends TSchema>(
  schema: Schema,
  value: Written<Static<Schema>>,
): Static<Schema> {
  return fill(schema, value) as Static<Schema>
}

interface Described {
  default?: unknown
  items?: Described
  properties?: Record<string, Described>
}

function fill({ default: standard, items, properties }: Described, given: unknown): unknown {
  const value = given ?? structuredClone(standard)
  if (items && Array.isArray(value)) return value.map((item) => fill(items, item))
  if (!properties || !isObject(value)) return value

  const filled: JsonObject = { ...value }
  for (const [key, schema] of Object.entries(properties)) {
    const member = fill(schema, value[key])
    if (member !== undefined) filled[key] = member
  }
  return filled
}
