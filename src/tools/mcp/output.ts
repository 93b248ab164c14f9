// Puts the outcome of a call in the terms that a model reads.
import { isDeepStrictEqual } from 'node:util'
import { isObject, type JsonObject } from '../../definitions/json.ts'
import { asImage, SHOWN_IMAGES } from '../image.ts'
import type { Image, Output, Replay } from '../tool.ts'
import type { Outcome } from './connection.ts'

export function present(outcome: Outcome, replay: Replay): Output {
  if (outcome.kind === 'answered') return fromResult(outcome.result)
  if (outcome.kind !== 'timeout' && outcome.kind !== 'lost') {
    return { text: `The call failed: ${outcome.why}`, failed: true }
  }
  const text =
    outcome.kind === 'timeout'
      ? `The call timed out after ${outcome.seconds} s.`
      : `The connection to the server was lost: ${outcome.why}`
  if (replay === 'repeat') return { text, failed: true }
  const advice = 'It may or may not have had its effect: check before you call it again.'
  return { text: `${text}\n${advice}`, failed: true, unknown: true }
}

/** Lenient, since the call has run: a part that is malformed must not hide the others. */
function fromResult({ content, structuredContent, isError }: JsonObject): Output {
  const blocks = Array.isArray(content) ? content.filter(isObject) : []
  const parts = blocks.map(fromBlock)
  const texts = parts.map(({ text }) => text)
  if (structuredContent && !repeats(blocks, structuredContent)) {
    texts.push(JSON.stringify(structuredContent))
  }
  const images = parts.flatMap(({ image }) => image ?? [])
  return {
    text: texts.filter(Boolean).join('\n') || '[No output.]',
    ...(images.length > 0 && { images }),
    ...(isError === true && { failed: true }),
  }
}

/** Most servers say the same twice: as JSON in a text, or as the content wrapped in an object. */
function repeats(blocks: JsonObject[], structured: unknown): boolean {
  const values = isObject(structured) ? Object.values(structured) : []
  const said = [blocks, ...blocks, ...blocks.flatMap(({ text }) => [text, parsed(text)])]
  return [structured, ...(values.length === 1 ? values : [])].some((value) =>
    said.some((other) => isDeepStrictEqual(value, other)),
  )
}

function parsed(text: unknown): unknown {
  try {
    return JSON.parse(String(text))
  } catch {
    return undefined
  }
}

function fromBlock(block: JsonObject): { text: string; image?: Image } {
  const { uri, name, description, text, data, blob, mimeType } = textsOf(
    isObject(block.resource) ? block.resource : block,
  )
  if (text !== undefined) return { text: uri ? `[Resource ${uri}]\n${text}` : text }
  if (block.type === 'resource_link') {
    return { text: `[Resource ${[uri, name, description].filter(Boolean).join(' | ')}]` }
  }
  const encoded = data ?? blob
  if (encoded === undefined) return { text: JSON.stringify(block) }

  const bytes = Buffer.from(encoded, 'base64')
  const label = [uri, mimeType, `${bytes.length} bytes`].filter(Boolean).join(', ')
  const image = asImage(bytes)
  if (image) return { text: `[Image: ${label}]`, image }
  if (mimeType?.startsWith('text/')) return { text: `[Resource ${label}]\n${bytes.toString()}` }
  return { text: `[Left out: ${label}. Only text and ${SHOWN_IMAGES} can be shown.]` }
}

function textsOf(block: JsonObject): Record<string, string | undefined> {
  const texts = Object.entries(block).filter(([, value]) => typeof value === 'string')
  return Object.fromEntries(texts) as Record<string, string>
}
