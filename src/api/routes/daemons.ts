import { Type } from 'typebox'
import { listDaemons, setDaemon, triggerDaemon } from '../../runtime/daemons.ts'
import { AgentsQuery, WaitQuery } from '../../runtime/requests.ts'
import { DaemonView, PageOf, RunView } from '../../runtime/views.ts'
import { ok, route } from '../route.ts'
import { created } from './created.ts'

export const daemonRoutes = [
  route({
    method: 'GET',
    path: '/daemons',
    summary: 'List the daemons',
    query: AgentsQuery,
    response: PageOf(DaemonView),
    handle: async ({ runtime, query }) => ok(await listDaemons(runtime, query)),
  }),
  route({
    method: 'POST',
    path: '/daemons/:name/start',
    summary: "Start a daemon's schedule and triggers",
    response: DaemonView,
    handle: async ({ runtime, param }) => ok(await setDaemon(runtime, param('name'), true)),
  }),
  route({
    method: 'POST',
    path: '/daemons/:name/stop',
    summary: 'Stop a daemon, across restarts too',
    response: DaemonView,
    handle: async ({ runtime, param }) => ok(await setDaemon(runtime, param('name'), false)),
  }),
  route({
    method: 'POST',
    path: '/daemons/:name/trigger',
    summary: 'Start a tick now, with any JSON as its payload',
    query: WaitQuery,
    body: Type.Unknown(),
    response: RunView,
    async handle(request) {
      const { runtime, param, body, once, query } = request
      return created(request, await triggerDaemon(runtime, param('name'), body, once), query.wait)
    },
  }),
]
