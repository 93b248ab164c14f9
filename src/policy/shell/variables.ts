// Bash runs code that is held in variables. Arithmetic evaluates the value of each name in it, and
// a value such as `a[$(cmd)]` runs `cmd`; so does any builtin that is handed that as a name. This
// tracks a line's variables far enough to tell `i=$((i+1))` from that.
import type { Assignment, Word as WordNode } from 'unbash'
import { couldBe, HOLE, isKnown, type Word, wordOf } from './words.ts'

/** The shell runs or evaluates what is assigned to these, or treats them as arrays. */
const LIVE =
  /^(BASH\w*|PS[0-4]|PROMPT_COMMAND|SHELLOPTS|S?RANDOM|SECONDS|OPTIND|HISTCMD|MAILCHECK|PIPESTATUS|DIRSTACK|GROUPS|FUNCNAME|COPROC|MAPFILE)$/
/** The shell fills these with text that the line can choose. */
const FILLED = /^(BASH\w*|_|REPLY|MAPFILE|OPTARG|(OLD)?PWD|DIRSTACK|FUNCNAME)$/
/** By convention, the names that programs read from their environment. */
const ENVIRONMENT = /^[^a-z]*$|_proxy$|^npm_/
/** `$name`, `${name}` or a count, where it does not join its neighbours into another name. */
const OPERAND =
  /(?<![\w}$?#])\$(?:([a-z_]\w*)|\{([a-z_]\w*)\}|[?#$]|\{#\w+(?:\[[@*]\])?\})(?![\w$])/gi

/** With nothing that the shell would split or expand. */
const PLAIN_ASSIGNMENT = /^\w+=[\p{L}\p{N}_./@%+:,=-]*$/u

/** How many values of one variable are kept. */
const REMEMBERED = 4

export class Variables {
  /** Assignments that may change what later commands do, as they were typed. */
  readonly environment: string[] = []
  readonly #doubts: string[] = []
  readonly #values = new Map<string, string[]>()
  /** Given plain text once, for certain, and touched by nothing since. */
  readonly #constants = new Set<string>()
  readonly #holdText = new Set<string>()
  readonly #evaluated = new Set<string>()
  readonly #arrays = new Set<string>()
  readonly #declaredWithText = new Set<string>()

  /** What a word probably is, going by the values that the line has assigned so far. */
  readingsOf(node: WordNode | Assignment): Word[] {
    return Array.from({ length: REMEMBERED }, (_, age) => {
      const word = wordOf(
        node,
        (name) => this.#values.get(name)?.[age] ?? this.#values.get(name)?.[0],
      )
      return { ...word, source: word.value }
    })
  }

  /** Whether the line leaves no doubt of a word's value. Ask once all of it has been seen. */
  isConstant(node: WordNode | Assignment): boolean {
    const lookup = (name: string) =>
      this.#constants.has(name) && !this.#evaluated.has(name) ? '' : undefined
    return isKnown(wordOf(node, lookup))
  }

  /** `name=value` before a command: it is matched as part of that command. */
  pass(word: Word): string {
    const [, name = '', index, value = ''] = /^(\w*)(\[.*?\])?\+?=?(.*)$/s.exec(word.value) ?? []
    if (LIVE.test(name) && !word.numeric) this.#doubts.push(`the shell evaluates ${name}`)
    if (index !== undefined || value === `(${HOLE})`) this.#arrays.add(name)
    if (!word.numeric) this.#holdText.add(name)
    this.#constants.delete(name)
    this.#values.set(name, [value, ...(this.#values.get(name) ?? [])].slice(0, REMEMBERED))
    return name
  }

  /** `name=value` that lasts. It is `certain` if the line's own shell cannot skip it. */
  assign(word: Word, certain = false): void {
    const name = this.pass(word)
    if (ENVIRONMENT.test(name) && !word.value.startsWith('_=')) this.environment.push(word.source)
    const isFirst = this.#values.get(name)?.length === 1 && !FILLED.test(name)
    if (certain && isFirst && PLAIN_ASSIGNMENT.test(word.value)) this.#constants.add(name)
  }

  /** A variable that is given text from elsewhere, as by `read`. */
  fill(name: string): void {
    if (!/^[a-z_]\w*$/i.test(name)) this.#doubts.push('the name of a variable is computed')
    else this.assign({ source: name, value: `${name}=${HOLE}`, spread: 'one', numeric: false })
  }

  /** Text that the shell evaluates as arithmetic. */
  evaluate(source: string): void {
    const text = source.replace(/^"([^"]*)"$/, '$1').replace(OPERAND, ' $1$2 ')
    if (/[^\w\s+\-*/%<>=!&|^~?:,;()[\]#@]/.test(text)) {
      this.#doubts.push(`${source.trim()} is evaluated as arithmetic, which can run commands`)
    }
    const assigns = /(?<![=!<>])=(?!=)|<<=|>>=|\+\+|--/.test(text)
    for (const name of text.match(/(?<![\w#])[a-z_]\w*/gi) ?? []) {
      this.#evaluated.add(name)
      if (text.includes('[')) this.#arrays.add(name)
      if (assigns && ENVIRONMENT.test(name)) this.environment.push(source.trim())
    }
  }

  /** Notes what a builtin that takes the names of variables does with them. */
  builtin(program: string, args: Word[]): void {
    switch (program) {
      case 'declare':
      case 'typeset':
      case 'local':
      case 'export':
      case 'readonly':
        return this.#declare(args)
      case 'read':
        return this.#read(
          args,
          /^-[ers]*[dinNptu]$/,
          args.some(({ value }) => /^-\w*a/.test(value)),
        )
      case 'mapfile':
      case 'readarray':
        return this.#read(args, /^-t?[dnOsu]$/, true)
      case 'unset':
        return this.#read(args, /(?!)/, false)
      case 'getopts':
        return args.slice(0, 2).forEach((word, at) => {
          if (at === 1 || word.spread !== 'one') this.fill(word.value)
        })
      case 'source':
      case '.':
        return this.#constants.clear()
      case 'let':
        return args.forEach((word) => this.evaluate(word.value))
      case 'printf':
        return this.#printf(args)
      case 'wait':
        // With -p it sets a variable, and a computed argument may be that option.
        for (const word of args) {
          if (/^-\w*p/.test(word.value)) this.fill(HOLE)
          else if (!isKnown(word) && !word.numeric) this.evaluate(word.source)
        }
        return
      case 'test':
      case '[':
        return this.#test(args)
    }
  }

  /** Order does not count: in a loop or a function, an assignment may come before any use. */
  doubts(): string[] {
    const evaluated = [...this.#evaluated].filter(
      (name) => this.#holdText.has(name) || FILLED.test(name),
    )
    const reparsed = [...this.#declaredWithText].filter((name) => this.#arrays.has(name))
    return [
      ...this.#doubts,
      ...[...evaluated, ...reparsed].map(
        (name) => `the text in ${name} is evaluated, which can run commands`,
      ),
    ]
  }

  #declare(args: Word[]): void {
    const flags = args.filter(({ value }) => /^[-+][a-z]*$/i.test(value))
    const letters = flags.map(({ value }) => value).join('')
    if (/[inI]/.test(letters)) this.#doubts.push('a variable is declared to evaluate its value')
    for (const word of args.filter((arg) => !flags.includes(arg))) {
      const [, name, value] = /^([a-z_]\w*)(?:\+?=(.*))?$/is.exec(word.value) ?? []
      if (name === undefined || word.spread !== 'one') {
        this.#doubts.push('the name of a variable is computed')
        continue
      }
      if (/a/i.test(letters)) this.#arrays.add(name)
      // Given to an array, quoted text in brackets is parsed and expanded once more.
      const isList = /^\w+\+?=\(/.test(word.source)
      if (!isList && (value?.startsWith('(') || value?.startsWith(HOLE)))
        this.#declaredWithText.add(name)
      this.assign(value === undefined ? { ...word, numeric: true } : word)
    }
  }

  #read(args: Word[], takesValue: RegExp, intoArrays: boolean): void {
    args.forEach((word, at) => {
      const isValue = word.spread === 'one' && takesValue.test(args[at - 1]?.value ?? '')
      // The value of one option may look like another, which would hide the name after it.
      if (isValue && !takesValue.test(word.value)) return
      if (
        !isValue &&
        (takesValue.test(word.value) || /^-[aefrstv-]+$|^-[nNtu]\d+$/.test(word.value))
      )
        return
      this.fill(word.value)
      if (intoArrays) this.#arrays.add(word.value)
    })
  }

  #printf([first, second, third]: Word[]): void {
    if (!first || !couldBe(first, `-v${HOLE}`) || (!second && first.spread === 'one')) return
    this.fill(first.value === '-v' && second ? second.value : HOLE)
    if (third && couldBe(third, `-v${HOLE}`)) this.fill(HOLE)
  }

  #test(args: Word[]): void {
    args.forEach((word, at) => {
      const next = args[at + 1]
      if (word.spread === 'any') this.evaluate(word.source)
      else if (!couldBe(word, '-v') || word.numeric) return
      else if (
        word.spread === 'fitting' ||
        (next && (!isKnown(next) || next.value.includes('[')))
      ) {
        this.#doubts.push('test may be given -v, which evaluates a subscript')
      }
    })
  }
}
