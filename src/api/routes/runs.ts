import { Type } from 'typebox'
import { cancel, pause, respond, resume, sendSignal } from '../../runtime/control.ts'
import { sendMessage } from '../../runtime/create.ts'
import { fork } from '../../runtime/fork.ts'
import { getStep, listEvents, listSteps } from '../../runtime/history.ts'
import { requestAt } from '../../runtime/past-request.ts'
import {
  EventsQuery,
  ForkRequest,
  MessageRequest,
  RespondRequest,
  RunsQuery,
  SeqQuery,
  SignalName,
  WaitQuery,
} from '../../runtime/requests.ts'
import { awaitRun, listRuns } from '../../runtime/runs.ts'
import { EventView, PageOf, RunView, StepView } from '../../runtime/views.ts'
import { check, ok, route, type Host, type Route } from '../route.ts'
import { created } from './created.ts'

/** A cancel is answered once the run has ended. Ending a stubborn command takes a few seconds. */
const CANCEL_WAIT_SECONDS = 15

interface Addressed extends Host {
  param(this: void, name: string): string
  query: { wait?: number }
  signal: AbortSignal
}

/** The same routes serve all runs, and under another prefix, those of one mode. */
export function runRoutes(prefix: string, mode?: string): Route[] {
  const ref = ({ param }: Pick<Addressed, 'param'>) => ({ id: param('id'), mode })
  const current = async (request: Addressed) =>
    ok(
      await awaitRun(request.runtime, ref(request), {
        seconds: request.query.wait ?? 0,
        signal: request.signal,
      }),
    )
  const action = { method: 'POST', query: WaitQuery, response: RunView } as const

  return [
    route({
      method: 'GET',
      path: prefix,
      summary: 'List runs, newest first',
      query: RunsQuery,
      response: PageOf(RunView),
      async handle({ runtime, query }) {
        const wanted = { mode, ...query }
        const none = mode !== undefined && wanted.mode !== mode
        return ok(none ? { items: [], nextCursor: null } : await listRuns(runtime, wanted))
      },
    }),
    route({
      method: 'GET',
      path: `${prefix}/:id`,
      summary: 'Get a run; with wait, once it has settled',
      query: WaitQuery,
      response: RunView,
      handle: current,
    }),
    route({
      ...action,
      path: `${prefix}/:id/respond`,
      summary: 'Answer an approval or a question',
      body: RespondRequest,
      async handle(request) {
        await respond(request.runtime, ref(request), request.body)
        return current(request)
      },
    }),
    route({
      ...action,
      path: `${prefix}/:id/cancel`,
      summary: 'Cancel a run',
      async handle(request) {
        const { runtime, query, signal } = request
        await cancel(runtime, ref(request))
        const patience = { seconds: query.wait ?? CANCEL_WAIT_SECONDS, signal }
        return ok(await awaitRun(runtime, ref(request), patience, (run) => run.endedAt !== null))
      },
    }),
    route({
      ...action,
      path: `${prefix}/:id/pause`,
      summary: 'Park a run before its next step',
      async handle(request) {
        await pause(request.runtime, ref(request))
        return current(request)
      },
    }),
    route({
      ...action,
      path: `${prefix}/:id/resume`,
      summary: 'Resume a run that is paused, out of retries, or in a crash loop',
      async handle(request) {
        await resume(request.runtime, ref(request))
        return current(request)
      },
    }),
    route({
      ...action,
      path: `${prefix}/:id/messages`,
      summary: 'Steer a run. The answer is the run that carries the message',
      body: MessageRequest,
      async handle(request) {
        const { runtime, body, once, query } = request
        return created(request, await sendMessage(runtime, ref(request), body, once), query.wait)
      },
    }),
    route({
      ...action,
      path: `${prefix}/:id/signals/:name`,
      summary: 'Send a signal. It is kept if it comes before the wait',
      body: Type.Unknown(),
      async handle(request) {
        const { runtime, param, body, once } = request
        const name = check<string>(SignalName, param('name'), 'signal name')
        await sendSignal(runtime, ref(request), { name, data: body }, once)
        return current(request)
      },
    }),
    route({
      ...action,
      path: `${prefix}/:id/fork`,
      summary: 'Go on from a step, in a new run and a new session',
      body: ForkRequest,
      async handle(request) {
        const { runtime, body, once, query } = request
        return created(request, await fork(runtime, ref(request), body, once), query.wait)
      },
    }),
    route({
      method: 'GET',
      path: `${prefix}/:id/steps/:seq/request`,
      summary: 'Get the body of a model call, exactly as it was sent',
      response: Type.Object({ model: Type.String(), messages: Type.Array(Type.Unknown()) }),
      async handle(request) {
        const bytes = await requestAt(request.runtime, ref(request), Number(request.param('seq')))
        return { status: 200, raw: { contentType: 'application/json; charset=utf-8', bytes } }
      },
    }),
    route({
      method: 'GET',
      path: `${prefix}/:id/steps`,
      summary: "List a run's steps, oldest first",
      query: SeqQuery,
      response: PageOf(StepView),
      handle: async (request) => ok(await listSteps(request.runtime, ref(request), request.query)),
    }),
    route({
      method: 'GET',
      path: `${prefix}/:id/steps/:seq`,
      summary: 'Get a step',
      response: StepView,
      handle: async (request) =>
        ok(await getStep(request.runtime, ref(request), Number(request.param('seq')))),
    }),
    route({
      method: 'GET',
      path: `${prefix}/:id/events`,
      summary: "List a run's events after a number; with wait, once there are any",
      query: EventsQuery,
      response: PageOf(EventView),
      handle: async (request) =>
        ok(await listEvents(request.runtime, ref(request), request.query, request.signal)),
    }),
  ]
}
