// All output goes through here. Text from models, tools and files is data, so whatever in it would
// command a terminal is shown rather than obeyed.
import { styleText } from 'node:util'
import { brand } from '../definitions/brand.ts'
import { singleQuoted } from '../definitions/quoting.ts'
import { codeOf } from './exit.ts'

type Style = Parameters<typeof styleText>[0]

/** Control characters but for tab and newline, and the marks that reorder text. */
const UNSAFE = /(?![\t\n])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu

export function safe(text: string): string {
  const escape = (character: string) =>
    `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`
  return text.replaceAll('\r\n', '\n').replace(UNSAFE, escape)
}

function paint(stream: NodeJS.WriteStream, text: string, style?: Style): string {
  return style && stream.isTTY && stream.hasColors() ? styleText(style, safe(text)) : safe(text)
}

/** What was asked for. */
export function print(text: string): void {
  process.stdout.write(`${safe(text)}\n`)
}

/** The escapes that `safe` writes are JSON's own, so the value is unchanged. */
export function printJson(value: unknown): void {
  print(JSON.stringify(value, null, 2))
}

/** Progress and advice, which stay out of a pipe. */
export function tell(text: string, style?: Style): void {
  process.stderr.write(`${paint(process.stderr, text, style)}\n`)
}

/** An error without a code is a bug, and its stack is what a report needs. */
export function complain(error: unknown): void {
  const text =
    error instanceof Error ? (codeOf(error) ? error.message : error.stack) : String(error)
  tell(`${brand.command}: ${text}`, 'red')
}

export function isInteractive(): boolean {
  return process.stdin.isTTY && process.stderr.isTTY
}

export type Cell = string | { text: string; style: Style | undefined }

/** The last column takes what is left of a terminal's width. */
export function printTable(header: string[], rows: Cell[][]): void {
  const { stdout } = process
  const titles = header.map((text): Cell => ({ text, style: 'dim' }))
  const lines = [...(titles.length > 0 ? [titles] : []), ...rows].map((row) =>
    row.map((cell) => {
      const { text, style } = typeof cell === 'string' ? { text: cell, style: undefined } : cell
      return { text: safe(text.slice(0, 2000)).replace(/\s+/g, ' '), style }
    }),
  )
  const widths: number[] = []
  for (const line of lines) {
    for (const [at, { text }] of line.entries()) widths[at] = Math.max(widths[at] ?? 0, text.length)
  }
  const used = widths.slice(0, -1).reduce((sum, width) => sum + width + 2, 0)
  const room = stdout.isTTY ? Math.max(24, stdout.columns - used) : 200
  for (const line of lines) {
    const cells = line.map(({ text, style }, at) => {
      const last = text.length > room ? `${text.slice(0, room - 1)}…` : text
      return paint(stdout, at < line.length - 1 ? text.padEnd(widths[at] ?? 0) : last, style)
    })
    stdout.write(`${cells.join('  ').trimEnd()}\n`)
  }
}

export function shellQuote(word: string): string {
  return /^[\w@%+=:,./-]+$/.test(word) ? word : singleQuoted(word)
}
