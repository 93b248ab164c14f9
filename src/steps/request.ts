// The next request of a session. Each message is serialised once, and kept while the run advances.
import { messagesOf } from '../context/messages.ts'
import { estimateTokens } from '../context/tokens.ts'
import type { Transcript } from '../context/transcript.ts'
import type { Model } from '../definitions/model.ts'
import { RequestWriter, type RequestOptions } from '../models/request.ts'
import type { Frame } from './frame.ts'
import { modelOf } from './window.ts'

interface Written {
  writer: RequestWriter
  model: Model
  temperature: number | undefined
  revision: number
  parts: number
}

const written = new WeakMap<Transcript, Written>()

/** Every call in the transcript must have its result. */
export async function requestOf(frame: Frame): Promise<RequestWriter> {
  const { transcript, context } = frame
  const { revision, parts } = transcript
  const { temperature } = frame.agent
  const model = modelOf(frame)
  let kept = written.get(transcript)
  if (kept?.revision !== revision || kept.model !== model || kept.temperature !== temperature) {
    const writer = await beginRequest(transcript, { model, temperature }, context)
    kept = { writer, model, temperature, revision, parts: 0 }
    written.set(transcript, kept)
  }
  addParts(kept.writer, transcript, kept.parts)
  kept.parts = parts.length
  return kept.writer
}

export async function beginRequest(
  { prompt, opening }: Transcript,
  recipe: Pick<RequestOptions, 'model' | 'temperature'>,
  store: { document(hash: string): Promise<unknown> },
): Promise<RequestWriter> {
  if (!prompt) throw new Error('The transcript has no prompt')
  const system = (await store.document(prompt.system)) as string
  const tools = (await store.document(prompt.tools)) as RequestOptions['tools']
  const writer = new RequestWriter({ ...recipe, system, tools })
  if (opening) writer.add({ role: 'user', text: opening.text })
  return writer
}

export function addParts(writer: RequestWriter, transcript: Transcript, from: number): void {
  for (const part of transcript.parts.slice(from)) {
    for (const message of messagesOf(part, transcript.maskedThrough)) writer.add(message)
  }
}

/** The size of the next request: in bytes, and in tokens as far as we can tell. */
export async function fillOf(frame: Frame): Promise<{ size: number; tokens: number }> {
  const { size } = await requestOf(frame)
  return { size, tokens: estimateTokens(size, frame.transcript.counted) }
}
