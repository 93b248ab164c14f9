// Files that come with a message. An image goes to the model as an image. Any other file is put
// where the session's tools may read it, and the model is given the path.
import { hash } from 'node:crypto'
import { join } from 'node:path'
import type { Image } from '../context/entries.ts'
import { modeOf } from '../definitions/agent.ts'
import { makeFolder, replaceSynced } from '../definitions/durable.ts'
import { messageOf } from '../definitions/error.ts'
import type { Launch } from '../steps/launch.ts'
import { policyFor } from '../steps/rules.ts'
import { asImage } from '../tools/image.ts'
import { download } from '../tools/web/download.ts'
import { nameOf } from './attachment-name.ts'
import { RequestError } from './error.ts'
import type { Attachment } from './requests.ts'
import type { Runtime } from './runtime.ts'

const MAX_DOWNLOAD_BYTES = 32 * 2 ** 20

type Target = Pick<Launch, 'agent' | 'mode' | 'session'>

export async function attach(
  runtime: Runtime,
  target: Target,
  text: string,
  attachments: Attachment[] = [],
): Promise<{ text: string; images?: Image[] }> {
  if (attachments.length === 0) return { text }
  // All are read before any is written, so that a bad one leaves nothing behind.
  const files: { name: string; bytes: Buffer }[] = []
  let room = MAX_DOWNLOAD_BYTES
  for (const [index, attachment] of attachments.entries()) {
    const bytes = await bytesOf(runtime, target, attachment, room).catch((error: unknown) => {
      const code = attachment.url === undefined ? 'invalid_request' : 'attachment_failed'
      throw new RequestError(code, `attachments[${index}]: ${messageOf(error)}`)
    })
    if (attachment.url !== undefined) room -= bytes.length
    files.push({ name: nameOf(attachment), bytes })
  }

  const images: Image[] = []
  const lines: string[] = []
  for (const { name, bytes } of files) {
    const image = asImage(bytes)
    if (image) images.push(image)
    const where = image ? `${name} (the image)` : await save(runtime, target, name, bytes)
    lines.push(`- ${where}`)
  }
  return {
    text: `${text}\n\nAttached:\n${lines.join('\n')}`,
    images: images.length > 0 ? images : undefined,
  }
}

async function bytesOf(runtime: Runtime, target: Target, { data, url }: Attachment, room: number) {
  if (url !== undefined && data === undefined) return fetchBytes(runtime, target, url, room)
  if (url !== undefined || data === undefined) throw new Error('give either data or url')
  // Node would skip what is not base64 and stop at padding, and so store something else than was sent.
  if (/[^\w+/=\r\n-]|=[\r\n]*[^=\r\n]/.test(data)) throw new Error('data is not base64')
  return Buffer.from(data, 'base64')
}

/** The person named the URL, so it needs no approval. Deny rules and the address guard still hold. */
async function fetchBytes(
  { services }: Runtime,
  { agent, mode, session }: Target,
  url: string,
  room: number,
) {
  const { permissions } = modeOf(agent, mode)
  const { workspace, allow } = session.data
  const rules = { ...permissions, allow: [...permissions.allow, ...allow] }
  const policy = policyFor(services, rules, { workspace, readable: [], own: [] })
  const decide = (to: string) => policy.decide('web_fetch', { kind: 'fetch', url: to })
  if (decide(url).verdict === 'deny') throw new Error(decide(url).reason)

  const { bytes, truncated } = await download(url, {
    signal: new AbortController().signal,
    maxBytes: room,
    env: services.catalog.project.env,
    mayReachPrivate: (host) => policy.namesHost(`http://${host}`),
    mayFollow: (to) => decide(to).verdict !== 'deny',
  })
  if (truncated) throw new Error('the downloads are over 32 MB in all, or did not end in time')
  return bytes
}

/** Each file has a folder named by its content, so two of one name do not collide. */
async function save(
  { services }: Runtime,
  { session }: Target,
  name: string,
  bytes: Buffer,
): Promise<string> {
  const folder = join(services.attachmentsOf(session.id), hash('sha256', bytes).slice(0, 12))
  await makeFolder(folder, 0o700)
  await replaceSynced(join(folder, name), bytes)
  return join(folder, name)
}
