import { getAgent, listAgents } from '../../runtime/agents.ts'
import { chat, createTask } from '../../runtime/create.ts'
import { AgentsQuery, ChatRequest, TaskRequest, WaitQuery } from '../../runtime/requests.ts'
import { AgentView, PageOf, RunView } from '../../runtime/views.ts'
import { ok, route } from '../route.ts'
import { created } from './created.ts'

const CHAT_WAIT_SECONDS = 120

export const agentRoutes = [
  route({
    method: 'GET',
    path: '/agents',
    summary: 'List the agents, broken ones included',
    query: AgentsQuery,
    response: PageOf(AgentView),
    handle: async ({ runtime, query }) => ok(listAgents(runtime, query)),
  }),
  route({
    method: 'GET',
    path: '/agents/:name',
    summary: 'Get an agent',
    response: AgentView,
    handle: async ({ runtime, param }) => ok(getAgent(runtime, param('name'))),
  }),
  route({
    method: 'POST',
    path: '/agents/:name/tasks',
    summary: 'Create a task',
    query: WaitQuery,
    body: TaskRequest,
    response: RunView,
    async handle(request) {
      const { runtime, param, body, once, query } = request
      return created(request, await createTask(runtime, param('name'), body, once), query.wait)
    },
  }),
  route({
    method: 'POST',
    path: '/agents/:name/chat',
    summary: 'Send a chat message, and wait for its answer',
    query: WaitQuery,
    body: ChatRequest,
    response: RunView,
    async handle(request) {
      const { runtime, param, body, once, query } = request
      const id = await chat(runtime, param('name'), body, once)
      return created(request, id, query.wait ?? CHAT_WAIT_SECONDS)
    },
  }),
]
