import { Type } from 'typebox'
import { statusOf } from '../../runtime/status.ts'
import { StatusView } from '../../runtime/views.ts'
import { ok, route } from '../route.ts'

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
    summary: 'The instance, its model, and how many runs have each status',
    response: StatusView,
    handle: async ({ runtime }) => ok(await statusOf(runtime)),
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
