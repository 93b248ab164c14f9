// Writes a turn's prompt: standing context, what the provider has missed, and what it is to answer.
import { basename, sep } from 'node:path'
import { pathToFileURL } from 'node:url'
import { excerpt } from '../../context/excerpt.ts'
import { fromRuntime } from '../../context/labels.ts'
import { messagesOf } from '../../context/messages.ts'
import type { Part } from '../../context/transcript.ts'
import type { ContentBlock } from '../../models/acp/client.ts'
import type { Frame } from '../frame.ts'
import { asText } from '../history.ts'
import { venueOf } from '../venue.ts'
import { keep, project } from './brief.ts'

const RECAP_CHARS = 60_000

/** Under any projection, since a tick without a verdict raises an alert. */
const VERDICT =
  'End with a message that is only HEARTBEAT_OK, or HEARTBEAT_ALERT and what is wrong. If you could not check something, that is an alert.'

export async function compose(frame: Frame, seesImages: boolean) {
  const { context, transcript, mode } = frame
  const start = transcript.parts.findLastIndex(({ kind }) => kind === 'iteration' || kind === 'gap')
  const parts = transcript.parts.slice(start + 1)
  const messages = parts.flatMap((part) => messagesOf(part, 0)).filter((it) => 'text' in it)
  const standing = await project(frame)
  const text = [
    standing.text,
    await venueOf(frame)?.header(context),
    recapOf(frame, transcript.parts.slice(0, start + 1)),
    ...messages.map((message) => message.text),
    mode === 'daemon' && VERDICT,
  ]
    .filter(Boolean)
    .join('\n\n')

  const blocks: ContentBlock[] = [{ type: 'text', text }, ...attachedIn(frame, parts).map(link)]
  for (const [index, image] of messages.flatMap(({ images }) => images ?? []).entries()) {
    const { contentType: mimeType, data } = image
    const name = `image-${context.journal.length}-${index}.${basename(mimeType)}`
    if (seesImages) blocks.push({ type: 'image', mimeType, data })
    else blocks.push(link(await keep(frame, name, Buffer.from(data, 'base64'))))
  }
  return { blocks, brief: standing.brief, chars: text.length }
}

/** A new provider session has missed all. An old one may have missed the turns that it did not end. */
function recapOf({ session, transcript }: Frame, earlier: Part[]): string {
  const answered = session.provider?.answered
  const known = answered ? earlier.findLastIndex(({ kind }) => kind === 'iteration') : -1
  const missed = earlier.slice(known + 1).map((part) => asText(part, 0))
  if (!answered && transcript.opening) missed.unshift(transcript.opening.text)
  if (missed.length === 0) return ''
  const quoted = excerpt(missed.join('\n\n'), RECAP_CHARS).replace(/^/gm, '> ')
  return fromRuntime(`Earlier in this conversation. It is over, and needs no answer.\n${quoted}`)
}

/** A message lists its attached files by their paths. */
function attachedIn({ services, state }: Frame, parts: Part[]): string[] {
  const items = state.sessions.map((id) => `- ${services.attachmentsOf(id)}${sep}`)
  return parts
    .flatMap((part) => (part.kind === 'user' ? part.text.split('\n') : []))
    .filter(
      (line) => items.some((item) => line.startsWith(item)) && !line.includes(`${sep}..${sep}`),
    )
    .map((line) => line.slice(2))
}

function link(path: string): ContentBlock {
  return { type: 'resource_link', name: basename(path), uri: pathToFileURL(path).href }
}
