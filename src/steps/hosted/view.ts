// Turns a provider's updates into our events, and keeps its answer. Updates are read by their
// shape: one of an unknown kind, or with a field missing, says less and breaks nothing.
import { oneLine } from '../../context/excerpt.ts'
import type { NewEvent } from '../../engine/events.ts'
import { fieldsOf, listOf, stringOf, type Fields } from '../../models/json.ts'
import { withoutLastWord } from '../../policy/secrets.ts'
import { pathsOf } from './paths.ts'
import { addTokens, type Tokens } from './tokens.ts'

const KINDS = new Map([
  ...['read', 'edit', 'search', 'execute', 'fetch', 'agent'].map((it) => [it, it] as const),
  ['delete', 'edit'],
  ['move', 'edit'],
])
const COMPACTIONS = new Map([
  ['in_progress', 'started'],
  ['completed', 'completed'],
  ['failed', 'failed'],
  ['cancelled', 'failed'],
])
const SETTLED = ['completed', 'failed']

interface Passage {
  id: string
  kind: 'answer' | 'reasoning'
  text: string
  messageId: unknown
  open: boolean
}

export class TurnView {
  /** The provider has summarised its session, and may have lost the brief. */
  compacted = false
  /** The provider's running total, if it gives one. */
  cost: number | undefined
  /** What its model calls have used, with those of its sub-agents, if it reports each. */
  tokens: Tokens | undefined
  readonly #key: string
  readonly #sessionId: string
  readonly #redact: (text: string) => string
  readonly #passages: Passage[] = []
  /** Tool calls and sub-agents as patched so far, by the ids of their activities. */
  readonly #calls = new Map<string, Fields>()
  /** Made only when they are taken, since most are replaced before that. */
  readonly #unpublished = new Map<unknown, () => NewEvent>()
  #fill: { used: unknown; window: unknown } = { used: null, window: null }

  constructor(key: string, sessionId: string, redact: (text: string) => string) {
    this.#key = key
    this.#sessionId = sessionId
    this.#redact = redact
  }

  /** The last thing that it said. What came before a tool call was only commentary. */
  get answer(): string {
    const last = this.#passages.findLast(({ kind, text }) => kind === 'answer' && text.trim())
    return this.#redact(last?.text ?? '').trim()
  }

  /** The events since the last call. */
  news(): NewEvent[] {
    const events = [...this.#unpublished.values()].map((make) => make())
    this.#unpublished.clear()
    return events
  }

  take(sessionId: string, update: Fields): void {
    const kind = update.sessionUpdate
    if (kind === 'tool_call' || kind === 'tool_call_update') this.call(sessionId, update)
    else if (kind === 'subagent_update') this.#subagent(sessionId, update)
    else if (kind === 'token_usage') this.tokens = addTokens(this.tokens, update.usage)
    // A sub-agent's words, plan and window are its own.
    else if (sessionId !== this.#sessionId || parentCallOf(update)) return
    else if (kind === 'agent_message_chunk') this.#write('answer', update)
    else if (kind === 'agent_thought_chunk') this.#write('reasoning', update)
    else if (kind === 'plan') this.#plan(update)
    else if (kind === 'compaction_update') this.#compaction(update)
    else if (kind === 'usage_update') this.#usage(update)
  }

  /** Patches a tool call, and returns all that is known of it. */
  call(sessionId: string, patch: Fields): Fields {
    const parent = parentCallOf(patch)
    const parentId = parent ? this.#idOf(sessionId, parent) : this.#ownerOf(sessionId)
    return this.#patch(this.#idOf(sessionId, stringOf(patch.toolCallId)), { ...patch, parentId })
  }

  /** The turn is over, so nothing is left running. */
  finish(status: 'completed' | 'failed'): void {
    this.#endPassage()
    for (const [id, call] of this.#calls) {
      if (!SETTLED.includes(stringOf(call.status))) this.#patch(id, { status })
    }
  }

  #idOf(sessionId: string, id: string): string {
    return `${this.#ownerOf(sessionId) ?? `call-${this.#key}`}-${oneLine(id, 100)}`
  }

  /** The activity of the sub-agent whose session this is. */
  #ownerOf(sessionId: string): string | undefined {
    if (sessionId === this.#sessionId) return undefined
    return `agent-${this.#key}-${oneLine(sessionId, 100)}`
  }

  #subagent(parent: string, { sessionId, title, description, state }: Fields): void {
    const id = this.#ownerOf(stringOf(sessionId))
    const now = fieldsOf(state).state
    const status = now && (now === 'idle' ? 'completed' : 'in_progress')
    const parentId = this.#ownerOf(parent)
    if (id) this.#patch(id, { kind: 'agent', title, detail: description, status, parentId })
  }

  #patch(id: string, patch: Fields): Fields {
    if (!this.#calls.has(id) && !patch.parentId) this.#endPassage()
    const given = Object.entries(patch).filter(([, value]) => value !== null && value !== undefined)
    const call = { ...this.#calls.get(id), ...Object.fromEntries(given) }
    this.#calls.set(id, call)
    this.#unpublished.set(id, () => ({ type: 'activity', key: id, data: activityOf(id, call) }))
    return call
  }

  #write(kind: Passage['kind'], { content, messageId }: Fields): void {
    let passage = this.#passages.at(-1)
    if (!passage?.open || passage.kind !== kind || passage.messageId !== messageId) {
      this.#endPassage()
      const id = `${kind}-${this.#key}-${this.#passages.length}`
      passage = { id, kind, text: '', messageId, open: true }
      this.#passages.push(passage)
    }
    passage.text += stringOf(fieldsOf(content).text)
    this.#show(passage)
  }

  #endPassage(): void {
    const passage = this.#passages.at(-1)
    if (!passage?.open) return
    passage.open = false
    this.#show(passage)
  }

  /** A secret may come in pieces, so the whole is redacted, and an unfinished word held back. */
  #show(passage: Passage): void {
    const { id, kind } = passage
    this.#unpublished.set(id, () => {
      const text = this.#redact(passage.open ? withoutLastWord(passage.text) : passage.text)
      return { type: 'text', key: id, data: { id, kind, text } }
    })
  }

  #plan({ entries }: Fields): void {
    const todos = listOf(entries)
      .map(fieldsOf)
      .map(({ content, status }) => ({
        content: oneLine(stringOf(content), 500),
        status: status === 'in_progress' || status === 'completed' ? status : 'pending',
      }))
    this.#unpublished.set('plan', () => ({ type: 'plan', key: 'plan', data: { todos } }))
  }

  #compaction(update: Fields): void {
    const status = COMPACTIONS.get(stringOf(update.status))
    if (!status) return
    this.compacted ||= status === 'completed'
    const data = { status, ...this.#fill }
    this.#unpublished.set(data, () => ({ type: 'compaction', data }))
  }

  #usage({ used, size, cost }: Fields): void {
    if (typeof used === 'number' && typeof size === 'number') this.#fill = { used, window: size }
    const { amount } = fieldsOf(cost)
    if (typeof amount === 'number') this.cost = amount
  }
}

/** Claude's adapter keeps a sub-agent in its parent's session, and marks its updates so. */
function parentCallOf({ _meta: meta }: Fields): string {
  return stringOf(fieldsOf(fieldsOf(meta).claudeCode).parentToolUseId)
}

function activityOf(id: string, call: Fields): Fields {
  const status = stringOf(call.status)
  const output = listOf(call.content).map((it) => stringOf(fieldsOf(fieldsOf(it).content).text))
  return {
    id,
    label: oneLine(stringOf(call.title) || stringOf(call.kind) || 'tool', 120),
    kind: KINDS.get(stringOf(call.kind)) ?? 'other',
    status: [...SETTLED, 'waiting'].includes(status) ? status : 'running',
    detail: oneLine(output.join(' ') || stringOf(call.detail), 80),
    paths: pathsOf(call).map((path) => oneLine(path, 500)),
    parentId: call.parentId ?? null,
    // That names a run of ours, which a provider's sub-agent is not.
    subagent: null,
  }
}
