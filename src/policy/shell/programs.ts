// What is known of common programs. It only ever adds or spares a question: no list could be whole,
// and a program that is in none is judged by the rules alone.
import { HOLE, isKnown, plainWord, programOf, type Word } from './words.ts'

const names = (list: string): ReadonlySet<string> => new Set(list.split(/\s+/))

/** They show the files that they are given. */
const READERS =
  names(`. awk base64 cat cmp cp cut diff egrep fgrep grep head hexdump jq less ln more
  nl od paste rg sed sort source strings tac tail uniq xxd`)
/** They change every file that they are given. */
const WRITERS = names('chmod chown ln mv rm rmdir shred tee touch truncate unlink')
/** They change the last one. */
const COPIERS = names('cp install rsync')

/** Their first operand is a pattern or a script. */
const SCRIPTED = /^([ef]?grep|rg|sed|awk|jq)$/

/** They never run their arguments, so a command that these mention is only text. */
const INERT =
  names(`: [ basename cat cd chmod command cp cut diff dirname du echo egrep false fgrep file
  find grep head jq ls man mkdir mv printf pwd read realpath rg rm rmdir stat tail tee test touch tr
  true type uniq wc whereis which`)

/** Their first argument chooses what they do. */
const SUITES = names('bun cargo docker gh git go kubectl make npm pip pnpm podman uv yarn')

const PROSE_OPTION = /^(-a?m|--(message|title|body|grep))$/

/** The words that a command is known to take for files. */
export function operandsOf(
  program: string,
  args: Word[],
): { kind: 'read' | 'write'; word: Word }[] {
  const has = (option: RegExp): boolean => args.some(({ value }) => option.test(value))
  const operands = args
    .filter(({ value }) => !/^-|^\/dev\/(null|std\w+|fd\/\d+)$/.test(value))
    .slice(SCRIPTED.test(program) ? 1 : 0)
  const read = READERS.has(program) ? operands : []
  let written: Word[] = []
  if (WRITERS.has(program) || (program === 'sed' && has(/^-(\w*i|-in-place)/))) written = operands
  if (COPIERS.has(program)) written = has(/^-(\w*t$|-target)/) ? operands : operands.slice(-1)
  return [
    ...read.map((word) => ({ kind: 'read' as const, word })),
    ...written.map((word) => ({ kind: 'write' as const, word })),
  ]
}

/**
 * A command's variables and arguments, cut up as a shell might cut them. Any program may be one that
 * runs its arguments, as `ssh`, `npx` and `git rebase --exec` do, so a denied command is sought here too.
 */
export function mentionsOf(variables: Word[], [name, ...args]: Word[]): Word[] {
  const program = programOf(name?.value ?? '')
  const isText = (at: number): boolean =>
    INERT.has(program) ||
    (SUITES.has(program) &&
      ((at === 0 && /^\w+$/.test(args[0]?.value ?? '')) ||
        PROSE_OPTION.test(args[at - 1]?.value ?? '')))
  // Git keeps each of its commands as a program too.
  const dashed = program.startsWith('git-') ? ['git', program.slice(4)].map(plainWord) : []
  return [...variables, ...dashed, ...args.filter((_, at) => !isText(at))].flatMap((word) =>
    word.value
      .replace(/['"\\]/g, '')
      .split(/[\s;&|()`=,![\]]+/)
      .filter(Boolean)
      .map((value) => ({ ...word, value: value.replace(/\$\{?\w+\}?/g, HOLE) })),
  )
}

/** The words that say what a command does, such as `git status` or `npm run lint`, if some do. */
export function purposeOf(words: Word[]): string | undefined {
  const length = words[1]?.value === 'run' ? 3 : 2
  const head = words.slice(0, length)
  const isNamed =
    head.length === length && head.every((word) => isKnown(word) && /^\w[\w:-]*$/.test(word.value))
  const runsAnything = /^(exec|x|dlx|config)$/.test(words[1]?.value ?? '')
  return isNamed && SUITES.has(head[0]?.value ?? '') && !runsAnything
    ? head.map(({ value }) => value).join(' ')
    : undefined
}

/** Drops a first option that is known not to be the command, as in `git -C "$repo" status`. */
export function withoutGlobalOption(program: string, args: Word[]): Word[] {
  const [option, value] = args
  if (program !== 'git' || !option) return args
  if (option.value === '--no-pager') return args.slice(1)
  const takesValue = /^(-[Cc]|--git-dir|--work-tree)$/.test(option.value)
  return takesValue && value?.spread === 'one' ? args.slice(2) : args
}
