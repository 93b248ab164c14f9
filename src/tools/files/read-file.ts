import type { FileHandle } from 'node:fs/promises'
import { Type } from 'typebox'
import { imageTypeOf, MAX_IMAGE_BYTES } from '../image.ts'
import { defineTool, takes, type Output } from '../tool.ts'
import { markCut } from './cut-line.ts'
import { notFound, openFile, resolvePath } from './paths.ts'

const DEFAULT_LINES = 2000
/** All that a call holds of a text file, however long the file or its lines. */
const PAGE_BYTES = 1024 * 1024
const SNIFF_BYTES = 8192
const NEWLINE = 0x0a

export const readFile = defineTool({
  name: 'read_file',
  description: 'Read a text file, or look at an image. Use offset and limit for a part of a file.',
  parameters: takes({
    path: Type.String({ minLength: 1 }),
    offset: Type.Optional(Type.Integer({ minimum: 0, description: 'First line, from 1' })),
    limit: Type.Optional(
      Type.Integer({ minimum: 1, description: `Number of lines (default ${DEFAULT_LINES})` }),
    ),
  }),
  replay: 'repeat',
  access: (args, workspace) => ({ kind: 'read', path: resolvePath(args.path, workspace) }),

  async run({ path: given, offset, limit = DEFAULT_LINES }, call) {
    const path = resolvePath(given, call.workspace)
    const opened = await openFile(path, call)
    if (!opened) throw notFound(path)
    const { file, stats } = opened
    try {
      // The extra byte tells a full page from the end of the file.
      const buffer = Buffer.allocUnsafe(PAGE_BYTES + 1)
      const head = await fill(file, buffer.subarray(0, SNIFF_BYTES), 0)
      if (head.length === 0) return '[The file is empty.]'
      const image = imageTypeOf(head)
      if (image) return await readImage(file, path, image, Number(stats.size))
      if (head.includes(0)) {
        throw new Error(`${path} is binary, not UTF-8 text. Inspect or convert it with bash.`)
      }
      const first = offset || 1
      const position = await seekLine(file, buffer, first, call.signal)
      return showPage(await fill(file, buffer, position), first, limit)
    } finally {
      await file.close()
    }
  },
})

async function readImage(
  file: FileHandle,
  path: string,
  contentType: string,
  size: number,
): Promise<Output> {
  if (size > MAX_IMAGE_BYTES) {
    throw new Error(`${path} is an image of over 5 MB. Make a smaller copy and read that.`)
  }
  const data = (await fill(file, Buffer.allocUnsafe(size), 0)).toString('base64')
  return { text: `${path} (${contentType}, ${size} bytes)`, images: [{ contentType, data }] }
}

/** Reads until the buffer is full or the file ends, and returns the part that was filled. */
async function fill(file: FileHandle, buffer: Buffer, position: number): Promise<Buffer> {
  let length = 0
  while (length < buffer.length) {
    const { bytesRead } = await file.read(buffer, length, buffer.length - length, position + length)
    if (bytesRead === 0) break
    length += bytesRead
  }
  return buffer.subarray(0, length)
}

/** The position at which a line starts. Throws if the file has no such line. */
async function seekLine(
  file: FileHandle,
  buffer: Buffer,
  line: number,
  signal: AbortSignal,
): Promise<number> {
  if (line === 1) return 0
  let ended = 0
  let unfinished = false
  for (let position = 0; ;) {
    signal.throwIfAborted()
    const chunk = await fill(file, buffer, position)
    if (chunk.length === 0) break
    const skipped = takeLines(chunk, line - 1 - ended)
    ended += skipped.lines
    if (ended === line - 1 && skipped.end < chunk.length) return position + skipped.end
    unfinished = skipped.end < chunk.length
    position += chunk.length
  }
  const last = ended + Number(unfinished)
  throw new Error(`The file ends at line ${last}. Use an offset from 1 to ${last}.`)
}

/** Counts whole lines, `most` at most, and says where the last of them ends. */
function takeLines(bytes: Buffer, most: number): { lines: number; end: number } {
  let lines = 0
  let end = 0
  for (; lines < most; lines++) {
    const newline = bytes.indexOf(NEWLINE, end)
    if (newline < 0) break
    end = newline + 1
  }
  return { lines, end }
}

function showPage(page: Buffer, first: number, limit: number): string {
  const text = (length: number) => new TextDecoder().decode(page.subarray(0, length))
  const { lines, end } = takeLines(page.subarray(0, PAGE_BYTES), limit)
  const holdsTheRest = page.length <= PAGE_BYTES
  if (holdsTheRest && (lines < limit || end === page.length)) return text(page.length)
  if (lines === 0) {
    const advice = `Use bash for the rest of it, or offset ${first + 1} for the next line.`
    return `${markCut(text(PAGE_BYTES))}\n[Line ${first} is longer than 1 MB. ${advice}]`
  }
  const next = first + lines
  return `${text(end)}[Lines ${first}-${next - 1}. More follows: read on with offset ${next}.]`
}
