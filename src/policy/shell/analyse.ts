// Finds all that a shell line may run and every file that it redirects, without running any of it.
// The invariant: whatever bash itself would run is in `commands`, or else there is a doubt.
import type {
  Command as CommandNode,
  AndOr,
  ParsedScript,
  Redirect,
  SyntaxNode,
  Word as WordNode,
  Assignment,
} from 'unbash'
import { forEachChild, parse } from 'unbash'
import { isAmbiguous } from './ambiguity.ts'
import { noteEvaluations } from './evaluations.ts'
import { ANYWHERE, either, type Folders, movedBy, pathsOf } from './folders.ts'
import { launchesOf, needsExactRule } from './launchers.ts'
import { operandsOf } from './programs.ts'
import { effectOf, rewiresOutput } from './redirects.ts'
import { Variables } from './variables.ts'
import { HOLE, isKnown, programOf, type Word, wordOf } from './words.ts'

export interface Command {
  /** The assignments before its name. */
  variables: Word[]
  words: Word[]
  /** What allows it: nothing is needed, any rule that matches, or only a rule without a star. */
  needs: 'nothing' | 'rule' | 'exact rule'
  /** The command that runs this one, and how many of its words it takes to name this one. */
  launcher?: { command: Command; reach: number }
}

export interface FileUse {
  kind: 'read' | 'write'
  word: Word
  /** False for the operand of a program that is merely known to treat its operands so. */
  redirect: boolean
  /** Where it may point. Absolute, perhaps with holes. */
  paths: string[]
  /** The same with the values that the line gave its variables. */
  likely: string[]
  /** Those values cannot be any others. */
  certain: boolean
}

export interface Analysis {
  commands: Command[]
  files: FileUse[]
  /** Definitions and lasting assignments that may change what an allowed command does. */
  changes: string[]
  /** Why something else may run too. */
  doubts: string[]
  /** Why none of this can be relied on. */
  failure?: string
}

/** Of launchers and scripts within each other. */
const DEEPEST = 12
/** Some programs' arguments are each compared with all the others. A heredoc's text does not count. */
const MOST_WORDS = 5000

export function analyse(line: string, workspace: string): Analysis {
  return new Walk(workspace).analyse(line)
}

class Walk {
  readonly #found: Analysis = { commands: [], files: [], changes: [], doubts: [] }
  readonly #variables = new Variables()
  /** Where each word came from, to read it again with likely values for its variables. */
  readonly #nodes = new Map<Word, WordNode | Assignment>()
  /** The commands that the line's own shell comes to, whatever happens before them. */
  readonly #unconditional = new Set<SyntaxNode | undefined>()
  #folders: Folders
  #source = ''
  #launcher: Command['launcher']
  #depth = 0
  #reopensOutput = false
  #rewiresOutput = false

  constructor(workspace: string) {
    this.#folders = [workspace]
  }

  analyse(line: string): Analysis {
    const found = this.#found
    if (line.includes(HOLE)) found.failure = 'it holds a NUL character'
    try {
      this.#script(line)
    } catch (error) {
      if (!(error instanceof RangeError)) throw error
      found.failure =
        this.#nodes.size > MOST_WORDS ? 'it has too many words' : 'it is nested too deeply'
    }
    if (this.#reopensOutput && this.#rewiresOutput)
      found.failure ??= 'it writes through a descriptor that it moved'
    found.doubts.push(...this.#variables.doubts())
    found.changes.push(...this.#variables.environment)
    for (const use of found.files) {
      const node = this.#nodes.get(use.word)
      use.certain &&= found.doubts.length === 0 && !!node && this.#variables.isConstant(node)
    }
    return found
  }

  #script(text: string): void {
    // The parser takes more than linear time over expansions within each other.
    if (text.split(/[$<>]\(|\$\{/).length > MOST_WORDS) {
      this.#found.failure ??= 'it has too many expansions'
      return
    }
    const outer = this.#source
    this.#source = text
    const script = parse(text)
    for (const { command, background } of this.#launcher ? [] : script.commands) {
      const first = command.type === 'AndOr' ? command.commands[0] : command
      if (!background) this.#unconditional.add(first)
    }
    this.#visit(script)
    this.#source = outer
  }

  readonly #visit = (node: SyntaxNode): void => {
    noteEvaluations(node, this.#source, this.#variables)
    if (isAmbiguous(node))
      this.#found.doubts.push('bash may read its quotes or expansions another way')
    const children = (): void => forEachChild(node, this.#visit)
    switch (node.type) {
      case 'Script':
        return this.#parsed(node)
      case 'CommandExpansion':
      case 'ProcessSubstitution':
      case 'ArithmeticCommandExpansion':
        if (!node.script) this.#found.failure ??= 'it is nested too deeply'
        return node.text.startsWith('${') ? children() : this.#inSubshell(children)
      case 'Subshell':
        return this.#inSubshell(children)
      case 'Function':
        this.#found.changes.push(`${node.name.text}()`)
        return this.#repeated(children)
      case 'For':
      case 'ArithmeticFor':
      case 'Select':
      case 'While':
        return this.#repeated(children)
      case 'AndOr':
        return this.#chain(node)
      case 'Redirected':
        // The files are opened before the command can move the shell.
        node.redirects.forEach(this.#visit)
        return this.#visit(node.command)
      case 'Redirect':
        children()
        return this.#redirect(node)
      case 'Command':
        children()
        return this.#command(node)
      default:
        return children()
    }
  }

  #parsed(script: ParsedScript): void {
    const outer = this.#source
    this.#source = script.source ?? outer
    forEachChild(script, this.#visit)
    this.#source = outer
    this.#found.failure ??= script.errors?.[0]?.message
  }

  #inSubshell(walk: () => void): void {
    const before = this.#folders
    walk()
    this.#folders = before
  }

  /** Code that moves the shell and may run again starts from somewhere else each time. */
  #repeated(walk: () => void): void {
    const before = this.#folders
    const first = this.#found.files.length
    walk()
    if (this.#folders.every((folder) => before.includes(folder))) return
    for (const use of this.#found.files.slice(first)) {
      use.paths.push(...pathsOf(use.word, ANYWHERE))
      use.certain = false
    }
    this.#folders = either(this.#folders, ANYWHERE)
  }

  /** After `cd x &&` the shell is in x for certain; after `||`, or the chain's end, it may not be. */
  #chain({ commands, operators }: AndOr): void {
    let all = this.#folders
    commands.forEach((node, at) => {
      const orElse = operators[at - 1] === '||'
      const before = (this.#folders = orElse ? all : this.#folders)
      this.#visit(node)
      all = either(all, this.#folders)
      if (orElse) this.#folders = all
      else if (node.type === 'Command' && node.name?.text === 'cd') {
        this.#folders =
          movedBy(
            'cd',
            node.args.map((arg) => wordOf(arg)),
            before,
          ) ?? all
      }
    })
    this.#folders = all
  }

  #redirect(node: Redirect): void {
    const effect = effectOf(node)
    this.#rewiresOutput ||= rewiresOutput(node)
    this.#reopensOutput ||= effect.kind === 'reopen'
    if (effect.kind === 'doubt') this.#found.doubts.push(effect.reason)
    if (effect.kind !== 'file' || !node.target) return
    const word = this.#word(node.target)
    if (effect.reads) this.#use('read', word, true)
    if (effect.writes) this.#use('write', word, true)
  }

  #command(node: CommandNode): void {
    const { name, prefix, args } = node
    const variables = prefix.filter((item) => item.type === 'Assignment').map(this.#word)
    const certain = this.#unconditional.has(node)
    if (!name) return variables.forEach((variable) => this.#variables.assign(variable, certain))
    // `IFS= read` is how reading a line is spelled, and changes nothing else.
    const passed = variables.filter(
      ({ value }) => name.text !== 'read' || !value.startsWith('IFS='),
    )
    this.#run(passed, [name, ...args].map(this.#word), this.#launcher)
  }

  #run(variables: Word[], words: Word[], launcher: Command['launcher']): void {
    const [name, ...args] = words
    if (!name) return
    if (++this.#depth > DEEPEST) throw new RangeError('Too many launchers')
    const program = programOf(name.value)
    const needs = needsExactRule(program, args) ? 'exact rule' : 'rule'
    const command: Command = { variables, words, needs, launcher }
    this.#found.commands.push(command)
    if (program.includes(HOLE) || name.spread !== 'one')
      this.#found.doubts.push(`the command ${name.source} is computed`)

    for (const variable of variables) this.#variables.pass(variable)
    this.#variables.builtin(program, args)
    for (const { kind, word } of operandsOf(program, args)) this.#use(kind, word, false)
    this.#folders = either(this.#folders, movedBy(program, args, this.#folders) ?? [])

    for (const launch of launchesOf(program, args)) {
      if (launch.kind === 'doubt') this.#found.doubts.push(launch.reason)
      else if (launch.kind === 'script') this.#inline(launch.text, launch.shared, command)
      else {
        // `./timeout` is not the timeout that we know.
        if (launch.transparent && name.value === program) command.needs = 'nothing'
        const reach = variables.length + launch.at + 2
        this.#run([...variables, ...launch.variables], launch.words, { command, reach })
      }
    }
    this.#depth--
  }

  #inline(text: string, shared: boolean, command: Command): void {
    const outer = this.#launcher
    this.#launcher = { command, reach: Infinity }
    // A trap runs later, wherever the shell is by then.
    const before = this.#folders
    if (command.words[0]?.value === 'trap') this.#folders = either(before, ANYWHERE)
    const start = this.#folders
    this.#script(text)
    if (!shared || this.#folders.every((folder) => start.includes(folder))) this.#folders = before
    this.#launcher = outer
  }

  readonly #word = (node: WordNode | Assignment): Word => {
    const word = wordOf(node)
    if (this.#nodes.set(word, node).size > MOST_WORDS) throw new RangeError('Too many words')
    return word
  }

  #use(kind: FileUse['kind'], word: Word, redirect: boolean): void {
    const node = isKnown(word) ? undefined : this.#nodes.get(word)
    const likely = node
      ? this.#variables.readingsOf(node).flatMap((reading) => pathsOf(reading, this.#folders))
      : []
    const paths = pathsOf(word, this.#folders)
    // Another shell does not see this one's variables.
    this.#found.files.push({ kind, word, redirect, paths, likely, certain: !this.#launcher })
  }
}
