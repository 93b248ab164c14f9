// JSON values, and JSON as people type it. Objects are only ever built with `Object.fromEntries`
// or a spread, which make `__proto__` a key like any other.
import { printParseErrorCode, visit } from 'jsonc-parser'

export const MAX_DEPTH = 128

export type JsonObject = Record<string, unknown>
export type KeyPath = readonly (string | number)[]

export function isObject(value: unknown): value is JsonObject {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

/** Whether objects and arrays nest more than 128 deep. It never looks further down than that. */
export function tooDeep(value: unknown): boolean {
  return deeperThan(MAX_DEPTH, value)
}

function deeperThan(levels: number, value: unknown): boolean {
  if (typeof value !== 'object' || value === null) return false
  const children: unknown[] = Array.isArray(value) ? value : Object.values(value)
  return levels === 0 || children.some((child) => deeperThan(levels - 1, child))
}

/** The same text for equal values, in whatever order their keys were written. */
export function canonicalJson(value: unknown): string {
  return JSON.stringify(value, (_, member: unknown) =>
    isObject(member)
      ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1)))
      : member,
  )
}

/** `hooks.PreToolUse[0].matcher` */
export function keyName(path: KeyPath): string {
  return path
    .map((key, at) => (typeof key === 'number' ? `[${key}]` : at === 0 ? key : `.${key}`))
    .join('')
}

/** Every value in a document, parents first, with the keys that lead to it. */
export function* walk(value: unknown, path: KeyPath = []): Generator<[unknown, KeyPath]> {
  yield [value, path]
  const children = Array.isArray(value) ? value.entries() : isObject(value) && Object.entries(value)
  for (const [key, child] of children || []) yield* walk(child, [...path, key])
}

export interface Parsed {
  /** As much as could be made out, even after a mistake. An empty file is `{}`. */
  value: unknown
  /** The first mistake. Lines and columns count from 1. */
  mistake?: { line: number; column: number; problem: string }
}

/** Parses JSON with comments and trailing commas. */
export function parseJson(text: string): Parsed {
  const parsed: Parsed = { value: {} }
  const open: { members: Map<string | number, unknown>; key?: string }[] = []
  const abandon = new Error('too deep')

  function report(problem: string, line: number, column: number) {
    parsed.mistake ??= { line: line + 1, column: column + 1, problem }
  }
  function add(value: unknown) {
    const parent = open.at(-1)
    if (parent) parent.members.set(parent.key ?? parent.members.size, value)
    else parsed.value = value
  }
  function begin(_offset: number, _length: number, line: number, column: number) {
    if (open.push({ members: new Map() }) <= MAX_DEPTH) return
    report(`nested more than ${MAX_DEPTH} levels deep`, line, column)
    // The parser recurses, and an exception is the only way to stop it.
    throw abandon
  }

  try {
    visit(
      text,
      {
        onObjectBegin: begin,
        onArrayBegin: begin,
        onObjectEnd: () => add(Object.fromEntries(open.pop()?.members ?? [])),
        onArrayEnd: () => add([...(open.pop()?.members.values() ?? [])]),
        onLiteralValue: add,
        onObjectProperty(key, _offset, _length, line, column) {
          const parent = open.at(-1)
          if (!parent) return
          // Letting the last one win would silently drop, say, the first of two deny lists.
          if (parent.members.has(key)) report(`the key "${key}" appears twice`, line, column)
          parent.key = key
        },
        onError(code, _offset, _length, line, column) {
          report(SYNTAX[printParseErrorCode(code)] ?? 'this is not valid JSON', line, column)
        },
      },
      { allowTrailingComma: true, allowEmptyContent: true },
    )
  } catch (error) {
    if (error !== abandon) throw error
  }
  return parsed
}

/** None of these quotes the file: the text at a mistake may well be a key. */
const SYNTAX: Record<string, string> = {
  InvalidSymbol: 'unexpected text; keys and strings need straight double quotes, comments need //',
  InvalidNumberFormat: 'this is not a valid number',
  PropertyNameExpected: 'expected a key in double quotes',
  ValueExpected: 'expected a value',
  ColonExpected: 'expected a colon',
  CommaExpected: 'expected a comma before this',
  CloseBraceExpected: 'expected a closing }',
  CloseBracketExpected: 'expected a closing ]',
  EndOfFileExpected: 'unexpected text after the end of the JSON',
  UnexpectedEndOfComment: 'this comment is never closed',
  UnexpectedEndOfString: 'this string is not closed on its line',
  InvalidEscapeCharacter: 'unknown escape in this string; write a backslash as \\\\',
  InvalidCharacter: 'a string cannot hold a tab or other control character; write it as \\t',
}
