// Glob patterns, matched here because ripgrep's own `--glob` overrides .gitignore.

const MAX_ALTERNATIVES = 256
const LONGEST_GLOB = 2000

export interface GlobFilter {
  /** Takes a path relative to the folder that is searched. */
  matches(path: string): boolean
  /** Arguments that let ripgrep skip files which cannot match. They never add a file. */
  narrowing: string[]
}

/** A pattern without a slash matches a name at any depth. A leading `!` inverts it. */
export function globFilter(given: string, folder: string): GlobFilter {
  if (given.length > LONGEST_GLOB)
    throw new Error('The glob is too long. Split it over several calls.')
  const inverted = given.startsWith('!')
  const pattern = relativeTo(folder, inverted ? given.slice(1) : given)
  const alternatives = expandBraces(pattern)
  const matchers = alternatives.map(matcher)
  return {
    matches: (path) => matchers.some((matches) => matches(path)) !== inverted,
    narrowing: inverted
      ? alternatives.map(excluding)
      : [...onlyNames(alternatives), ...onlyUnder(pattern)],
  }
}

function relativeTo(folder: string, given: string): string {
  const inside = folder.endsWith('/') ? folder : `${folder}/`
  const pattern = given.startsWith(inside) ? `./${given.slice(inside.length)}` : given
  if (/^~?\/|(^|\/)\.\.(\/|$)/.test(pattern)) {
    throw new Error(`${given} leaves the folder. Put the folder in path, and the rest in the glob.`)
  }
  return pattern.endsWith('/') ? `${pattern}**` : pattern
}

function expandBraces(pattern: string): string[] {
  const done = new Set<string>()
  const pending = [pattern]
  for (let next = pending.pop(), seen = 0; next !== undefined; next = pending.pop()) {
    if (++seen > 2 * MAX_ALTERNATIVES) {
      throw new Error('The glob has too many {a,b} alternatives. Split it over several calls.')
    }
    const innermost = /(?<!\\)\{([^{}]*)\}/.exec(next)
    if (!innermost) {
      done.add(next)
      continue
    }
    const [whole, choices = ''] = innermost
    const before = next.slice(0, innermost.index)
    const after = next.slice(innermost.index + whole.length)
    for (const choice of choices.split(',')) pending.push(before + choice + after)
  }
  return [...done]
}

function matcher(pattern: string): (path: string) => boolean {
  const name = /^(?:\*\*\/)*([^/]+)$/.exec(pattern)?.[1]
  if (name === '*') return () => true
  const expression = toRegExp(name ?? pattern)
  if (name === undefined) return (path) => expression.test(path)
  return (path) => expression.test(path.slice(path.lastIndexOf('/') + 1))
}

function toRegExp(pattern: string): RegExp {
  const segments = pattern.split('/').filter((segment) => segment !== '.' && segment !== '')
  const pieces = ['']
  for (const [index, segment] of segments.entries()) {
    const last = index === segments.length - 1
    if (segment === '**') pieces.push(last ? '[^/]+' : '')
    else pieces.push(`${pieces.pop()}${segmentSource(segment, index)}${last ? '' : '/'}`)
  }
  try {
    return new RegExp(`^${withGaps(pieces, '(?:[^/]+/)*', 'folders')}$`, 'su')
  } catch {
    throw new Error(`${pattern} is not a valid glob. Write a literal [ as \\[.`)
  }
}

function segmentSource(segment: string, id: number): string {
  const pieces = ['']
  for (const [token] of segment.matchAll(/\\.|\[[!^]?[^\]]+\]|\*+|./gsu)) {
    pieces.push(token.startsWith('*') ? '' : `${pieces.pop()}${tokenSource(token)}`)
  }
  return withGaps(pieces, '[^/]*', `name${id}`)
}

/**
 * Between two gaps the first fit is as good as any. A lookahead never gives it back, so that a
 * pattern of many stars cannot stall the server.
 */
function withGaps(pieces: string[], gap: string, label: string): string {
  return pieces
    .map((piece, index) => {
      if (index === 0) return piece
      if (index === pieces.length - 1) return gap + piece
      const group = `${label}_${index}`
      return `(?=(?<${group}>${gap}?${piece}))\\k<${group}>`
    })
    .join('')
}

function tokenSource(token: string): string {
  if (token === '?') return '[^/]'
  if (/^\[.+\]$/s.test(token)) return `(?!/)${token.replace(/^\[!/, '[^')}`
  return RegExp.escape(token.replace(/^\\(?=.)/s, ''))
}

function excluding(pattern: string): string {
  return `--glob=!${pattern.replace(/^\.\//, '/')}`
}

/** A file type filters by name, and unlike a glob it comes after .gitignore. */
function onlyNames(alternatives: string[]): string[] {
  const names = alternatives.map((pattern) =>
    pattern.slice(pattern.lastIndexOf('/') + 1).replace(/[*?]+/g, '*'),
  )
  const simple = (name: string) => /^[\w.*-]+$/.test(name) && name !== '*'
  if (!names.every(simple)) return []
  return [...names.map((name) => `--type-add=wanted:${name}`), '--type=wanted']
}

/** For `src/…`, excludes each way of starting otherwise: `[!s]*`, `s[!r]*`, `sr[!c]*`, `src?*`. */
function onlyUnder(pattern: string): string[] {
  const prefix = /^(?:\.\/)?((?:\w[\w.-]*\/)*)/.exec(pattern)?.[1] ?? ''
  return Array.from(prefix, (character, index) => {
    const otherwise = character === '/' ? '?' : `[!${character}]`
    return `--glob=!/${prefix.slice(0, index)}${otherwise}*`
  })
}
