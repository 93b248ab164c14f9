// The calls of a reply, known by their position in it and never by a provider's id.
import { hash } from 'node:crypto'
import type { Iteration } from '../context/transcript.ts'
import { messageOf } from '../definitions/error.ts'
import { canonicalJson, isObject, tooDeep } from '../definitions/json.ts'
import { validator } from '../definitions/validation.ts'
import { replyCalls } from '../models/message.ts'
import type { Access } from '../policy/access.ts'
import type { Tool } from '../tools/tool.ts'
import type { Frame } from './frame.ts'
import type { Grant } from './state.ts'
import { whyMissing, type Toolbox } from './toolbox.ts'

export interface Requested {
  index: number
  /** Unique in the session, and the same after any crash. */
  id: string
  name: string
  /** Undefined if they are not JSON, and then `problem` says why. */
  args: unknown
  problem?: string
  /** What a hook made of `args`. Then these are what is judged, shown and run. */
  rewritten?: unknown
}

const parsed = new WeakMap<Iteration, Requested[]>()

export function callsOf(iteration: Iteration | undefined): Requested[] {
  if (!iteration) return []
  const calls =
    parsed.get(iteration) ??
    replyCalls(iteration.reply).map(({ name, arguments: text }, index) => ({
      index,
      id: `call-${iteration.seq}-${index}`,
      name,
      ...parseArguments(text),
    }))
  parsed.set(iteration, calls)
  return calls
}

function parseArguments(text: string): Pick<Requested, 'args' | 'problem'> {
  try {
    const args: unknown = JSON.parse(text.trim() || '{}')
    return tooDeep(args) ? { args: undefined, problem: 'they are nested too deeply' } : { args }
  } catch (error) {
    return { args: undefined, problem: messageOf(error) }
  }
}

export function callAt({ transcript }: Frame, index: number): Requested {
  const call = callsOf(transcript.current)[index]
  if (!call) throw new Error(`The latest reply has no call ${index}`)
  return call
}

export async function grantedCall(frame: Frame, { index, args }: Grant): Promise<Requested> {
  const call = callAt(frame, index)
  return args === undefined ? call : { ...call, rewritten: await frame.context.document(args) }
}

export function argumentsOf({ args, rewritten }: Requested): unknown {
  return rewritten ?? args
}

/** The calls of the latest reply that have neither a result nor a pending one. */
export function untouchedCalls({ transcript: { current } }: Frame): Requested[] {
  return callsOf(current).filter(
    ({ index }) => !current?.results[index] && !current?.pending.has(index),
  )
}

export type Vetted =
  | { ok: true; tool: Tool; args: unknown; access: Access | undefined }
  | { ok: false; problem: string }

/** Whether a call can be run as it is. A problem is worded for the model. */
export function vet(toolbox: Toolbox, call: Requested, workspace: string): Vetted {
  const { name, problem } = call
  const tool = toolbox.tools.get(name)
  if (!tool) return { ok: false, problem: whyMissing(toolbox, name) }
  if (problem) return { ok: false, problem: `The arguments are not valid JSON: ${problem}` }

  const check = validator(tool.parameters)
  const invalid = (why: string): Vetted => ({
    ok: false,
    problem: `Invalid arguments for ${name}: ${why}`,
  })
  let checked = check(argumentsOf(call))
  if (!checked.ok) {
    const lenient = check(withoutNulls(argumentsOf(call)))
    if (!lenient.ok) return invalid(checked.problem)
    checked = lenient
  }
  try {
    return { ok: true, tool, args: checked.value, access: tool.access?.(checked.value, workspace) }
  } catch (error) {
    return invalid(messageOf(error))
  }
}

/** Many models write null for an argument that they mean to leave out. */
function withoutNulls(args: unknown): unknown {
  if (!isObject(args)) return args
  return Object.fromEntries(Object.entries(args).filter(([, value]) => value !== null))
}

/** The same for two calls that ask for the same thing, in whatever order they give the keys. */
export function fingerprint({ name, args }: Requested): string {
  return hash('sha256', canonicalJson([name, withoutNulls(args)]), 'base64url').slice(0, 16)
}
