// Matches commands against `bash(…)` rules. To allow, a rule must match a command as it is written,
// whatever its holes turn out to be. To restrict, it is enough that it could match.
import type { Rule } from '../../definitions/rules.ts'
import type { Command } from './analyse.ts'
import { mentionsOf, withoutGlobalOption } from './programs.ts'
import { couldBe, fits, HOLE, isKnown, programOf, type Word } from './words.ts'

type ShellRule = Extract<Rule, { kind: 'shell' }>

/** Between words, where a space would let the one word "git log" pass for two. */
const GAP = '\u0001'

interface Pattern {
  rule: ShellRule
  /** Unquoted, with a `HOLE` for each star. */
  words: string[]
  /** What the text of a matching command is made of; several, since a last star may be no word. */
  shapes: string[][]
  /** How many words come before the first star. Infinite if there is none. */
  reach: number
  /** The program that it names, unless a star or a variable comes first. */
  program: string | undefined
}

export interface Restriction {
  rule: Rule
  /** False if the command is only a possible way to run what the rule names. */
  certain: boolean
}

export class ShellRules {
  readonly size: number
  readonly #patterns: Pattern[]
  readonly #byProgram = new Map<string | undefined, Pattern[]>()
  /** Rules without a star, by their text. */
  readonly #exact = new Map<string, Rule>()

  constructor(rules: ShellRule[]) {
    this.size = rules.length
    this.#patterns = rules.map(compile)
    for (const pattern of this.#patterns) {
      this.#byProgram.getOrInsert(pattern.program, []).push(pattern)
      if (pattern.reach === Infinity)
        this.#exact.set(pattern.rule.pattern.replaceAll('\\*', '*'), pattern.rule)
    }
  }

  /** The rule that spells out this very text. */
  exactly(text: string): Rule | undefined {
    return this.#exact.get(text.trim())
  }

  /** A rule such as `bash(curl * | sh)`, which speaks of more than one command and matches the line. */
  spanning(line: string): Rule | undefined {
    const spans = ({ rule }: Pattern): boolean =>
      /[|;&<>]/.test(rule.pattern) &&
      fits(`*${rule.pattern}*`.replace(/\s+/g, '').split('*'), line.replace(/\s+/g, ''))
    return this.#patterns.find(spans)?.rule
  }

  /** A rule for a launcher allows what it launches only if it reaches as far as that command's name. */
  allows(command: Command, reach = 0): boolean {
    const { variables, words, needs, launcher } = command
    const least = needs === 'exact rule' ? Infinity : reach
    const text = textOf([...variables, ...words])
    return (
      this.exactly(sourceOf(command)) !== undefined ||
      this.#candidates(words).some(
        (pattern) =>
          pattern.reach >= least &&
          matches(pattern, text) &&
          (variables.length === 0 || /^\w+=/.test(pattern.rule.pattern)),
      ) ||
      (launcher !== undefined &&
        this.allows(launcher.command, launcher.reach + Math.max(0, least - 1)))
    )
  }

  restriction(command: Command): Restriction | undefined {
    const { variables, words } = command
    const [name, ...args] = words
    if (!name || this.size === 0) return undefined
    const candidates = this.#candidates(words)
    const texts = [
      [...variables, ...words],
      words,
      [{ ...name, value: programOf(name.value) }, ...args],
    ].map(textOf)
    const certain =
      this.exactly(sourceOf(command)) ??
      candidates.find((pattern) => texts.some((text) => matches(pattern, text)))?.rule
    if (certain) return { rule: certain, certain: true }

    const possible =
      candidates.find((pattern) => couldMatch(pattern, words)) ??
      this.#mentioned(mentionsOf(variables, words))
    return possible && { rule: possible.rule, certain: false }
  }

  #candidates([name]: Word[]): Pattern[] {
    const named = this.#byProgram.get(programOf(name?.value ?? '')) ?? []
    return [...named, ...(this.#byProgram.get(undefined) ?? [])]
  }

  #mentioned(words: Word[]): Pattern | undefined {
    for (const [at, { value }] of words.entries()) {
      const patterns = this.#byProgram.get(value.replace(/^.*bin\//, '')) ?? []
      const found = patterns.find((pattern) =>
        couldMatch({ ...pattern, words: [...pattern.words, HOLE] }, words.slice(at, at + 64)),
      )
      if (found) return found
    }
    return undefined
  }
}

export function sourceOf({ variables, words }: Command): string {
  return [...variables, ...words].map(({ source }) => source).join(' ')
}

/** The rule that allows this text and no other. */
export function exactRule(text: string): string {
  return `bash(${text.trim().replaceAll('*', '\\*')})`
}

function compile(rule: ShellRule): Pattern {
  const starred = rule.pattern.replace(/\\?\*/g, (star) => (star === '*' ? HOLE : '*'))
  const words = (starred.match(/(?:'[^']*'|"[^"]*"|\\.|\S)+/gs) ?? []).map((word) =>
    word.replace(/'([^']*)'|"([^"]*)"|\\(.)/gs, '$1$2$3'),
  )
  const spellings = words.at(-1) === HOLE ? [words, words.slice(0, -1)] : [words]
  const wild = words.findIndex((word) => word.includes(HOLE))
  return {
    rule,
    words,
    shapes: spellings.map((spelling) => spelling.join(GAP).split(HOLE)),
    reach: wild < 0 ? Infinity : wild,
    program: wild === 0 || /^\w+=/.test(starred) ? undefined : programOf(words[0] ?? ''),
  }
}

function textOf(words: Word[]): string {
  return words.map(({ value }) => value.replaceAll(GAP, HOLE)).join(GAP)
}

/** Holes in the text can only fall to a star, since no piece of a pattern holds one. */
function matches({ shapes }: Pattern, text: string): boolean {
  return shapes.some((pieces) => fits(pieces, text))
}

/**
 * Whether a command could do what a pattern names, read as programs read their arguments: options
 * come in any order and grouping, and others may stand between the operands, each with a value.
 */
function couldMatch(pattern: Pattern, [name, ...args]: Word[]): boolean {
  const [head = '', ...rest] = pattern.words.filter((word, at) => at > 0 || !/^\w+=/.test(word))
  if (!name) return false
  if (head.startsWith(HOLE))
    return ![name, ...args].every(isKnown) && couldFit([head, ...rest], [name, ...args])
  if (!couldBe({ ...name, value: programOf(name.value) }, programOf(head))) return false

  const options = rest.filter((word) => /^-./.test(word))
  const operands = rest.filter((word) => !options.includes(word))
  if ([head, ...options].some((word) => word.endsWith(HOLE))) operands.push(HOLE)
  const given = options.length === 0 ? withoutGlobalOption(programOf(head), args) : args
  return options.every((option) => couldHave(args, option)) && couldFit(operands, given)
}

function couldHave(args: Word[], option: string): boolean {
  if (args.some((word) => couldBe(word, option) || word.value.startsWith(`${option}=`))) return true
  const groups = args
    .filter((word) => /^-[^-]/.test(word.value))
    .map(({ value }) => value)
    .join('')
  const letters = /^-([a-z]+)$/i.exec(option.replace(HOLE, ''))?.[1]?.split('')
  return letters?.every((letter) => groups.includes(letter) || groups.includes(HOLE)) ?? false
}

/** Runs through the arguments once, keeping every count of operands that may have been seen. */
function couldFit(operands: string[], args: Word[]): boolean {
  const wanted = operands.flatMap((word) =>
    word === HOLE
      ? [word]
      : [...(word.startsWith(HOLE) ? [HOLE] : []), word, ...(word.endsWith(HOLE) ? [HOLE] : [])],
  )
  // Iterating a set also visits what is added meanwhile, so a run of stars is skipped whole.
  const pastStars = (counts: Set<number>): Set<number> => {
    for (const count of counts) if (wanted[count] === HOLE) counts.add(count + 1)
    return counts
  }
  let counts = pastStars(new Set([0]))
  let afterOption = false
  for (const word of args) {
    const mayBeOption = couldBe(word, `-${HOLE}`) || word.value.startsWith('+')
    const next = new Set<number>()
    for (const count of counts) {
      const operand = wanted[count]
      if (operand === HOLE || mayBeOption || afterOption || word.spread !== 'one') next.add(count)
      if (operand === undefined || !couldBe(word, operand)) continue
      next.add(count + 1)
      if (word.spread !== 'one') counts.add(count + 1)
    }
    if (next.size === 0) return false
    counts = pastStars(next)
    afterOption = mayBeOption && !word.value.includes('=')
  }
  return counts.has(wanted.length)
}
