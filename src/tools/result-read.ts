import { Type } from 'typebox'
import { slice } from '../context/excerpt.ts'
import { defineTool, takes } from './tool.ts'

/** Left for the line that says how to go on, so that a page is never itself cut. */
const FOOTER_CHARS = 120

export const resultRead = defineTool({
  name: 'result_read',
  description: 'Read a result that was cut or hidden, a page at a time.',
  parameters: takes({
    id: Type.String({ description: 'From the note in the result, such as r12' }),
    offset: Type.Optional(Type.Integer({ minimum: 0, description: 'In characters' })),
  }),
  replay: 'repeat',
  async run({ id, offset = 0 }, { transcript }) {
    const stored = await transcript.recall(id)
    if (!stored) throw new Error(`There is no result with the id "${id}".`)
    const { text, images } = stored
    if (offset > text.length) throw new Error(`The result has only ${text.length} characters.`)

    const end = offset + Math.max(FOOTER_CHARS, transcript.resultLimit - FOOTER_CHARS)
    const more = `\n[${text.length - end} of ${text.length} characters are left. Go on at offset ${end}.]`
    const page = slice(text, offset, end) + (end < text.length ? more : '')
    return { text: page, images: offset === 0 ? images : undefined }
  },
})
