// The requests that create a run. Each returns the run's id, once the run is on disk.
import { realpathSync } from 'node:fs'
import { modeOf, type Agent, type Mode } from '../definitions/agent.ts'
import { messageOf } from '../definitions/error.ts'
import { isFolder, resolvePath } from '../definitions/project.ts'
import { validator } from '../definitions/validation.ts'
import { resume } from '../engine/lifecycle.ts'
import { readRun, type Session } from '../engine/records.ts'
import type { Transaction } from '../engine/transaction.ts'
import { sequelTo, type Launch } from '../steps/launch.ts'
import type { SessionData } from '../steps/state.ts'
import { admit, launchIn, type Idempotency } from './admit.ts'
import { addAllows, checkAllows } from './allows.ts'
import { attach } from './attachments.ts'
import { assertUnfinished } from './control.ts'
import { RequestError } from './error.ts'
import type { ChatRequest, MessageRequest, TaskRequest } from './requests.ts'
import { findRun, found, inspect, type RunRef } from './runs.ts'
import type { Runtime } from './runtime.ts'
import { findSession, foundSession } from './sessions.ts'

export function createTask(
  runtime: Runtime,
  name: string,
  request: TaskRequest,
  once?: Idempotency,
) {
  return admit(runtime, once, async () => {
    const { input, attachments, allow, workspace, ...options } = request
    const agent = runnable(runtime, name, 'task')
    const session = newSession(runtime, workspace, checkAllows(allow))
    const text = request.outputSchema ? `${input}\n\n${formatAdvice(request.outputSchema)}` : input
    const message = await attach(runtime, { agent, mode: 'task', session }, text, attachments)
    const spec: Launch = { ...options, agent, mode: 'task', session, message, input }
    return (tx) => launchIn(tx, runtime, spec)
  })
}

export function chat(runtime: Runtime, name: string, request: ChatRequest, once?: Idempotency) {
  return admit(runtime, once, async () => {
    const { sessionId, message: input, followup, workspace } = request
    const agent = runnable(runtime, name, 'chat')
    const allow = checkAllows(request.allow)
    const session =
      sessionId === undefined
        ? newSession(runtime, workspace, allow)
        : continued(
            runtime,
            await inspect(runtime, (sql) => findSession(sql, sessionId)),
            name,
            request,
          )
    const message = await attach(
      runtime,
      { agent, mode: 'chat', session },
      input,
      request.attachments,
    )
    const spec: Launch = { agent, mode: 'chat', session, message, input }

    return async (tx) => {
      if (sessionId === undefined) return launchIn(tx, runtime, spec)
      const locked = foundSession(await tx.lockSession(sessionId), sessionId)
      await addAllows(tx, locked, allow)
      const nudge = followup ? undefined : await interject(tx, locked)
      return launchIn(tx, runtime, { ...spec, nudge })
    }
  })
}

/** A person who writes is also asking a run that ran out of retries to try again. */
async function interject(tx: Transaction, { activeRunId }: Session): Promise<Launch['nudge']> {
  const active = activeRunId === null ? undefined : await readRun(tx.sql, activeRunId)
  if (active?.waiting?.reason === 'retries_exhausted' && !active.request) await resume(tx, active)
  return active && { runId: active.id, name: 'interjection' }
}

/** Steers a run. The message has a run of its own, which ends with the answer that it got. */
export function sendMessage(
  runtime: Runtime,
  ref: RunRef,
  request: MessageRequest,
  once?: Idempotency,
) {
  return admit(runtime, once, async () => {
    const target = await inspect(runtime, (sql) => findRun(sql, ref))
    const documents = { document: (hash: string) => runtime.engine.documents.read(hash) }
    const sequel = await sequelTo(target, documents)
    return async (tx) => {
      const { run, session } = found(await tx.lockRun(ref.id), ref)
      assertUnfinished(run)
      return launchIn(tx, runtime, {
        ...sequel,
        session: { id: session.id, data: session.data as SessionData },
        heritage: { ...sequel.heritage, hops: 0 },
        message: { text: request.message },
        parent: run,
        nudge: request.followup ? undefined : { runId: run.id, name: 'nudge' },
      })
    }
  })
}

/** The compaction is a run too, so it takes its turn in the session. */
export function compactSession(runtime: Runtime, id: string, once?: Idempotency) {
  return admit(runtime, once, async () => {
    const { agent: name, mode, data } = await inspect(runtime, (sql) => findSession(sql, id))
    const session = { id, data: data as SessionData }
    const spec = { agent: runnable(runtime, name, mode as Mode), mode: mode as Mode, session }
    assertNative(spec.agent, 'compacted')
    return async (tx) => {
      foundSession(await tx.lockSession(id), id)
      return launchIn(tx, runtime, {
        ...spec,
        input: 'Compact this session',
        step: 'mask',
        state: { compactOnly: true },
      })
    }
  })
}

/** Throws whatever would keep the agent from making its first model call. */
export function runnable({ services: { catalog } }: Runtime, name: string, mode: Mode): Agent {
  const agent = catalog.agent(name)
  modeOf(agent, mode)
  if (!agent.provider) catalog.model(agent.model)
  return agent
}

/** A provider's session is its own: we hold only what was said. */
export function assertNative({ name, provider }: Agent, done: 'compacted' | 'forked'): void {
  if (!provider) return
  const why = `The agent "${name}" is hosted: its provider keeps the context, which cannot be ${done} from here.`
  throw new RequestError('invalid_request', why)
}

function newSession(
  runtime: Runtime,
  workspace: string | undefined,
  allow: string[],
): Launch['session'] {
  return {
    id: runtime.services.ids('ses'),
    data: { workspace: folderOf(runtime, workspace), allow },
  }
}

function continued(
  runtime: Runtime,
  session: Session,
  name: string,
  request: ChatRequest,
): Launch['session'] {
  const { id, agent, mode } = session
  const { workspace, allow } = session.data as SessionData
  if (agent !== name || mode !== 'chat') {
    throw new RequestError(
      'session_mismatch',
      `The session ${id} is a ${mode} of the agent "${agent}".`,
    )
  }
  if (request.workspace !== undefined && folderOf(runtime, request.workspace) !== workspace) {
    throw new RequestError(
      'session_mismatch',
      `The session ${id} works in ${workspace}. Start a new one for another workspace.`,
    )
  }
  return { id, data: { workspace, allow: [...allow, ...(request.allow ?? [])] } }
}

export function folderOf({ services }: Runtime, workspace: string | undefined): string {
  const { root, env } = services.catalog.project
  if (workspace === undefined) return root
  const path = resolvePath(root, workspace, env)
  if (isFolder(path)) return realpathSync.native(path)
  throw new RequestError('invalid_request', `workspace: ${path} is not a folder.`)
}

function formatAdvice(schema: object): string {
  try {
    validator(schema)
  } catch (error) {
    throw new RequestError('invalid_request', `outputSchema is ${messageOf(error)}`)
  }
  return `Your final reply must be only JSON, valid under this schema:\n${JSON.stringify(schema)}`
}
