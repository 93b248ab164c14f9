// The front matter of a Markdown file, as people write it. Much of it is not valid YAML: a
// description holds `: `, a hint reads `[a] | [b]`. So it is first cut into fields, and each is
// read as what its key calls for. A mistake in one field then touches no other.
import { createRequire } from 'node:module'
import type * as Yaml from 'yaml'
import { invalid } from './error.ts'

interface Field {
  key: string
  /** All that follows the colon, up to the next key. */
  source: string
}

const OPENING = /^\s*---[ \t]*\n/
const CLOSING = /^---[ \t]*$/m
const KEY = /^([ \t]*)["']?([A-Za-z_][\w-]*)["']?[ \t]*:(?!\/\/)/gm
const FIRST_KEY = /^(?:[ \t]*(?:#.*)?\n)*[ \t]*["']?[A-Za-z_][\w-]*["']?[ \t]*:/

export class FrontMatter {
  /** The text below the front matter, or all of it if there is none. */
  readonly body: string
  readonly #file: string
  readonly #fields: Field[] = []

  /** `text` has `\n` for every line end. `file` is named in errors. */
  constructor(text: string, file: string) {
    this.#file = file
    this.body = text.trim()
    if (!OPENING.test(text)) return
    const rest = text.replace(OPENING, '')
    const closing = CLOSING.exec(rest)
    if (!closing) {
      if (FIRST_KEY.test(rest)) throw invalid(file, 'the front matter has no closing --- line')
      return
    }
    const header = rest.slice(0, closing.index)
    this.#fields = fieldsIn(header)
    // Prose between two horizontal rules is not front matter.
    if (this.#fields.length === 0 && withoutComments(header) !== '') return
    this.body = rest.slice(closing.index + closing[0].length).trim()
  }

  /** The keys that are not among `known`, as they were written. */
  otherKeys(known: readonly string[]): string[] {
    const passed = new Set(known.map(plain))
    return this.#fields.map(({ key }) => key).filter((key) => !passed.has(plain(key)))
  }

  /** Undefined if the key is absent or empty. */
  text(key: string): string | undefined {
    const source = this.#source(key)
    return (source === undefined ? '' : textOf(source)) || undefined
  }

  flag(key: string): boolean | undefined {
    const text = this.text(key)
    if (text === undefined) return undefined
    if (/^(true|yes|on|1)$/i.test(text)) return true
    if (/^(false|no|off|0)$/i.test(text)) return false
    throw invalid(this.#file, `${key} must be true or false`)
  }

  /** A YAML list, or names separated by commas or spaces. Undefined only if the key is absent. */
  list(key: string): string[] | undefined {
    const source = this.#source(key)
    if (source === undefined) return undefined
    const value = /["'|>~]|null/.test(source) ? yamlOf(source) : undefined
    const items = value === null ? [] : [value].flat()
    const isText = items.every((item) => typeof item === 'string')
    return (isText ? items : source.split(/^[ \t]*- /m)).flatMap(namesIn)
  }

  /** The field as YAML, for those that hold a structure. Undefined if it is absent or not valid. */
  value(key: string): unknown {
    const source = this.#source(key)
    return source === undefined ? undefined : yamlOf(source)
  }

  #source(key: string): string | undefined {
    const [field, again] = this.#fields.filter((it) => plain(it.key) === plain(key))
    // Letting either one win could silently lift a restriction.
    if (again) throw invalid(this.#file, `the key "${again.key}" appears twice`)
    return field?.source
  }
}

/** `allowed-tools`, `allowedTools` and `allowed_tools` are one key. */
function plain(key: string): string {
  return key.toLowerCase().replace(/[-_]/g, '')
}

function fieldsIn(header: string): Field[] {
  // Descriptions hold sample dialogues, whose `user:` lines start in the first column.
  const masked = header.replace(/<example>(?:(?!<example>)[^])*?<\/example>/g, (example) =>
    '.'.repeat(example.length),
  )
  const lines = [...masked.matchAll(KEY)]
  const margin = lines[0]?.[1]?.length ?? 0
  const starts = lines.filter(([, indent = '']) => indent.length <= margin)
  return starts.map(({ 0: opening, 2: key = '', index }, at) => ({
    key,
    source: header.slice(index + opening.length, starts[at + 1]?.index),
  }))
}

function textOf(source: string): string {
  const value = /^\s*["'|>]/.test(source) ? yamlOf(source) : undefined
  if (typeof value === 'string') return value.trim()
  const text = withoutComments(source)
  return /^(~|null)$/.test(text) ? '' : text.replace(/^(["'])((?:(?!\1).)*)\1$/, '$2')
}

/** On one line. Unlike in YAML, the `#` of "issue #12" opens no comment. */
function withoutComments(source: string): string {
  return source
    .split('\n')
    .map((line) => line.replace(/^#.*|\s#(\s.*)?$/s, '').trim())
    .filter(Boolean)
    .join(' ')
}

/** What stands in brackets stays with its name, as `Bash` alone would mean far more. */
function namesIn(text: string): string[] {
  const names = ['']
  let depth = 0
  for (const line of text.split('\n')) {
    for (const character of `${line.trim()} `) {
      const between = names.at(-1) === ''
      if (character === '#' && between) break
      if (depth === 0 && /[\s,;"'[\]]/.test(character)) {
        if (!between) names.push('')
        continue
      }
      if (character === '(' && depth++ === 0 && between) names.pop()
      if (character === ')' && depth > 0) depth--
      names.push((names.pop() ?? '') + character)
    }
  }
  return names.filter(Boolean).map((name) => name.trimEnd())
}

const require = createRequire(import.meta.url)

function yamlOf(source: string): unknown {
  // Loaded at first use: most fields are plain text, and most commands read none.
  const { parse } = require('yaml') as typeof Yaml
  try {
    return (parse(`key: ${source}`, { logLevel: 'error' }) as { key: unknown }).key
  } catch {
    return undefined
  }
}
