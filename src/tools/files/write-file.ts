import { isUtf8 } from 'node:buffer'
import { Type } from 'typebox'
import { defineTool, takes } from '../tool.ts'
import { keepLineEnds, lineEndAt } from './line-ends.ts'
import { resolvePath } from './paths.ts'
import { rewrite } from './rewrite.ts'

const BOM = '\uFEFF'
const UNDECODABLE = '\uFFFD'

export const writeFile = defineTool({
  name: 'write_file',
  description: 'Create a file, or replace all of its content. Creates missing folders.',
  parameters: takes({ path: Type.String({ minLength: 1 }), content: Type.String() }),
  replay: 'keyed',
  access: (args, workspace) => ({ kind: 'write', path: resolvePath(args.path, workspace) }),

  async run({ path, content: given }, call) {
    if (path.endsWith('/')) throw new Error(`${path} names a folder. Add the file's name.`)
    return rewrite(resolvePath(path, call.workspace), call, (current) => {
      if (current && given.includes(UNDECODABLE) && !isUtf8(current)) {
        throw new Error(
          `${path} is not UTF-8, and this would destroy the characters shown as ${UNDECODABLE}. Convert it with bash (iconv) first.`,
        )
      }
      const old = current?.toString() ?? ''
      const content = inStyleOf(old, call.secrets.restore(given, old))
      const verb = current ? 'Replaced' : 'Created'
      return { content, result: `${verb} ${path} (${Buffer.byteLength(content)} bytes).` }
    })
  },
})

/** Carries over the BOM, and the line ends unless `text` spells out its own. */
function inStyleOf(old: string, text: string): string {
  const marked = old.startsWith(BOM) && !text.startsWith(BOM) ? BOM + text : text
  if (!old.includes('\r\n') || text.includes('\r\n')) return marked
  return keepLineEnds(marked, old, lineEndAt(old, old.length))
}
