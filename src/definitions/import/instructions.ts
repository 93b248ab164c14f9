// CLAUDE.md, the files that it imports and the rules, as one text.
import { dirname, relative, resolve } from 'node:path'
import { MAX_BYTES } from '../disk.ts'
import { invalid } from '../error.ts'
import type { Source } from './source.ts'

const MAX_HOPS = 4
/** It ends at a run of backticks exactly as long as the one that opens it. */
const CODE_SPAN = /(?<!`)(`{1,16})(?!`).+?(?<!`)\1(?!`)/g

/** Undefined if the project has none. */
export function convertInstructions(source: Source): string | undefined {
  const included = new Set<string>()
  // A text over the limit would break every agent. The rest is room for headings.
  let room = MAX_BYTES * 0.9

  /** Each file comes once, which also ends cycles. */
  function include(file: string, hops: number): string {
    const real = source.locate(file)
    if (real === undefined || included.has(real)) return ''
    const text = source.text(file) ?? ''
    const size = Buffer.byteLength(text)
    if (size > room) throw invalid(file, 'would take the instructions over the limit of 1 MB')
    room -= size
    included.add(real)
    const page = source.page(file)
    const body = replaceImports(page.body, (path) => follow(path, file, hops + 1))
    const scope = page.text('paths')?.replace(/^- /, '').replaceAll(' - ', ', ')
    return scope ? `When you work on files that match ${scope}:\n\n${body}` : body
  }

  function follow(path: string, from: string, hops: number): string | undefined {
    const file = path.startsWith('~')
      ? path
      : relative(source.root, resolve(source.root, dirname(from), path))
    return source.attempt(file, () => {
      if (path.startsWith('~')) throw invalid(file, 'leads out of the imported folder')
      if (source.locate(file) === undefined) {
        // `@alice` and `@types/node` were never meant as imports.
        if (!/^\.|\.[a-z]+$/i.test(path)) return undefined
        throw invalid(file, `is imported by ${from}, but is missing`)
      }
      if (hops > MAX_HOPS) throw invalid(file, `is more than ${MAX_HOPS} imports deep`)
      return include(file, hops)
    })
  }

  const files = ['CLAUDE.md', '.claude/CLAUDE.md', 'CLAUDE.local.md']
  const texts = [...files, ...source.markdown('.claude/rules')].map((file) =>
    source.attempt(file, () => include(file, 0)),
  )
  return texts.filter(Boolean).join('\n\n') || undefined
}

/**
 * Puts the text of each `@path` outside code below its line, or in place of a line that says no
 * more. One that `read` has no text for is left as it is.
 */
export function replaceImports(text: string, read: (path: string) => string | undefined): string {
  let fence: string | undefined
  const lines = text.split('\n').map((line) => {
    const marks = /^\s*(`{3,}(?=[^`]*$)|~{3,})/.exec(line)?.[1]
    if (fence !== undefined || marks !== undefined) {
      fence = fence === undefined ? marks : marks?.startsWith(fence) ? undefined : fence
      return line
    }
    const prose = line.replace(CODE_SPAN, '``')
    const paths = prose.match(/(?<=(?:^|\s)@)[^\s`]*[\p{L}\p{N}_]/gu) ?? []
    const texts = paths.flatMap((path) => read(path) ?? [])
    if (texts.length === 0) return line
    const kept = line.trim() === `@${paths[0]}` ? [] : [line]
    return [...kept, ...texts].filter(Boolean).join('\n\n')
  })
  return lines.join('\n')
}
