// The transcript as it is stored: the entries of a session's journal. It is append-only. A mask or
// a compaction is a small marker over what came before, which stays as it was.
import type { Entry as JournalEntry } from '../engine/journal.ts'
import type { Effect } from '../engine/workflow.ts'

export interface Image {
  contentType: string
  /** Base64. */
  data: string
}

export interface Todo {
  content: string
  status: 'pending' | 'in_progress' | 'completed'
}

/** What a call is waiting for, in place of a result. */
export type Pending =
  | { kind: 'question'; question: string }
  | { kind: 'sleep'; until: number }
  | { kind: 'signal'; name: string; until: number | null }
  | { kind: 'spawn'; runId: string; agent: string; returnMode: ReturnMode }
  | { kind: 'message'; runId: string; agent: string }

export type ReturnMode = 'summary' | 'raw' | 'lastMessage'

/** The answer to the call at `index` in the latest reply. */
export interface Result {
  index: number
  tool: string
  /** As the model sees it. */
  text: string
  /** The document with all of it, if `text` is an excerpt. */
  whole?: string
  images?: Image[]
  failed?: boolean
  /** The call's fingerprint, if nobody can tell whether it had its effect. */
  unknown?: string
  /** The fingerprint of an earlier such call, which a person let this one repeat. */
  settles?: string
  /** A person's own words within it, which are kept like their messages. */
  said?: string
  /** The text is this skill. */
  skill?: string
}

/** A person's words, a run's input or a skill, kept through a compaction. Cut to `limit` characters, if set. */
export interface Pin {
  seq: number
  limit?: number
}

/** A request's size in bytes, and the tokens that the provider counted in it. */
export interface Count {
  size: number
  tokens: number
}

interface Bodies {
  /** From here on, requests begin with these documents. `loaded` is what `tool_search` added. */
  prompt: { system: string; tools: string; loaded: string[] }
  /** `from` names an agent; without it, a person wrote this. `input` opens a run. */
  user: { text: string; images?: Image[]; from?: string; input?: boolean }
  /** A skill that a message invoked. */
  skill: { name: string; text: string }
  /** The runtime's own words: a reminder, or a notice. */
  note: { text: string }
  assistant: {
    reply: { origin: string; message: Record<string, unknown> }
    cutOff?: boolean
    /** Of the request that it answered. */
    counted?: Count
  }
  /** Stands where a reply would, when there was none. */
  gap: { text: string }
  /** `args` is the document of its arguments, if a hook rewrote them. */
  pending: { index: number; tool: string; pending: Pending; args?: string }
  result: Result
  /** What a hook added to a result. */
  annotation: { index: number; text: string }
  todos: { todos: Todo[] }
  /** A sub-agent's answer, condensed for its parent. */
  digest: { text: string }
  /** The long results of the replies up to entry `through` are hidden. */
  mask: { through: number }
  /** The provider refused the images between entry `from` and here, so they are left out. */
  withheld: { from: number }
  /** The summary stands for all before entry `from`, but for what is pinned. */
  compaction: {
    summary: string
    from: number
    pins: Pin[]
    todos?: number
    unknown: string[]
    fresh?: true
  }
}

export type Body<Kind extends keyof Bodies> = Bodies[Kind]

export type Entry = {
  [Kind in keyof Bodies]: Omit<JournalEntry, 'kind' | 'body'> & { kind: Kind; body: Bodies[Kind] }
}[keyof Bodies]

export function append<Kind extends keyof Bodies>(kind: Kind, body: Bodies[Kind]): Effect {
  return { kind: 'append', entry: { kind, body } }
}

/** The model is to see nothing of what came before entry `from`, and no summary of it either. */
export function freshStart(from: number): Effect {
  return append('compaction', { summary: '', from, pins: [], unknown: [], fresh: true })
}

/** Only `append` writes to an agent's journal. */
export function typed(entries: JournalEntry[]): Entry[] {
  return entries as Entry[]
}
