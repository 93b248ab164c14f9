// Turns Ajv's errors into one sentence that a person or a model can act on.
// A value is never quoted, since it may be a credential: only keys, types and what was expected.
import type { ErrorObject } from 'ajv'
import { isObject, keyName, type KeyPath } from './json.ts'
import { nearest } from './nearest.ts'

const MAX_LISTED = 20

/** Ajv stops at the first failure. The last error is that one; any before it are a union's. */
export function describeErrors(errors: ErrorObject[], root: unknown): string {
  const error = errors.at(-1)
  if (!error) return 'the value is not valid'
  const path = pathOf(error, root)
  const subject = path.length > 0 ? keyName(path) : 'the value'
  const params: Record<string, unknown> = error.params

  switch (error.keyword) {
    case 'required':
      return describeMissing(error, path, String(params.missingProperty))
    case 'additionalProperties':
    case 'unevaluatedProperties':
      return describeUnknown(
        error,
        path,
        String(params.additionalProperty ?? params.unevaluatedProperty),
      )
    case 'type':
    case 'enum':
    case 'const':
      return `${subject} ${describeExpected([error], error.data)}`
    case 'anyOf':
    case 'oneOf': {
      if (params.passingSchemas) return `${subject} fits several of its forms, and must fit one`
      const branches = errors.slice(0, -1)
      // A branch that got past the value's type is the one that its author was aiming at.
      const aimedAt = branches
        .filter((it) => it.instancePath !== error.instancePath || !EXPECTS.has(it.keyword))
        .filter((it) => it.keyword !== 'anyOf' && it.keyword !== 'oneOf')
      if (aimedAt.length === 0) return `${subject} ${describeExpected(branches, error.data)}`
      const problems = new Set(aimedAt.slice(0, 4).map((it) => describeErrors([it], root)))
      return [...problems].join('; or ')
    }
    case 'pattern': {
      const reason: unknown = error.parentSchema?.patternErrorMessage
      return `${subject} ${typeof reason === 'string' ? reason : error.message}`
    }
    case 'minLength':
    case 'minItems':
      return `${subject} ${params.limit === 1 ? 'must not be empty' : error.message}`
    case 'false schema':
      return `${subject} is not allowed`
    default:
      return `${subject} ${error.message?.replace('NOT', 'not') ?? 'is not valid'}`
  }
}

function describeMissing(error: ErrorObject, path: KeyPath, key: string): string {
  const known = knownKeys(error)
  const strays = Object.keys(isObject(error.data) ? error.data : {}).filter(
    (given) => !known.includes(given),
  )
  const misspelt = nearest(key, strays.slice(0, MAX_LISTED))
  const hint = misspelt === undefined ? '' : ` (found ${quote(misspelt)} instead)`
  return `${keyName([...path, key])} is required${hint}`
}

function describeUnknown(error: ErrorObject, path: KeyPath, key: string): string {
  const known = knownKeys(error)
  const problem = `unknown key ${quote(key)}${path.length > 0 ? ` in ${keyName(path)}` : ''}`
  const meant = nearest(key, known)
  if (meant !== undefined) return `${problem} (did you mean "${meant}"?)`
  return known.length > 0 ? `${problem} (the keys are ${list(known, 'and')})` : problem
}

const EXPECTS = new Set(['type', 'enum', 'const'])

function describeExpected(errors: ErrorObject[], value: unknown): string {
  const types = new Set<string>()
  const values: unknown[] = []
  for (const { keyword, schema, parentSchema } of errors) {
    if (parentSchema && 'const' in parentSchema) values.push(parentSchema.const)
    else if (Array.isArray(parentSchema?.enum)) values.push(...(parentSchema.enum as unknown[]))
    else if (keyword === 'type') for (const type of [schema].flat()) types.add(String(type))
  }

  const choices = [...values.map((it) => JSON.stringify(it)), ...[...types].map(withArticle)]
  const expected = `must be ${list(choices, 'or')}`
  if (values.length === 0) return `${expected}, not ${kindOf(value)}`
  const names = values.filter((it) => typeof it === 'string')
  const meant = typeof value === 'string' ? nearest(value, names) : undefined
  return meant === undefined ? expected : `${expected} (did you mean "${meant}"?)`
}

function knownKeys(error: ErrorObject): string[] {
  const properties: unknown = error.parentSchema?.properties
  return isObject(properties) ? Object.keys(properties).filter((key) => key !== '$schema') : []
}

/** A JSON Pointer does not tell an index from a key that is a number; the value does. */
function pathOf(error: ErrorObject, root: unknown): KeyPath {
  let value = root
  return error.instancePath
    .split('/')
    .slice(1)
    .map((part) => {
      const key = part.replaceAll('~1', '/').replaceAll('~0', '~')
      const parent = value
      value = (parent as Record<string, unknown> | undefined)?.[key]
      return Array.isArray(parent) ? Number(key) : clip(key)
    })
}

function kindOf(value: unknown): string {
  if (value === null || value === undefined) return String(value)
  if (typeof value === 'number' && !Number.isFinite(value)) return String(value)
  if (typeof value === 'number' && !Number.isInteger(value)) return 'a fraction'
  return withArticle(Array.isArray(value) ? 'array' : typeof value)
}

function withArticle(type: string): string {
  return type === 'null' ? type : `${/^[aeiou]/.test(type) ? 'an' : 'a'} ${type}`
}

function list(items: string[], conjunction: string): string {
  if (items.length > MAX_LISTED) return `${items.slice(0, MAX_LISTED).join(', ')}, …`
  return [items.slice(0, -1).join(', '), items.at(-1)].filter(Boolean).join(` ${conjunction} `)
}

function clip(text: string): string {
  return text.length > 80 ? `${text.slice(0, 80)}…` : text
}

export function quote(name: string): string {
  return JSON.stringify(clip(name))
}
