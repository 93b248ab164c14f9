// The route table as an OpenAPI 3.1 document, whose schemas are JSON Schema, as ours are.
import { isDeepStrictEqual } from 'node:util'
import { Type, type TObject, type TSchema } from 'typebox'
import { brand, version } from '../definitions/brand.ts'
import type { Route } from './route.ts'

const PARAMETER = /:(\w+)/g

const Refusal = Type.Object(
  { error: Type.Object({ code: Type.String(), message: Type.String() }) },
  { title: 'Error' },
)

export function openApiOf(routes: Route[]) {
  const schemas: Record<string, unknown> = {}
  const paths: Record<string, Record<string, unknown>> = {}
  for (const route of routes) {
    const path = (paths[route.path.replace(PARAMETER, '{$1}')] ??= {})
    path[route.method.toLowerCase()] = hoisted(operationOf(route), schemas)
  }
  const securitySchemes = {
    header: { type: 'apiKey', in: 'header', name: brand.secretHeader },
    bearer: { type: 'http', scheme: 'bearer' },
  }
  return {
    openapi: '3.1.0',
    info: { title: brand.product, version },
    security: [{ header: [] }, { bearer: [] }],
    paths,
    components: { schemas, securitySchemes },
  }
}

function operationOf({ method, path, summary, open, query, body, response }: Route) {
  const { properties = {}, required = [] } = (query ?? {}) as Partial<TObject>
  const text = { type: 'string' }
  const parameters = [
    ...[...path.matchAll(PARAMETER)].map(([, name]) => ({
      name,
      in: 'path',
      required: true,
      schema: text,
    })),
    ...Object.entries(properties).map(([name, schema]) => ({
      name,
      in: 'query',
      required: (required as string[]).includes(name),
      schema,
    })),
    ...(method === 'POST' ? [{ name: 'Idempotency-Key', in: 'header', schema: text }] : []),
  ]
  return {
    operationId:
      method.toLowerCase() + path.replace(/\W+(\w)/g, (_, first: string) => first.toUpperCase()),
    summary,
    tags: [path.split('/')[1]],
    ...(open && { security: [] }),
    parameters,
    ...(body && { requestBody: { required: 'required' in body, content: contentOf(body) } }),
    responses: {
      '2XX': { description: 'Done, or with 202, begun.', content: contentOf(response) },
      default: { description: 'Refused or failed.', content: contentOf(Refusal) },
    },
  }
}

/** A body that is not JSON is a string with a `contentMediaType`, alone or in a union. */
function contentOf(schema: TSchema) {
  const typeOf = (it: TSchema) => (it as { contentMediaType?: string }).contentMediaType
  const { anyOf } = schema as { anyOf?: TSchema[] }
  const forms = anyOf?.some(typeOf) ? anyOf : [schema]
  return Object.fromEntries(forms.map((it) => [typeOf(it) ?? 'application/json', { schema: it }]))
}

/** Moves each schema that has a title into `schemas`, and drops the keyword that only we know. */
function hoisted(value: unknown, schemas: Record<string, unknown>): unknown {
  if (Array.isArray(value)) return value.map((item) => hoisted(item, schemas))
  if (typeof value !== 'object' || value === null) return value
  const fields = Object.entries(value).filter(([key]) => key !== 'patternErrorMessage')
  const copy = Object.fromEntries(fields.map(([key, field]) => [key, hoisted(field, schemas)]))
  if (typeof copy.title !== 'string') return copy
  const name = copy.title.replace(/\W/g, '')
  const known = (schemas[name] ??= copy)
  return isDeepStrictEqual(known, copy) ? { $ref: `#/components/schemas/${name}` } : copy
}
