import {
  createChannel,
  listChannels,
  postMessage,
  readMessages,
  showChannel,
} from '../../channels/requests.ts'
import * as shapes from '../../channels/shapes.ts'
import {
  addTask,
  putProperty,
  removeProperty,
  showTask,
  showTasks,
  updateTask,
} from '../../channels/task-requests.ts'
import { AgentsQuery, SeqQuery } from '../../runtime/requests.ts'
import { PageOf } from '../../runtime/views.ts'
import { ok, route, type Reply } from '../route.ts'

const made = <Body>(body: Body): Reply<Body> => ({ status: 201, body })
const taskIn = (param: (name: string) => string) => ({
  channelId: param('id'),
  taskId: param('taskId'),
})

export const channelRoutes = [
  route({
    method: 'POST',
    path: '/channels',
    summary: 'Create a channel',
    body: shapes.ChannelRequest,
    response: shapes.ChannelDetail,
    handle: async ({ runtime, body, once }) => made(await createChannel(runtime, body, once)),
  }),
  route({
    method: 'GET',
    path: '/channels',
    summary: 'List the channels, newest first',
    query: AgentsQuery,
    response: PageOf(shapes.ChannelView),
    handle: async ({ runtime, query }) => ok(await listChannels(runtime, query)),
  }),
  route({
    method: 'GET',
    path: '/channels/:id',
    summary: "Show a channel, with each agent's last turn",
    response: shapes.ChannelDetail,
    handle: async ({ runtime, param }) => ok(await showChannel(runtime, param('id'))),
  }),
  route({
    method: 'POST',
    path: '/channels/:id/messages',
    summary: 'Post a message as a person, and wake the agents that it addresses',
    body: shapes.PostRequest,
    response: shapes.PostView,
    handle: async ({ runtime, param, body, once }) =>
      made(await postMessage(runtime, param('id'), body, once)),
  }),
  route({
    method: 'GET',
    path: '/channels/:id/messages',
    summary: "List a thread's messages, oldest first",
    query: shapes.HistoryQuery,
    response: PageOf(shapes.PostView),
    handle: async ({ runtime, param, query, signal }) =>
      ok(await readMessages(runtime, param('id'), query, signal)),
  }),
  route({
    method: 'GET',
    path: '/channels/:id/tasks',
    summary: "List a channel's tasks",
    query: SeqQuery,
    response: PageOf(shapes.TaskView),
    handle: async ({ runtime, param, query }) => ok(await showTasks(runtime, param('id'), query)),
  }),
  route({
    method: 'POST',
    path: '/channels/:id/tasks',
    summary: 'Create a task, with a thread of its own',
    body: shapes.NewTask,
    response: shapes.TaskView,
    handle: async ({ runtime, param, body, once }) =>
      made(await addTask(runtime, param('id'), body, once)),
  }),
  route({
    method: 'GET',
    path: '/channels/:id/tasks/:taskId',
    summary: "Show a channel's task",
    response: shapes.TaskView,
    handle: async ({ runtime, param }) => ok(await showTask(runtime, taskIn(param))),
  }),
  route({
    method: 'PATCH',
    path: '/channels/:id/tasks/:taskId',
    summary: 'Change a task. Assigning it to an agent starts a turn',
    body: shapes.TaskChanges,
    response: shapes.TaskView,
    handle: async ({ runtime, param, body }) => ok(await updateTask(runtime, taskIn(param), body)),
  }),
  route({
    method: 'PUT',
    path: '/channels/:id/tasks/:taskId/properties/:key',
    summary: 'Set one property of a task',
    body: shapes.PropertyRequest,
    response: shapes.TaskView,
    handle: async ({ runtime, param, body }) =>
      ok(await putProperty(runtime, taskIn(param), { key: param('key'), ...body })),
  }),
  route({
    method: 'DELETE',
    path: '/channels/:id/tasks/:taskId/properties/:key',
    summary: 'Delete one property of a task',
    response: shapes.TaskView,
    handle: async ({ runtime, param }) =>
      ok(await removeProperty(runtime, taskIn(param), param('key'))),
  }),
]
