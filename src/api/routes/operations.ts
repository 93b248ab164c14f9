import { Type } from 'typebox'
import { closed } from '../../definitions/schema.ts'
import { backUp } from '../../runtime/backup.ts'
import { METRICS_TYPE, startMetrics } from '../../runtime/telemetry/metrics.ts'
import { openApiOf } from '../openapi.ts'
import { ok, route, type Route } from '../route.ts'

/** `table` gives the whole route table, of which these are a part. */
export function operationRoutes(table: () => Route[]): Route[] {
  return [
    route({
      method: 'GET',
      path: '/openapi.json',
      summary: 'This API, as an OpenAPI document',
      response: Type.Object({ openapi: Type.String() }),
      handle: async () => ok(openApiOf(table())),
    }),
    route({
      method: 'GET',
      path: '/metrics',
      summary: 'Metrics for Prometheus',
      response: Type.String({ contentMediaType: 'text/plain' }),
      async handle({ runtime }) {
        const bytes = Buffer.from(await startMetrics(runtime).scrape())
        return { status: 200, raw: { contentType: METRICS_TYPE, bytes } }
      },
    }),
    route({
      method: 'POST',
      path: '/backup',
      summary: "Copy the database to a new file on the server's machine",
      body: closed({ file: Type.String({ description: 'An absolute path.' }) }),
      response: Type.Object({ file: Type.String(), bytes: Type.Integer() }),
      handle: async ({ runtime, body }) => ok(await backUp(runtime, body.file)),
    }),
  ]
}
