// Programs whose arguments are themselves a command or a script.
import { ANY_WORDS, couldBe, HOLE, isKnown, type Word } from './words.ts'

export type Launch =
  /**
   * `at` is the place of the command's name among the launcher's arguments. A `transparent` launcher
   * changes nothing that rules care about, so it needs no allow itself.
   */
  | { kind: 'command'; words: Word[]; variables: Word[]; at: number; transparent: boolean }
  /** A `shared` script runs in the calling shell. */
  | { kind: 'script'; text: string; shared: boolean }
  | { kind: 'doubt'; reason: string }

interface Syntax {
  /** Options that stand alone, or have their value attached. */
  flags?: RegExp
  /** Options whose value is the next argument. */
  valued?: RegExp
  /** Arguments between the options and the command. */
  operands?: number
  variables?: boolean
  transparent?: boolean
}

const WRAPPERS = new Map<string, Syntax>(
  Object.entries({
    builtin: { transparent: true },
    command: { transparent: true, flags: /^-p$/ },
    nice: { transparent: true, flags: /^(-n?-?\d+|--adjustment=.*)$/, valued: /^-n$/ },
    nohup: { transparent: true },
    stdbuf: { transparent: true, flags: /^-[ioe]\w+$/, valued: /^-[ioe]$/ },
    time: { transparent: true, flags: /^-[pvl]$/, valued: /^-f$/ },
    timeout: {
      transparent: true,
      flags: /^(-v|-[ks]\w+|--(foreground|preserve-status|verbose|(signal|kill-after)=\w+))$/,
      valued: /^(-[ks]|--signal|--kill-after)$/,
      operands: 1,
    },
    env: { flags: /^(-i?|-0|--ignore-environment|--unset=\w+)$/, valued: /^-u$/, variables: true },
    exec: { flags: /^-[cl]+$/ },
    setsid: { flags: /^-[cfw]+$/ },
    busybox: {},
    sudo: { flags: /^-[EHnkS]+$/, valued: /^-[ug]$/, variables: true },
    doas: { flags: /^-n$/, valued: /^-u$/ },
    xargs: {
      flags:
        /^(-[0rtx]+|-[0rtx]*[nPLsdI].+|--(null|no-run-if-empty|verbose|(max-\w+|delimiter)=.*))$/s,
      valued: /^-[0rtx]*[nPLsdIa]$/,
    },
  }),
)

/** They run their arguments by rules of their own, so only plain arguments can be judged. */
const RUNNERS = new Set(
  `at caffeinate chroot chrt faketime flock gdb ionice ltrace nsenter perf prlimit runuser screen
   script setarch setpriv sg strace su systemd-run taskset tmux unbuffer unshare valgrind watch
   xvfb-run`.split(/\s+/),
)

/** They change what a name runs, or run text that cannot be seen from here. */
const OPAQUE = new Set(
  `alias bind compgen complete csh enable fc fish ksh mksh parallel pwsh rbash tcsh zsh`.split(' '),
)

const FIND_RUNS = ['-exec', '-execdir', '-ok', '-okdir']
const FIND_WRITES = ['-delete', '-fprint', '-fprint0', '-fprintf', '-fls']
const FIND_TESTS =
  /^-(i?(name|path|regex|wholename)|newer|type|[acm](time|min)|size|user|m..depth)$/

/** Syntax that bash reads one way and a plain POSIX shell another. */
const BASH_ONLY = /\[\[|(?<!\$)\(\(|\$['[]|&>|\\\n/

export function launchesOf(program: string, args: Word[]): Launch[] {
  const syntax = WRAPPERS.get(program)
  if (syntax) return unwrap(program, syntax, args)
  const unseen = [doubt(`what ${program} runs cannot be seen`)]
  const has = (pattern: RegExp): boolean => args.some(({ value }) => pattern.test(value))
  switch (program) {
    case 'bash':
    case 'sh':
    case 'dash':
    case 'ash':
      return shell(program, args)
    case 'source':
    case '.':
      return isScriptFile(args[args[0]?.value === '--' ? 1 : 0]) ? [] : unseen
    case 'eval':
      return script(program, args[0]?.value === '--' ? args.slice(1) : args, true)
    case 'trap':
      return script(program, args.filter(({ value }) => !/^-[-lp]?$/.test(value)).slice(0, 1), true)
    case 'find':
      return find(args)
    case 'git':
      return has(/^(--config-env=)?alias\./i) ? unseen : []
    case 'set':
      return has(/^-\w*[Hk]|^(histexpand|keyword)$/) ? unseen : []
    case 'hash':
    case 'jobs':
      return has(/^-\w*[px]/) || !args.every(isKnown) ? unseen : []
    default: {
      const isPlain = (): boolean => args.every(isKnown) && !has(/[$`{*?[]/)
      return OPAQUE.has(program) || (RUNNERS.has(program) && !isPlain()) ? unseen : []
    }
  }
}

/** Whether a command does more than its name suggests, so that no rule with a star may allow it. */
export function needsExactRule(program: string, args: Word[]): boolean {
  const actions = [...FIND_RUNS, ...FIND_WRITES]
  return program === 'find' && args.some((_, at) => couldBeAction(args, at, actions))
}

function unwrap(program: string, syntax: Syntax, args: Word[]): Launch[] {
  if (program === 'command' && /^-[vV]$/.test(args[0]?.value ?? '')) return []
  let at = 0
  for (let word = args[0]; word?.value.startsWith('-'); word = args[at]) {
    at += syntax.valued?.test(word.value) ? 2 : 1
    if (word.value === '--') break
    if (!syntax.valued?.test(word.value) && !(isKnown(word) && syntax.flags?.test(word.value))) {
      return [doubt(`${program} is given ${word.source}`)]
    }
  }
  const options = args.slice(0, at)
  const operands = args.slice(at, (at += syntax.operands ?? 0))
  const first = at
  while (syntax.variables && /^\w+=/.test(args[at]?.value ?? '')) at++
  const shifts = args.slice(0, at).some(({ spread }) => spread !== 'one')
  if (shifts || !operands.every(isKnown) || (syntax.variables && args[at]?.value.includes('='))) {
    return [doubt(`what ${program} runs is computed`)]
  }
  if (at >= args.length) return []

  const words = program === 'xargs' ? withInput(args.slice(at), options) : args.slice(at)
  const transparent = syntax.transparent ?? (program === 'env' && options.length === 0)
  return [{ kind: 'command', words, variables: args.slice(first, at), at, transparent }]
}

/** `xargs` adds its input to the command, or with `-I` puts it in place of a marker. */
function withInput(words: Word[], options: Word[]): Word[] {
  if (!options.every(isKnown) && options.some(({ value }) => value.includes('I')))
    return [ANY_WORDS]
  const markers = options.flatMap(({ value }, at) => {
    const attached = /^-[0rtx]*I(.*)$/s.exec(value)?.[1]
    return attached === undefined ? [] : [attached || (options[at + 1]?.value ?? '')]
  })
  return [...markers.reduce(withHoles, words), ANY_WORDS]
}

function withHoles(words: Word[], marker: string): Word[] {
  return words.map((word) =>
    word.value.includes(marker)
      ? { ...word, value: word.value.replaceAll(marker, HOLE), numeric: false }
      : word,
  )
}

function shell(program: string, args: Word[]): Launch[] {
  if (args.length === 1 && args[0]?.value === '--version') return []
  let at = 0
  let inline = false
  for (let word = args[0]; word && /^[-+]/.test(word.value); word = args[++at]) {
    const option = /^-[celnuvx]*o$/.test(word.value) ? args[++at]?.value : word.value
    if (!/^(-[celnuvx]+|--(login|noprofile|norc)|pipefail|errexit|nounset)$/.test(option ?? '')) {
      return [doubt(`${program} is given ${word.source}`)]
    }
    inline ||= /^-\w*c/.test(word.value)
  }
  const operand = args[at]
  if (!inline || !operand) {
    return isScriptFile(operand) ? [] : [doubt(`what ${program} runs cannot be seen`)]
  }
  const differs = program !== 'bash' && BASH_ONLY.test(operand.value)
  return [
    ...script(program, [operand], false),
    ...(differs ? [doubt(`${program} may read its script differently from bash`)] : []),
  ]
}

/** A file on disk is workspace code, which rules do not look into. A pipe is part of the line. */
function isScriptFile(word: Word | undefined): boolean {
  if (
    word?.spread !== 'one' ||
    /(^|\/)(dev|proc|fd)\/|(^|\/)(std(in|out|err)|\d+)$/.test(word.value)
  )
    return false
  return isKnown(word) || word.value.slice(word.value.lastIndexOf(HOLE)).includes('/')
}

function script(program: string, words: Word[], shared: boolean): Launch[] {
  if (!words.every(isKnown)) return [doubt(`what ${program} runs is computed`)]
  return [{ kind: 'script', text: words.map(({ value }) => value).join(' '), shared }]
}

function find(args: Word[]): Launch[] {
  const launches: Launch[] = []
  for (let at = 0; at < args.length; at++) {
    if (!couldBeAction(args, at, FIND_RUNS)) continue
    const action = args[at]
    const rest = args.slice(at + 1)
    const end = rest.findIndex(
      ({ value }, i) => value === ';' || (value === '+' && rest[i - 1]?.value === '{}'),
    )
    if (action && isKnown(action)) {
      const given = rest.slice(0, end < 0 ? undefined : end)
      const words = withHoles(given, '{}')
      if (rest[end]?.value === '+') words.push(ANY_WORDS)
      launches.push({ kind: 'command', words, variables: [], at: at + 1, transparent: false })
      if (action.value.endsWith('dir')) launches.push(doubt('find runs a command in other folders'))
      if (given.every(isKnown)) at += given.length
    } else if (action?.spread !== 'one' || end >= 0) {
      launches.push(doubt('find may be told to run a command'))
    }
  }
  return launches
}

function couldBeAction(args: Word[], at: number, actions: string[]): boolean {
  const word = args[at]
  if (!word || !actions.some((action) => couldBe(word, action))) return false
  const isValue = word.spread === 'one' && FIND_TESTS.test(args[at - 1]?.value ?? '')
  return isKnown(word) || !isValue
}

function doubt(reason: string): Launch {
  return { kind: 'doubt', reason }
}
