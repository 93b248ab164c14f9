// Shortens a sub-agent's long answer for its parent. If that fails, the parent gets the answer itself.
import { append } from '../context/entries.ts'
import { excerpt } from '../context/excerpt.ts'
import { hiddenAgents } from '../context/hidden-agents.ts'
import { replyText } from '../models/message.ts'
import { consult } from './ask-model.ts'
import { CONDENSED_CHARS } from './conclude.ts'
import { closeWith, type AgentStep } from './frame.ts'
import { chunkSizeOf } from './history.ts'
import { lacksModel } from './window.ts'

export const condense: AgentStep = {
  reach: () => 'repeatable',
  async run(frame) {
    const done = { status: 'completed' } as const
    if (lacksModel(frame, 'compact')) return closeWith(done, frame.state)
    const { current } = frame.transcript
    const answer = excerpt(current ? replyText(current.reply) : '', chunkSizeOf(frame))
    const asked = await consult(frame, hiddenAgents.summary, `<report>\n${answer}\n</report>`)
    if (asked.kind === 'stop') return asked.next
    if (asked.kind === 'fault') {
      return closeWith(done, frame.state, { failed: true, detail: { error: asked.message } })
    }
    const { state, effects, detail } = asked
    const text = asked.cutOff ? '' : excerpt(replyText(asked.reply).trim(), CONDENSED_CHARS)
    if (text) effects.push(append('digest', { text }))
    return closeWith(done, state, { effects, detail, failed: !text })
  },
}
