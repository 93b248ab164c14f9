import { Type, type Static } from 'typebox'
import { statusOf } from '../../runtime/status.ts'
import { nullable, StatusView } from '../../runtime/views.ts'
import { AblyStatus } from '../ably/status.ts'
import { ok, route, type Host } from '../route.ts'

const ServerStatus = Type.Object(
  { ...StatusView.properties, ably: nullable(AblyStatus) },
  { title: 'Status' },
)
export type ServerStatus = Static<typeof ServerStatus>

export interface ServerHost extends Host {
  /** Nothing while the Ably transport is off. */
  ablyStatus?(this: void): AblyStatus | undefined
}

export const serverRoutes = [
  route({
    method: 'GET',
    path: '/health',
    summary: 'Whether the server is up',
    open: true,
    response: Type.Object({ status: Type.String(), id: Type.String() }),
    handle: async ({ runtime, id }) =>
      ok({ status: runtime.listeners.closed ? 'stopping' : 'ok', id }),
  }),
  route({
    method: 'GET',
    path: '/status',
    summary: 'The instance, its model, its Ably connection, and how many runs have each status',
    response: ServerStatus,
    handle: async ({ runtime, ablyStatus }: ServerHost) =>
      ok({ ...(await statusOf(runtime)), ably: ablyStatus?.() ?? null }),
  }),
  route({
    method: 'POST',
    path: '/shutdown',
    summary: 'Stop the server, leaving every run resumable',
    response: Type.Object({ status: Type.String() }),
    async handle(host) {
      host.shutdown()
      return { status: 202, body: { status: 'stopping' } }
    },
  }),
]
