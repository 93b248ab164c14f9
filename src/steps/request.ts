// The requests of a session. One is never stored: it follows from the journal and a small recipe.
import { messagesOf } from '../context/messages.ts'
import { estimateTokens } from '../context/tokens.ts'
import { Transcript } from '../context/transcript.ts'
import type { Model } from '../definitions/model.ts'
import { toDocument, type Document } from '../engine/documents.ts'
import type { Journal } from '../engine/journal.ts'
import { originOf } from '../models/message.ts'
import { RequestWriter, type RequestOptions } from '../models/request.ts'
import type { Frame } from './frame.ts'
import { modelOf } from './window.ts'

/** All that shapes a request beside the transcript. */
interface Recipe {
  model: Pick<Model, 'model' | 'body' | 'stream'> & { origin: string }
  temperature: number | undefined
}

interface Store {
  document(hash: string): Promise<unknown>
}

export interface Request {
  writer: RequestWriter
  origin: string
  recipe: Document
}

interface Written extends Request {
  model: Model
  temperature: number | undefined
  revision: number
  parts: number
}

const written = new WeakMap<Transcript, Written>()

/**
 * The next request. Each message is serialised once, and kept while the run advances. Every call in
 * the transcript must have its result.
 */
export async function requestOf(frame: Frame): Promise<Request> {
  const { transcript, context, services } = frame
  const { revision, parts } = transcript
  const { temperature } = frame.agent
  const model = modelOf(frame)
  let kept = written.get(transcript)
  if (kept?.revision !== revision || kept.model !== model || kept.temperature !== temperature) {
    const origin = originOf(model)
    const recipe = {
      model: { origin, model: model.model, body: model.body, stream: model.stream },
      temperature,
    }
    const writer = await begin(transcript, recipe, context)
    const document = toDocument(recipe, (json) => services.secrets().redact(json))
    kept = { writer, origin, recipe: document, model, temperature, revision, parts: 0 }
    written.set(transcript, kept)
  }
  addParts(kept.writer, transcript, kept.parts)
  kept.parts = parts.length
  return kept
}

/** The request that was made when the journal had `through` entries. */
export async function pastRequest(
  journal: Journal,
  through: number,
  recipe: string,
  store: Store,
): Promise<Uint8Array> {
  const transcript = await Transcript.load(journal, through)
  const writer = await begin(transcript, (await store.document(recipe)) as Recipe, store)
  addParts(writer, transcript, 0)
  return writer.body()
}

async function begin(
  { prompt, opening }: Transcript,
  recipe: Recipe,
  store: Store,
): Promise<RequestWriter> {
  if (!prompt) throw new Error('The transcript has no prompt')
  const system = (await store.document(prompt.system)) as string
  const tools = (await store.document(prompt.tools)) as RequestOptions['tools']
  const writer = new RequestWriter({ ...recipe, system, tools })
  if (opening) writer.add({ role: 'user', text: opening.text })
  return writer
}

function addParts(writer: RequestWriter, transcript: Transcript, from: number): void {
  for (const part of transcript.parts.slice(from)) {
    for (const message of messagesOf(part, transcript.maskedThrough)) writer.add(message)
  }
}

/** The size of the next request: in bytes, and in tokens as far as we can tell. */
export async function fillOf(frame: Frame): Promise<{ size: number; tokens: number }> {
  const { size } = (await requestOf(frame)).writer
  return { size, tokens: estimateTokens(size, frame.transcript.counted) }
}
