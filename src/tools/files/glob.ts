import { Type } from 'typebox'
import { defineTool, takes } from '../tool.ts'
import { globFilter } from './glob-filter.ts'
import { resolvePath } from './paths.ts'
import { OUT_OF_TIME, ripgrep, scopeOf, type Scope } from './ripgrep.ts'

const MAX_FILES = 500
/** Bounds the memory that a huge tree takes. */
const MAX_CANDIDATES = 100_000

export const glob = defineTool({
  name: 'glob',
  description: 'Find files by name. Skips what .gitignore lists.',
  parameters: takes({
    pattern: Type.String({ minLength: 1, description: 'Such as *.md or src/**/*.{ts,tsx}' }),
    path: Type.Optional(Type.String({ description: 'Folder (default: the workspace)' })),
  }),
  replay: 'repeat',
  access: (args, workspace) => ({ kind: 'read', path: resolvePath(args.path ?? '.', workspace) }),

  async run(args, call) {
    const scope = await scopeOf(args.path, call)
    if (scope.file !== undefined) throw new Error(`${args.path} is a file. Give a folder as path.`)
    const filter = globFilter(args.pattern, scope.folder)

    // ripgrep's order varies, so all of its output is read and the first paths by name are kept.
    let candidates: string[] = []
    const flags = ['--files', '--null', ...filter.narrowing]
    const ending = await ripgrep({ args: flags, lineEnd: '\0' }, scope, call, (path) => {
      if (filter.matches(path)) candidates.push(path)
      if (candidates.length > MAX_CANDIDATES) candidates = firstVisible(candidates, scope)
      return true
    })

    const found = firstVisible(candidates, scope)
    const lines = found.slice(0, MAX_FILES).map((path) => scope.display(path))
    if (ending === 'out-of-time') lines.push(OUT_OF_TIME)
    else if (found.length > MAX_FILES) {
      lines.push(`[Stopped at ${MAX_FILES} files. Narrow the pattern or the path.]`)
    }
    return lines.join('\n') || 'No files match. To search an ignored folder, give it as path.'
  },
})

/** The first visible paths by name: one more than is shown, to tell that there are more. */
function firstVisible(paths: string[], scope: Scope): string[] {
  const kept: string[] = []
  for (const path of inOrder(paths)) {
    if (path.includes('\n')) continue
    if (scope.visible(path) && kept.push(path) > MAX_FILES) break
  }
  return kept
}

/** A lazy quicksort. Sorting every path would take longer than ripgrep took to find them. */
function* inOrder(paths: string[]): Generator<string> {
  const pivot = paths[paths.length >> 1]
  if (pivot === undefined || paths.length <= MAX_FILES) return yield* paths.sort()
  yield* inOrder(paths.filter((path) => path < pivot))
  yield pivot
  yield* inOrder(paths.filter((path) => path > pivot))
}
