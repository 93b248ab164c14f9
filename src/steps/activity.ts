// How a tool call looks to someone who is following the run.
import { oneLine } from '../context/excerpt.ts'
import { isObject } from '../definitions/json.ts'
import type { Effect } from '../engine/workflow.ts'
import { argumentsOf, type Requested } from './calls.ts'

const KINDS: [RegExp, string][] = [
  [/^(read_file|list_dir|result_read|memory_read|todo_read)$/, 'read'],
  [/^(write_file|edit_file|memory_write)$/, 'edit'],
  [/^(glob|grep|\w+_search)$/, 'search'],
  [/^bash$/, 'execute'],
  [/^web_fetch$/, 'fetch'],
  [/^(agent|task)_/, 'agent'],
  [/^(sleep|signal_wait|ask_user)$/, 'wait'],
]

/** The arguments that say most about a call, best first. */
const SUBJECTS = [
  'command',
  'pattern',
  'path',
  'url',
  'query',
  'agent',
  'name',
  'question',
  'seconds',
]

function shownArguments(call: Requested): Record<string, unknown> {
  const args = argumentsOf(call)
  return isObject(args) ? args : {}
}

export function labelOf(call: Requested): string {
  const given = shownArguments(call)
  const subject = SUBJECTS.map((key) => given[key]).find((value) => value !== undefined)
  const shown = typeof subject === 'string' || typeof subject === 'number' ? subject : ''
  return oneLine(`${call.name} ${shown}`, 120)
}

export function activity(
  call: Requested,
  status: 'running' | 'waiting' | 'completed' | 'failed',
  detail = '',
  subagent?: { agent: string; runId: string },
): Effect {
  const { path } = shownArguments(call)
  const data = {
    id: call.id,
    label: labelOf(call),
    kind: KINDS.find(([names]) => names.test(call.name))?.[1] ?? 'other',
    status,
    detail: oneLine(detail, 80),
    paths: typeof path === 'string' ? [oneLine(path, 500)] : [],
    parentId: null,
    subagent: subagent ? { agent: subagent.agent, runId: subagent.runId } : null,
  }
  return { kind: 'publish', event: { type: 'activity', key: call.id, data } }
}
