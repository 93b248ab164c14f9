// Sends the prompt, or the answer to a permission request, and follows the turn until it ends or
// asks again. What the provider does meanwhile is its own business, and has no checkpoints.
import { append } from '../../context/entries.ts'
import { toDocument } from '../../engine/documents.ts'
import { next } from '../../engine/workflow.ts'
import { closeWith, type AgentStep, type Frame, type Next } from '../frame.ts'
import { inTime, outOfTime } from '../limits.ts'
import { compose } from './compose.ts'
import { failed } from './connect.ts'
import { dismiss, presentHost } from './dismiss.ts'
import type { Host, Turn } from './host.ts'
import { afterTurn, remarksOf } from './reply.ts'
import type { Ruling } from './state.ts'
import { askedOf, type Asked } from './tool-call.ts'

const SILENCE_SECONDS = 1800

const INTERRUPTED =
  'Your turn was interrupted, and you have been started again. You may have done some or all of the work on the message above: check before you repeat anything, then finish and give your reply.'

export const prompt: AgentStep = {
  reach: () => 'lasting',
  async run(frame) {
    const { state, context } = frame
    const { prompted, ruling, requests = 0 } = state.hosted ?? {}
    const host = await presentHost(frame)
    if (context.interrupted || (prompted && (!host?.turn || host.fault))) return recover(frame)
    if (!host) return next('connect', state)

    const turn = host.turn ?? (await begin(frame, host))
    if (ruling) deliver(turn, ruling)
    const waited = await inTime(frame, (signal) => follow(frame, host, turn, signal))
    if (!waited) return closeWith(outOfTime(frame), state, { failed: true })

    if (turn.response) return afterTurn(frame, host, turn, turn.response)
    if (host.fault) return failed(frame, host.fault)
    const document = toDocument(waitingCall(frame, turn))
    for (const event of turn.view.news()) context.publish(event)
    const hosted = {
      ...state.hosted,
      prompted: true,
      ruling: undefined,
      requests: requests + 1,
      asked: document.hash,
    }
    return next('permit', { ...state, hosted }, { effects: [{ kind: 'store', document }] })
  },
}

async function begin(frame: Frame, host: Host): Promise<Turn> {
  const { blocks, ...facts } = await compose(frame, host.seesImages)
  frame.context.signal.throwIfAborted()
  const { iterations } = frame.state
  return host.prompt(String(frame.context.journal.length), blocks, { ...facts, iterations })
}

function deliver({ requests, view }: Turn, { allow }: Ruling): void {
  const request = requests.shift()
  if (!request) return
  const { toolCallId } = request.toolCall
  view.call(request.sessionId, { toolCallId, status: allow ? 'in_progress' : 'failed' })
  request.answer(allow)
}

async function follow({ context, agent }: Frame, host: Host, turn: Turn, signal: AbortSignal) {
  while (!signal.aborted) {
    for (const event of turn.view.news()) context.publish(event)
    if (turn.response || host.fault || turn.requests.length > 0) return true
    await host.heard(agent.providerTimeoutSeconds ?? SILENCE_SECONDS, signal)
  }
  return false
}

/** A request may name its call by id alone, having described it in an update. */
function waitingCall({ session }: Frame, { requests: [request], view }: Turn): Asked {
  if (!request) throw new Error('The provider has asked for nothing')
  const call = view.call(request.sessionId, { ...request.toolCall, status: 'waiting' })
  return askedOf(call, session.workspace)
}

/**
 * The process that had the prompt is gone. Its successor gets the prompt again, with a note. That
 * counts as an iteration, so that a turn which brings the server down is not repeated for ever.
 */
async function recover(frame: Frame): Promise<Next> {
  const { state, context } = frame
  const { connected, requests, ruling, held } = state.hosted ?? {}
  const effects = await dismiss(frame)
  // An approval that the lost attempt may have delivered is spent: the call may have been made.
  const unspent = ruling?.personal && !(ruling.allow && context.interrupted) ? ruling : undefined
  effects.push(
    append('note', { text: INTERRUPTED + decidedIn(unspent) }),
    ...(await remarksOf(frame)),
  )
  const hosted = { connected, requests, held: unspent ?? held }
  const recovered = { ...state, hosted, iterations: state.iterations + 1 }
  return next('assemble', recovered, { effects, failed: true, detail: { interrupted: true } })
}

function decidedIn(ruling: Ruling | undefined): string {
  if (!ruling) return ''
  return ruling.allow
    ? ' The user has approved the call that you asked about. It was not made: make it now, with the same arguments.'
    : ' The user has denied the call that you asked about.'
}
