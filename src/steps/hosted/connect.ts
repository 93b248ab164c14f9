// Starts the provider, and stores the id of its session. No prompt is sent before that is on disk.
import { messageOf } from '../../definitions/error.ts'
import { next, type Effect } from '../../engine/workflow.ts'
import { closeWith, type AgentStep, type Frame, type Next } from '../frame.ts'
import { failure } from '../state.ts'
import { commandOf, presentProvider } from './program.ts'
import type { ProviderSession } from './state.ts'

export const connect: AgentStep = {
  reach: () => 'repeatable',
  async run(frame) {
    const { state, context, services, agent, session } = frame
    const running = services.hosts.of(context.run.id)
    if (running && !running.fault && !running.turn && !context.interrupted) {
      return next('prompt', state)
    }

    const provider = presentProvider(services, agent)
    let host
    try {
      host = await services.hosts.start(
        context.run.id,
        commandOf(services, provider),
        context.signal,
      )
    } catch (error) {
      const message = `The provider could not be started: ${messageOf(error)}`
      return failed(frame, { code: 'provider_failed', message })
    }
    // Each tick has a fresh context.
    const stored = state.tick && !state.hosted?.connected ? undefined : session.provider?.sessionId
    const greeting = await host.greet()
    if (greeting) await host.openSession(session.workspace, stored)
    if (host.fault) return failed(frame, host.fault)

    const { sessionId } = host
    const reloaded = sessionId === stored
    const connected = { ...state, hosted: { ...state.hosted, connected: true } }
    return next('prompt', connected, {
      effects: reloaded ? [] : [remember(frame, { sessionId })],
      detail: { provider: greeting?.name, sessionId, reloaded },
    })
  },
}

export function remember({ context }: Frame, provider: ProviderSession): Effect {
  return { kind: 'amend', sessionId: context.session.id, changes: { provider } }
}

export function failed(
  { state }: Frame,
  { code, message }: { code: string; message: string },
): Next {
  const ending = failure(code, message)
  return closeWith(ending, state, { failed: true, detail: { error: ending.error.message } })
}
