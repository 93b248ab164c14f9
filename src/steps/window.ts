// Which model a run is talking to, and how much room it has.
import { resultLimit } from '../context/tokens.ts'
import { DefinitionError } from '../definitions/error.ts'
import type { Model } from '../definitions/model.ts'
import { receivedCalls } from '../models/message.ts'
import type { Frame } from './frame.ts'

export type Role = 'main' | 'compact'

/** A provider does not tell us its window beforehand. This only sizes what we put in a prompt. */
const HOSTED_WINDOW = 128_000

/** A hosted agent runs without a model of ours, and then does without titles and summaries. */
export function lacksModel({ services, agent }: Frame, role: string): boolean {
  try {
    if (agent.provider) services.catalog.model(role)
    return false
  } catch (error) {
    if (error instanceof DefinitionError) return true
    throw error
  }
}

export function modelOf({ state, services, agent }: Frame, role: Role = 'main'): Model {
  const model = services.catalog.model(role === 'main' ? agent.model : role)
  return state.fallenBack?.includes(role) ? (model.fallback ?? model) : model
}

/** In tokens: as configured, unless the provider has shown it to be smaller. */
export function windowOf(frame: Frame): number {
  if (frame.agent.provider) return HOSTED_WINDOW
  return Math.min(modelOf(frame).contextWindow, frame.state.window ?? Infinity)
}

/** The fill, in tokens, at which the transcript is compacted. */
export function thresholdOf(frame: Frame): number {
  return windowOf(frame) * frame.services.catalog.settings().context.compactAt
}

export function resultLimitOf(frame: Frame): number {
  const { maxToolResultChars } = frame.services.catalog.settings().context
  const { current } = frame.transcript
  const calls = current ? receivedCalls(current.reply).length : 1
  return resultLimit(maxToolResultChars, windowOf(frame), calls)
}
