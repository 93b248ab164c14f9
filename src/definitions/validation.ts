// The one place that compiles JSON Schemas: ours, and those that users and servers bring.
//
// Compiling a large schema takes tens of milliseconds. So where it is ours or a dialect's own, a
// small value is first put to TypeBox's interpreter, and Ajv is asked only if it does not pass.
import { Ajv, type Options, type ValidateFunction } from 'ajv'
import { Ajv2020 } from 'ajv/dist/2020.js'
import type { Static, TSchema } from 'typebox'
import { Check, Meta } from 'typebox/schema'
import { messageOf } from './error.ts'
import { isObject, type JsonObject, MAX_DEPTH, tooDeep, walk } from './json.ts'
import { describeErrors } from './wording.ts'

export type Validated<T> = { ok: true; value: T } | { ok: false; problem: string }
export type Validator<T> = (value: unknown) => Validated<T>

/**
 * A check of values against a schema. It changes nothing in them and fills in no defaults.
 *
 * A schema that is not TypeBox's is someone's input: it is compiled now, and this throws if it is
 * not a valid schema.
 */
export function validator<Schema extends TSchema & { '~kind': string }>(
  schema: Schema,
): Validator<Static<Schema>>
export function validator<T = unknown>(schema: object | boolean): Validator<T>
export function validator(schema: object | boolean): Validator<unknown> {
  const root = typeof schema === 'boolean' ? { allOf: [schema] } : schema
  if (!isObject(root)) throw new Error('not a valid JSON Schema: it must be an object')
  const ours = isTypeBox(root)
  if (!ours) compiled(root)

  return (value) => {
    if (tooDeep(value)) return { ok: false, problem: `nested more than ${MAX_DEPTH} levels deep` }
    if (ours && isSmall(value) && Check(root, value)) return { ok: true, value }
    const check = compiled(root)
    return check(value)
      ? { ok: true, value }
      : { ok: false, problem: describeErrors(check.errors ?? [], value) }
  }
}

/** The interpreter takes some 2 µs for each member, and does not stop at a list's limit. */
function isSmall(value: unknown): boolean {
  return walk(value).drop(2000).next().done === true
}

function isTypeBox(schema: JsonObject): boolean {
  // TypeBox hides its mark from enumeration, which parsed JSON cannot do.
  return Object.getOwnPropertyDescriptor(schema, '~kind')?.enumerable === false
}

const checks = new WeakMap<object, ValidateFunction>()

function compiled(schema: JsonObject): ValidateFunction {
  const known = checks.get(schema)
  if (known) return known
  try {
    if (tooDeep(schema)) throw new Error(`nested more than ${MAX_DEPTH} levels deep`)
    // With `$async` a check would return a promise, which reads as a pass.
    const { $schema, $async: _, ...body } = schema
    const dialect = isTypeBox(schema) ? 'draft-07' : dialectOf(body, $schema)
    // An Ajv keeps all that it compiled and refuses an `$id` twice, so each schema gets its own.
    const ajv = createAjv(dialect, { meta: false, validateSchema: false })
    const check = ajv.removeKeyword('id').compile(body)
    checks.set(schema, check)
    return check
  } catch (error) {
    throw new Error(`not a valid JSON Schema: ${messageOf(error)}`, { cause: error })
  }
}

const META = {
  'draft-07': Meta['http://json-schema.org/draft-07/schema#'],
  '2020-12': Meta['https://json-schema.org/draft/2020-12/schema'],
}

type Dialect = keyof typeof META

const judges: Partial<Record<Dialect, Ajv>> = {}

/** The dialect that the schema declares, else the newest that it is valid in. Throws if none. */
function dialectOf(schema: JsonObject, declared: unknown): Dialect {
  const uri = typeof declared === 'string' ? declared : ''
  const dialects: Dialect[] = /draft-0\d/.test(uri)
    ? ['draft-07']
    : uri.includes('2020-12')
      ? ['2020-12']
      : ['2020-12', 'draft-07']

  let problem: string | undefined
  for (const dialect of dialects) {
    if (Check(META[dialect], schema)) return dialect
    const judge = (judges[dialect] ??= createAjv(dialect, {}))
    if (judge.validateSchema(schema) === true) return dialect
    problem ??= describeErrors(judge.errors ?? [], schema)
  }
  throw new Error(problem)
}

function createAjv(dialect: Dialect, options: Options): Ajv {
  const Compiler = dialect === 'draft-07' ? Ajv : Ajv2020
  // `allErrors` stays off: a large bad value must fail at once, not with a million errors.
  return new Compiler({
    strict: false,
    strictNumbers: true,
    validateFormats: false,
    ownProperties: true,
    verbose: true,
    logger: false,
    code: { optimize: false, regExp: Object.assign(lenientRegExp, { code: 'lenientRegExp' }) },
    ...options,
  })
}

/** Patterns written for other languages have escapes such as `\_`, which Unicode mode refuses. */
function lenientRegExp(pattern: string, flags: string): RegExp {
  try {
    return new RegExp(pattern, flags)
  } catch {
    return new RegExp(pattern)
  }
}
