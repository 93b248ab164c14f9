import { isUtf8 } from 'node:buffer'
import { Type } from 'typebox'
import { defineTool, takes } from '../tool.ts'
import { keepLineEnds, lineEndAt, toLf } from './line-ends.ts'
import { resolvePath } from './paths.ts'
import { rewrite } from './rewrite.ts'

export const editFile = defineTool({
  name: 'edit_file',
  description:
    'Replace old_string with new_string in a file. old_string must match exactly, spaces included, and only once unless replace_all is true.',
  parameters: takes({
    path: Type.String({ minLength: 1 }),
    old_string: Type.String(),
    new_string: Type.String(),
    replace_all: Type.Optional(Type.Boolean()),
  }),
  replay: 'keyed',
  access: (args, workspace) => ({ kind: 'write', path: resolvePath(args.path, workspace) }),

  async run({ path, old_string, new_string, replace_all = false }, call) {
    if (old_string === '') {
      throw new Error('old_string is empty. Give the text to replace, or use write_file.')
    }
    return rewrite(resolvePath(path, call.workspace), call, (current) => {
      if (!current) throw new Error(`${path} does not exist. Create it with write_file.`)
      if (!isUtf8(current) || current.includes(0)) {
        throw new Error(`${path} is not UTF-8 text, so an edit would corrupt it. Use bash.`)
      }
      const text = current.toString()
      const wanted = toLf(call.secrets.restore(old_string, text))
      const replacement = toLf(call.secrets.restore(new_string, text))
      if (wanted === replacement) {
        throw new Error('old_string and new_string are the same. Put the change in new_string.')
      }
      const starts = find(toLf(text), wanted, replace_all)
      const places = starts.length === 1 ? '1 place' : `${starts.length} places`
      return {
        content: splice(text, starts, wanted.length, replacement),
        result: `Edited ${path} in ${places}.`,
      }
    })
  },
})

/** Where `wanted` starts. Throws unless that settles what to replace. */
function find(text: string, wanted: string, all: boolean): number[] {
  const starts: number[] = []
  // Matches that overlap cannot all be replaced, but they do make a single one ambiguous.
  const stride = all ? wanted.length : 1
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + stride)) {
    starts.push(at)
  }
  if (starts.length === 0) {
    const squeeze = (spaced: string) => spaced.replace(/\s+/g, '')
    const hint = squeeze(text).includes(squeeze(wanted)) ? ' with this whitespace' : ''
    throw new Error(`old_string was not found${hint}. Read the file and copy the text exactly.`)
  }
  if (starts.length > 1 && !all) {
    throw new Error(
      `old_string occurs ${starts.length} times. Include nearby lines to pick one, or set replace_all.`,
    )
  }
  return starts
}

/** `starts` and `length` count every line end as one character, as `find` saw them. */
function splice(text: string, starts: number[], length: number, replacement: string): string {
  const needsLineEnds = replacement.includes('\n') && text.includes('\r\n')
  let counted = 0
  let index = 0
  const advanceTo = (count: number) => {
    for (; counted < count; counted++)
      index += text[index] === '\r' && text[index + 1] === '\n' ? 2 : 1
    return index
  }
  let edited = ''
  for (const start of starts) {
    edited += text.slice(index, advanceTo(start))
    const replaced = text.slice(index, advanceTo(start + length))
    edited += needsLineEnds
      ? keepLineEnds(replacement, replaced, lineEndAt(text, index - 1))
      : replacement
  }
  return edited + text.slice(index)
}
