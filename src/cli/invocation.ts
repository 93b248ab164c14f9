import { parseArgs } from 'node:util'
import { brand } from '../definitions/brand.ts'
import { messageOf } from '../definitions/error.ts'
import { findProject, type Project } from '../definitions/project.ts'
import { commonOptions, type Option } from './catalogue/options.ts'
import { wrongCall } from './exit.ts'
import { shellQuote } from './terminal.ts'

/** What a command takes. */
export interface Signature {
  /** `<required> [optional] [the rest…]` */
  takes?: string
  options?: Record<string, Option>
}

/** One call of a command, with its arguments checked against what the command takes. */
export class Invocation {
  readonly words: string[]
  readonly #values: Record<string, unknown>
  readonly #usage: string

  constructor(name: string, { takes = '', options }: Signature, args: string[]) {
    this.#usage = `Usage: ${[brand.command, name, takes].join(' ').trim()}. See --help.`
    try {
      const parsed = parseArgs({
        // An option's name has no space in it. A NUL, which no argument can hold, hides such a dash.
        args: args.map((arg) => (/^-[^=]*\s/.test(arg) ? `\0${arg}` : arg)),
        options: { ...commonOptions, ...options },
        allowPositionals: true,
      })
      const shown = (value: unknown) =>
        typeof value === 'string' ? value.replace('\0', '') : value
      this.words = parsed.positionals.map((word) => word.replace('\0', ''))
      this.#values = Object.fromEntries(
        Object.entries(parsed.values).map(([key, value]) => [
          key,
          Array.isArray(value) ? value.map(shown) : shown(value),
        ]),
      )
    } catch (error) {
      throw wrongCall(`${messageOf(error)}\n${this.#usage}`)
    }
    const expected: string[] = takes.match(/[<[].*?[>\]]/g) ?? []
    const missing = expected[this.words.length]
    if (missing?.startsWith('<')) throw wrongCall(`${missing} is missing. ${this.#usage}`)
    if (this.words.length > expected.length && !takes.includes('…')) {
      throw wrongCall(`"${this.words[expected.length]}" is one argument too many. ${this.#usage}`)
    }
  }

  get project(): Project {
    return findProject({ cwd: process.cwd(), env: process.env, project: this.text('project') })
  }

  word(index: number): string {
    return this.words[index] ?? ''
  }

  /** The words from `index` on, as one text. */
  rest(index: number): string {
    return this.words.slice(index).join(' ')
  }

  flag(name: string): boolean {
    return this.#values[name] === true
  }

  text(name: string): string | undefined {
    return this.#values[name] as string | undefined
  }

  required(name: string): string {
    const text = this.text(name)
    if (text) return text
    throw wrongCall(`--${name} is missing. ${this.#usage}`)
  }

  list(name: string): string[] | undefined {
    return this.#values[name] as string[] | undefined
  }

  number(name: string): number | undefined {
    const text = this.text(name)
    if (text === undefined) return undefined
    if (text.trim() !== '' && Number.isFinite(Number(text))) return Number(text)
    throw wrongCall(`--${name} takes a number, not "${text}".`)
  }

  port(): number | undefined {
    const port = this.number('port')
    if (port === undefined || (Number.isInteger(port) && port >= 0 && port <= 65_535)) return port
    throw wrongCall('--port takes a number from 0 to 65535.')
  }

  /** A command for the user to type next, for the same project. */
  suggest(...words: string[]): string {
    const project = this.text('project')
    const where = project === undefined ? [] : ['--project', project]
    return [brand.command, ...[...words, ...where].map(shellQuote)].join(' ')
  }
}
