// What a tool is given of its run.
import { join } from 'node:path'
import { typed } from '../context/entries.ts'
import type { Policy } from '../policy/policy.ts'
import type { Call } from '../tools/tool.ts'
import type { Requested } from './calls.ts'
import type { Frame } from './frame.ts'
import { loadTools, offeredTools } from './prompt.ts'
import { ownFolders } from './rules.ts'
import { useSkill } from './skills.ts'
import { teamOf } from './team.ts'

export interface Terms {
  signal: AbortSignal
  resultLimit: number
  /** Without one, nothing may be shown or followed. */
  policy?: Policy
  /** The path that a person has let this call read. */
  approvedPath?: string
}

export function callContext(frame: Frame, call: Requested, terms: Terms): Call {
  const { context, services, agent, session, transcript } = frame
  const { signal, policy, approvedPath, resultLimit } = terms
  const runId = context.run.id
  return {
    key: `${runId}-${call.id}`,
    runId,
    agent: agent.name,
    agentFolder: agent.folder,
    workspace: session.workspace,
    spool: join(services.spoolOf(runId), call.id),
    env: services.environment(),
    secrets: services.secrets(),
    signal,
    now: context.clock.now(),
    files: {
      refusal: (path) => services.guard.refusal(path, ownFolders(frame)),
      visible: (path) => policy?.visible(path, approvedPath) ?? false,
    },
    hosts: {
      named: (host) => policy?.namesHost(`http://${host}`) ?? false,
      follows: (url) => policy?.decide(call.name, { kind: 'fetch', url }).verdict === 'allow',
    },
    transcript: {
      todos: transcript.todos?.items ?? [],
      resultLimit,
      recall: (id) => recall(frame, id),
    },
    library: {
      skill: (name, args) => useSkill(frame, name, args),
      loadable: async () => (await offeredTools(frame)).loadable,
      load: (tools) => loadTools(frame, tools),
    },
    get team() {
      return teamOf(frame)
    },
  }
}

async function recall({ context }: Frame, id: string): ReturnType<Call['transcript']['recall']> {
  const seq = Number(/^r?(\d{1,9})$/.exec(id)?.[1] ?? 0)
  const [entry] = seq > 0 ? typed(await context.journal.read(seq - 1, seq)) : []
  if (entry?.kind === 'user' || entry?.kind === 'skill') return entry.body
  if (entry?.kind !== 'result') return undefined
  const { text, whole, images } = entry.body
  return { text: whole === undefined ? text : ((await context.document(whole)) as string), images }
}
