// Gets the transcript ready for a model call: takes in the mail, checks the limits, adds reminders.
import { append } from '../context/entries.ts'
import { RECOVERED, repetition, staleTodos } from '../context/reminders.ts'
import { BYTES_PER_TOKEN } from '../context/tokens.ts'
import type { Iteration } from '../context/transcript.ts'
import { next } from '../engine/workflow.ts'
import { replyCalls } from '../models/message.ts'
import { closeWith, type AgentStep, type Frame } from './frame.ts'
import { takeMail, type Intake } from './intake.ts'
import { standingOf } from './limits.ts'
import { renewPrompt } from './prompt.ts'
import { fillOf } from './request.ts'
import type { AgentState } from './state.ts'
import { thresholdOf } from './window.ts'

export const assemble: AgentStep = {
  reach: () => 'store',
  async run(frame) {
    const mail = await takeMail(frame)
    if (mail.takenBy) return closeWith({ status: 'shared', runId: mail.takenBy }, frame.state)

    const { provider } = frame.agent
    const effects = frame.state.begun || provider ? [] : await renewPrompt(frame)
    effects.push(...mail.effects)
    let state = afterIntake(frame.state, mail)
    if (state.forks || state.answered) return next('join', state, { effects })

    const { over, near } = await standingOf(frame)
    if (over) return closeWith(over, state, { effects })
    for (const text of reminders(frame, near)) effects.push(append('note', { text }))
    state = {
      ...state,
      recovered: undefined,
      warned: state.warned || Boolean(near),
    }
    if (provider) return next('connect', { ...state, hosted: state.hosted ?? {} }, { effects })
    return next((await crowds(frame, mail.chars)) ? 'mask' : 'call-model', state, { effects })
  },
}

function afterIntake(state: AgentState, { hops, chars, skills }: Intake): AgentState {
  const forks = skills.flatMap(({ fork }) => fork ?? [])
  const invoked = new Set([
    ...(state.invoked ?? []),
    ...skills.flatMap(({ grants }) => grants ?? []),
  ])
  return {
    ...state,
    begun: true,
    hops: Math.max(state.hops, hops),
    answered: chars === 0 ? state.answered : undefined,
    forks: forks.length > 0 ? forks : undefined,
    invoked: invoked.size > 0 ? [...invoked] : undefined,
  }
}

function reminders({ state, transcript }: Frame, near: string | undefined): string[] {
  const due = [state.recovered && RECOVERED, !state.warned && near]
  // These two are about the latest calls, and are not due again if anything has been said since.
  if (transcript.parts.at(-1)?.kind === 'iteration' && state.begun) {
    due.push(staleTodos(transcript), repetition(transcript, callsAsText))
  }
  return due.filter((text) => typeof text === 'string')
}

function callsAsText({ reply }: Iteration): string {
  return JSON.stringify(replyCalls(reply))
}

/** `mask` looks at the fill after tool calls. New messages can fill the window just as well. */
async function crowds(frame: Frame, newChars: number): Promise<boolean> {
  if (newChars === 0 || !frame.transcript.prompt) return false
  const { tokens } = await fillOf(frame)
  return tokens + newChars / BYTES_PER_TOKEN >= thresholdOf(frame)
}
