// Decides a provider's permission request, by the rules or by a person. It needs no process: the
// ruling is stored, and `prompt` takes it to whichever process is there by then.
import { toDocument } from '../../engine/documents.ts'
import { next, wait, type Effect } from '../../engine/workflow.ts'
import type { AgentStep } from '../frame.ts'
import { consume, mailFor } from '../mail.ts'
import type { Hosted, Ruling } from './state.ts'
import { decide, type Asked } from './tool-call.ts'

/** The state has to stay small. */
const MOST_REMARKS = 50

export const permit: AgentStep = {
  reach: () => 'store',
  async run(frame) {
    const { state, context, services } = frame
    const { asked: stored, held, requests = 0, remarks = [] } = state.hosted ?? {}
    if (stored === undefined) throw new Error('There is no request to decide')
    const asked = (await context.document(stored)) as Asked
    const { tool, label, fingerprint } = asked
    const decision = await decide(frame, asked)
    const reason = services.secrets().redact(decision.reason)
    const rule = (
      ruling: Omit<Ruling, 'fingerprint'>,
      changes: Hosted = {},
      effects: Effect[] = [],
    ) => {
      const hosted = { ...state.hosted, asked: undefined, ruling: { ...ruling, fingerprint } }
      const detail = { tool, label, allowed: ruling.allow, reason }
      const decided = { ...state, hosted: { ...hosted, ...changes } }
      return next('prompt', decided, { effects, detail, failed: !ruling.allow })
    }
    // A rule that was tightened during the wait beats the person's answer.
    const permitted = decision.verdict !== 'deny'

    const mail = await mailFor(context, 'response', 'interjection')
    const response = mail.find((signal) => signal.name === 'response')
    if (response) {
      const { approve = false, message } = response.payload
      const effects = [consume(response)]
      const said = message && toDocument(`About "${label}": ${message}`)
      if (said) effects.push({ kind: 'store', document: said })
      const all = said ? [...remarks, said.hash].slice(-MOST_REMARKS) : remarks
      return rule({ allow: approve && permitted, personal: permitted }, { remarks: all }, effects)
    }
    if (held?.fingerprint === fingerprint && permitted) return rule(held, { held: undefined })
    if (decision.verdict !== 'ask') return rule({ allow: permitted })
    // The person wrote instead of answering. Their message is the next turn.
    if (mail.length > 0) return rule({ allow: false })

    const terms = {
      id: `${context.run.id}-approval-${requests}`,
      reason: 'approval',
      person: true,
      signals: ['response', 'interjection'],
      detail: {
        tool,
        arguments: asked.arguments,
        label,
        reason,
        suggestions: decision.suggestions,
      },
    }
    return wait('permit', state, terms, { detail: { tool, reason } })
  },
}
