// How a run starts other runs and follows them. A thrown error is the call's result.
import { hash } from 'node:crypto'
import { readRun, type Run } from '../engine/records.ts'
import { unfinishedIn } from '../engine/waits-for.ts'
import type { Letter, Output, Team } from '../tools/tool.ts'
import { assertReachable, reachableAgent, spawn, startChild, untilEnded } from './children.ts'
import { deadlock } from './deadlock.ts'
import type { Frame } from './frame.ts'
import { AGENT_WORKFLOW, combine, launch, sequelTo, type Launch } from './launch.ts'
import { consume, mailFor } from './mail.ts'
import type { Heritage } from './state.ts'
import { describeTask } from './task-report.ts'

export const MAX_HOPS = 32

export function teamOf(frame: Frame): Team {
  const { context } = frame
  return {
    async spawn({ agent, instruction, returnMode = 'summary' }) {
      return { text: '', ...spawn(frame, reachableAgent(frame, agent), instruction, returnMode) }
    },

    async createTask({ agent, input, ...options }) {
      const { id, effects } = startChild(
        frame,
        reachableAgent(frame, agent),
        'task',
        input,
        options,
      )
      return { text: `Created the task ${id}`, effects }
    },

    async send({ followup, ...letter }) {
      const { id, effects } = launch(frame.services, await envelope(frame, letter, followup))
      return { text: `Sent. The message's id is ${id}`, effects }
    },

    async ask(letter) {
      const spec = await envelope(frame, letter)
      const ahead = await context.read((sql) => unfinishedIn(sql, spec.session.id))
      const refusal = await deadlock(context, ahead)
      if (refusal) return { text: refusal, failed: true }
      const { id, effects } = launch(frame.services, spec)
      const pending = { kind: 'message', runId: id, agent: letter.agent } as const
      return { text: '', pending, effects: [...effects, untilEnded(frame, id)] }
    },

    taskStatus: async (taskId) => ({ text: describeTask(await findTask(frame, taskId)) }),
    respond: (taskId, message) => respond(frame, taskId, message),
    subscribe: (taskId) => subscribe(frame, taskId),
  }
}

/** A message goes to the agent's unfinished run in this tree, or else to a chat kept for the pair. */
async function envelope(frame: Frame, letter: Letter, followup = false): Promise<Launch> {
  const { state, context, services, agent, session } = frame
  assertReachable(frame, letter.agent)
  if (state.hops >= MAX_HOPS) {
    throw new Error(
      `This chain of messages has reached the limit of ${MAX_HOPS} hops. Send no more.`,
    )
  }
  const heritage: Heritage = { ...state, hops: state.hops + 1 }
  const common = {
    message: { text: letter.message, from: agent.name, letter: true },
    parent: context.run,
    priority: context.run.priority,
  }
  const data = { workspace: session.workspace, allow: [] }

  const busy = await recipient(frame, letter)
  if (busy) {
    const sequel = await sequelTo(busy, context)
    const nudge = followup ? undefined : ({ runId: busy.id, name: 'nudge' } as const)
    const theirs = { id: busy.sessionId, data }
    return {
      ...sequel,
      ...common,
      session: theirs,
      nudge,
      heritage: combine(sequel.heritage, heritage),
    }
  }
  const target = services.catalog.agent(letter.agent)
  const pair = hash('sha256', JSON.stringify([agent.name, target.name, session.workspace]))
  const chat = { id: `ses_pair${pair.slice(0, 22)}`, data }
  return { ...common, agent: target, mode: 'chat', session: chat, heritage }
}

/** The active run of the one session in this tree that the agent is at work in. */
async function recipient({ context }: Frame, { agent, runId }: Letter): Promise<Run | undefined> {
  const { rootId, sessionId } = context.run
  const active = await context.read((sql) =>
    sql.all<{ id: string }>(
      `SELECT runs.id FROM runs JOIN sessions ON sessions.active_run_id = runs.id
         AND sessions.id = runs.session_id
       WHERE root_id = ? AND ended_at IS NULL AND runs.agent = ? AND workflow = ?
         AND session_id <> ? ORDER BY runs.id`,
      [rootId, agent, AGENT_WORKFLOW, sessionId],
    ),
  )
  const ids = active.map(({ id }) => id)
  const choices = `Its unfinished runs in this tree: ${ids.join(', ') || 'none'}.`
  if (runId !== undefined && !ids.includes(runId)) {
    throw new Error(`${agent} has no such run. ${choices}`)
  }
  if (runId === undefined && ids.length > 1) throw new Error(`Give a runId. ${choices}`)
  const id = runId ?? ids[0]
  return id === undefined ? undefined : context.read((sql) => readRun(sql, id))
}

async function findTask(frame: Frame, taskId: string): Promise<Run> {
  const task = await frame.context.read((sql) => readRun(sql, taskId))
  if (task?.mode !== 'task') throw new Error(`There is no task ${taskId}.`)
  assertReachable(frame, task.agent)
  return task
}

/** Only a question or exhausted retries: approvals and pauses are a person's alone. */
async function respond(frame: Frame, taskId: string, message: string): Promise<Output> {
  const { context, agent } = frame
  const { id: runId, parentId, waiting } = await findTask(frame, taskId)
  const creator =
    parentId === null ? undefined : await context.read((sql) => readRun(sql, parentId))
  if (creator?.sessionId !== context.run.sessionId) throw new Error('You did not create that task.')

  if (waiting?.reason === 'question') {
    const signal = { name: 'response', payload: { message, from: agent.name } }
    return { text: 'Answered.', effects: [{ kind: 'release', runId, waitId: waiting.id, signal }] }
  }
  if (waiting?.reason === 'retries_exhausted') {
    return { text: 'It will try again.', effects: [{ kind: 'release', runId, waitId: waiting.id }] }
  }
  const why = waiting?.person ? `Only a person can end its wait (${waiting.reason}).` : ''
  throw new Error(`The task is not waiting for anything that you can give. ${why}`.trim())
}

async function subscribe(frame: Frame, taskId: string): Promise<Output> {
  const { context, mode } = frame
  const task = await findTask(frame, taskId)
  if (task.outcome) {
    // The result is the notice, since a new one would miss the next request. An unread one is moot.
    const unread = (await mailFor(context, 'notice')).filter((it) => it.payload.runId === task.id)
    return { text: describeTask(task), effects: unread.map(consume) }
  }
  // A chat turn or a tick does not wait: the notice stays in its session for the next one.
  const waits = mode === 'task' || mode === 'subagent'
  const refusal = waits && (await deadlock(context, [task]))
  if (refusal) return { text: refusal, failed: true }
  const to = { sessionId: context.run.sessionId, runId: waits ? context.run.id : null }
  return {
    text: waits
      ? 'Subscribed. A notice will come. To wait for it, reply without calling a tool.'
      : 'Subscribed. The notice will come with a later message.',
    effects: [{ kind: 'watch', watchedId: task.id, to, name: 'notice', reason: 'question' }],
  }
}
