// Saves what is worth keeping before a compaction drops it. The notes are committed before they are
// written, so that a crash repeats the same write. Nothing here can hold the compaction up.
import { excerpt } from '../context/excerpt.ts'
import { hiddenAgents, NO_MEMORY, notesIn } from '../context/hidden-agents.ts'
import { messageOf } from '../definitions/error.ts'
import { toDocument } from '../engine/documents.ts'
import { next } from '../engine/workflow.ts'
import { replyText } from '../models/message.ts'
import { consult } from './ask-model.ts'
import type { AgentStep, Frame, Next } from './frame.ts'
import { chunkSizeOf, nextChunk, smallerChunk } from './history.ts'
import { policyOf } from './rules.ts'
import type { AgentState, Compaction } from './state.ts'
import { toolboxOf } from './toolbox.ts'

/** An offset past any history: all of it has been read. */
const READ = Number.MAX_SAFE_INTEGER

/** Only an agent that could have written the notes itself has them written for it. */
export async function remembers(frame: Frame): Promise<boolean> {
  return (
    frame.agent.memory.extractBeforeCompaction &&
    (await toolboxOf(frame)).tools.has('memory_write') &&
    (await policyOf(frame)).decide('memory_write', undefined).verdict === 'allow'
  )
}

export const extractMemory: AgentStep = {
  reach: (state) => (state.compaction?.notes ? 'lasting' : 'repeatable'),
  async run(frame) {
    const { compaction } = frame.state
    if (!compaction) throw new Error('No compaction is under way')
    return compaction.notes
      ? write(frame, compaction, compaction.notes)
      : extract(frame, compaction)
  },
}

async function extract(frame: Frame, compaction: Compaction): Promise<Next> {
  const { text, end = READ } = nextChunk(frame, compaction)
  const known = (await frame.services.memory.forPrompt(frame.agent.name)).agent ?? ''
  const memory = frame.services.secrets().redact(excerpt(known, chunkSizeOf(frame) / 4))
  const material = `<memory>\n${memory}\n</memory>\n<transcript>\n${text}\n</transcript>\nList what is worth keeping, or reply ${NO_MEMORY}.`
  const asked = await consult(frame, hiddenAgents.memory, material)
  if (asked.kind === 'stop') return asked.next
  if (asked.kind === 'fault') {
    const report = { failed: true, detail: { error: asked.message } }
    const chunk = smallerChunk(text, asked)
    // If no size was accepted, the size was not the trouble, and the summary starts from the full one.
    const progress = { chunk, offset: chunk ? compaction.offset : READ }
    return { ...onward(frame.state, { ...compaction, ...progress }), ...report }
  }

  const { state, effects, detail } = asked
  const listed = asked.cutOff ? '' : notesIn(replyText(asked.reply))
  const notes = listed ? toDocument(listed) : undefined
  if (notes) effects.push({ kind: 'store', document: notes })
  return { ...onward(state, { ...compaction, offset: end, notes: notes?.hash }), effects, detail }
}

async function write(frame: Frame, compaction: Compaction, notes: string): Promise<Next> {
  const { state, context, services, agent } = frame
  const result = onward(state, { ...compaction, notes: undefined })
  const content = (await context.document(notes)) as string
  try {
    await services.memory.write({ agent: agent.name, scope: 'agent', content })
    return result
  } catch (error) {
    return { ...result, failed: true, detail: { error: messageOf(error) } }
  }
}

function onward(state: AgentState, compaction: Compaction): Next {
  if (compaction.notes || compaction.offset < READ) {
    return next('extract-memory', { ...state, compaction })
  }
  return next('compact', { ...state, compaction: { ...compaction, offset: 0 } })
}
