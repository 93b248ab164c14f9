import { join } from 'node:path'
import { Type, type Static } from 'typebox'
import { defineTool, takes } from '../tool.ts'
import { markCut } from './cut-line.ts'
import { globFilter } from './glob-filter.ts'
import { resolvePath } from './paths.ts'
import { OUT_OF_TIME, ripgrep, scopeOf } from './ripgrep.ts'

const MAX_RESULTS = 500
const MAX_COLUMNS = 1000
const RIPGREP_CUT = ' [... omitted end of long line]'

const parameters = takes({
  pattern: Type.String({ minLength: 1, description: 'Regular expression' }),
  path: Type.Optional(Type.String({ description: 'File or folder (default: the workspace)' })),
  glob: Type.Optional(Type.String({ description: 'Only files like this, such as *.ts' })),
  ignoreCase: Type.Optional(Type.Boolean()),
  context: Type.Optional(
    Type.Integer({ minimum: 0, maximum: 50, description: 'Lines around each match' }),
  ),
  mode: Type.Optional(
    Type.Enum(['lines', 'files', 'count'], { type: 'string', description: 'Default: lines' }),
  ),
})

export const grep = defineTool({
  name: 'grep',
  description: 'Search inside files. Gives path:line:text. Skips what .gitignore lists.',
  parameters,
  replay: 'repeat',
  access: (args, workspace) => ({ kind: 'read', path: resolvePath(args.path ?? '.', workspace) }),

  async run(args, call) {
    const { mode = 'lines', context = 0 } = args
    const scope = await scopeOf(args.path, call)
    const filter = args.glob ? globFilter(args.glob, scope.folder) : undefined
    const mayShow = (path: string) =>
      (filter?.matches(path) ?? true) &&
      scope.visible(path) &&
      call.files.refusal(join(scope.folder, path)) === undefined

    /** What ripgrep printed after each path: `12:text` for a match, `13-text` near one, or a count. */
    const found = new Map<string, string[]>()
    let current: { path: string; shown: boolean } | undefined
    let results = 0
    const flags = [...flagsFor(args), ...(filter?.narrowing ?? [])]
    const ending = await ripgrep({ args: flags, lineEnd: '\n' }, scope, call, (line) => {
      const [path = '', detail] = line.replace(/\r$/, '').split('\0', 2)
      if (mode !== 'files' && detail === undefined) {
        // A remark on a binary file. In a folder those are passed over in silence.
        if (scope.file === undefined || !mayShow(scope.file)) return true
        throw new Error(`${args.path} is binary and has a match. Inspect it with bash.`)
      }
      if (current?.path !== path) current = { path, shown: mayShow(path) }
      if (!current.shown) return true
      const isResult = mode !== 'lines' || /^\d+:/.test(detail ?? '')
      if (isResult && ++results > MAX_RESULTS) return false
      const details = found.getOrInsert(path, [])
      if (detail !== undefined) details.push(detail)
      return true
    })

    const lines = [...found.keys()].sort().flatMap((path) => {
      const name = scope.display(path)
      const details = found.get(path) ?? []
      if (mode === 'lines') return showLines(name, details, context > 0)
      return mode === 'count' ? `${name}:${details[0]}` : name
    })
    if (lines[0] === '--') lines.shift()
    if (ending === 'out-of-time') lines.push(OUT_OF_TIME)
    if (ending === 'stopped') {
      const unit = mode === 'lines' ? 'matches' : 'files'
      lines.push(`[Stopped at ${MAX_RESULTS} ${unit}. Narrow the pattern, path or glob.]`)
    }
    return lines.join('\n') || 'No matches.'
  },
})

function flagsFor({ pattern, ignoreCase, context = 0, mode = 'lines' }: Static<typeof parameters>) {
  const output = {
    files: ['--files-with-matches'],
    count: ['--count', '--null'],
    lines: [
      '--null',
      '--line-number',
      `--context=${context}`,
      '--no-context-separator',
      `--max-count=${MAX_RESULTS + 1}`,
      `--max-columns=${MAX_COLUMNS}`,
      '--max-columns-preview',
    ],
  }
  return [
    ...output[mode],
    // Output is read by the line, and a name with a line break could pose as another file.
    '--glob=!*\n*',
    '--with-filename',
    '--engine=auto',
    ignoreCase ? '--ignore-case' : '--case-sensitive',
    '--crlf',
    `--regexp=${pattern}`,
  ]
}

/** With `grouped`, a `--` goes before each run of adjacent lines. */
function showLines(name: string, details: string[], grouped: boolean): string[] {
  let previous = -1
  return details.flatMap((detail) => {
    const number = Number.parseInt(detail)
    const apart = grouped && number !== previous + 1
    previous = number
    const text = detail.endsWith(RIPGREP_CUT)
      ? markCut(detail.slice(0, -RIPGREP_CUT.length))
      : detail
    const line = `${name}${detail[String(number).length]}${text}`
    return apart ? ['--', line] : line
  })
}
