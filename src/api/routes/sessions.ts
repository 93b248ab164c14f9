import { Type } from 'typebox'
import { compactSession } from '../../runtime/create.ts'
import { SeqQuery, SessionsQuery, WaitQuery } from '../../runtime/requests.ts'
import { deleteSession, getSession, listMessages, listSessions } from '../../runtime/sessions.ts'
import { MessageView, PageOf, RunView, SessionView } from '../../runtime/views.ts'
import { ok, route } from '../route.ts'
import { created } from './created.ts'

const COMPACT_WAIT_SECONDS = 120

export const sessionRoutes = [
  route({
    method: 'GET',
    path: '/sessions',
    summary: 'List sessions, newest first',
    query: SessionsQuery,
    response: PageOf(SessionView),
    handle: async ({ runtime, query }) => ok(await listSessions(runtime, query)),
  }),
  route({
    method: 'GET',
    path: '/sessions/:id',
    summary: 'Get a session',
    response: SessionView,
    handle: async ({ runtime, param }) => ok(await getSession(runtime, param('id'))),
  }),
  route({
    method: 'GET',
    path: '/sessions/:id/messages',
    summary: "List a session's messages, oldest first",
    query: SeqQuery,
    response: PageOf(MessageView),
    handle: async ({ runtime, param, query }) =>
      ok(await listMessages(runtime, param('id'), query)),
  }),
  route({
    method: 'POST',
    path: '/sessions/:id/compact',
    summary: 'Compact a session. The answer is a run, whose output is the summary',
    query: WaitQuery,
    response: RunView,
    async handle(request) {
      const { runtime, param, once, query } = request
      const id = await compactSession(runtime, param('id'), once)
      return created(request, id, query.wait ?? COMPACT_WAIT_SECONDS)
    },
  }),
  route({
    method: 'DELETE',
    path: '/sessions/:id',
    summary: 'Delete a session, with its runs and attachments',
    response: Type.Object({ id: Type.String(), deleted: Type.Boolean() }),
    async handle({ runtime, param }) {
      await deleteSession(runtime, param('id'))
      return ok({ id: param('id'), deleted: true })
    },
  }),
]
