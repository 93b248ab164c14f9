// Decides a shell line: every command in it needs an allow, and one denied command denies it all.
import { WRITING_TOOLS } from '../../definitions/rules.ts'
import { allowed, byRule, type Decision, held, objection, unlisted } from '../decision.ts'
import type { FilePolicy } from '../files.ts'
import type { RuleLists } from '../rule-list.ts'
import { type Analysis, analyse, type Command, type FileUse } from './analyse.ts'
import { purposeOf } from './programs.ts'
import { exactRule, sourceOf } from './rules.ts'
import { HOLE } from './words.ts'

interface Setting {
  /** The names under which a bare rule covers the call. */
  tools: string[]
  rules: RuleLists
  files: FilePolicy
  workspace: string
}

export function decideLine(line: string, setting: Setting): Decision {
  const { tools, rules, files, workspace } = setting
  const analysis = analyse(line, workspace)
  // Whoever allows this very line has accepted all that cannot be foreseen in it. Whoever allows the
  // whole tool has accepted any command, but not a write to any file.
  const exact = rules.allow.shell.exactly(line)
  const blanket = exact ?? rules.allow.bare(tools)
  return (
    objection([
      ...restrictions(line, analysis, setting),
      ...analysis.files.flatMap((use) => fileObjections(use, files)),
      ...(blanket ? [] : omissions(line, analysis, rules)),
      ...(blanket && !exact ? computedWrites(line, analysis, setting) : []),
    ]) ??
    (blanket
      ? byRule('allow', blanket, 'this command')
      : allowed('Rules allow every command in the line'))
  )
}

function restrictions(line: string, analysis: Analysis, { tools, rules }: Setting): Decision[] {
  const decisions: Decision[] = []
  for (const verdict of ['deny', 'ask'] as const) {
    const { shell } = rules[verdict]
    const whole = rules[verdict].bare(tools) ?? shell.spanning(line)
    if (whole) decisions.push(byRule(verdict, whole, 'this command'))
    for (const command of analysis.commands) {
      const found = shell.restriction(command)
      if (found?.certain) decisions.push(byRule(verdict, found.rule, quote(command)))
      else if (found)
        decisions.push(
          held(`${quote(command)} may do what the ${verdict} rule ${found.rule.text} names`),
        )
    }
  }
  // Without a parse not even the redirects are known, so that asks whatever the rules are.
  if (analysis.failure !== undefined)
    decisions.push(held(`The line cannot be analysed: ${analysis.failure}`))
  const [doubt] = analysis.doubts
  if (doubt !== undefined && rules.deny.shell.size + rules.ask.shell.size > 0) {
    decisions.push(held(`The line cannot be checked against the deny and ask rules: ${doubt}`))
  }
  return decisions
}

/** What no allow rule covers. */
function omissions(
  line: string,
  { commands, files, changes, doubts }: Analysis,
  rules: RuleLists,
): Decision[] {
  const { shell } = rules.allow
  const reasons = [
    ...doubts.map((doubt) => `The line cannot be analysed: ${doubt}`),
    ...files.filter(isComputed).map(unforeseen),
    ...changes
      .filter(
        (change) =>
          !commands.some((command) => isPartOf(command, change)) && !shell.exactly(change),
      )
      .map((change) => `${shorten(change)} may change what other commands do`),
    ...(commands.length === 0 ? ['No rule allows this line'] : []),
  ]
  const unallowed = commands.filter(
    (command) => command.needs !== 'nothing' && !shell.allows(command),
  )
  const wholeLine = line.trim() === '' ? [] : [exactRule(line)]
  return [
    ...unallowed.map((command) =>
      unlisted(
        `No rule allows ${quote(command)}`,
        reasons.length > 0 ? wholeLine : [ruleFor(command)],
      ),
    ),
    ...reasons.map((reason) => unlisted(reason, wholeLine)),
  ]
}

/** A target that the line itself has fixed is judged by its value. Any other may be anywhere. */
function computedWrites(line: string, analysis: Analysis, { rules, files }: Setting): Decision[] {
  if (rules.allow.bare(WRITING_TOOLS)) return []
  return analysis.files
    .filter((use) => use.kind === 'write' && isComputed(use))
    .flatMap((use) =>
      !use.certain || use.likely.length === 0 || use.likely.some(hasHole)
        ? unlisted(unforeseen(use), [exactRule(line)])
        : use.likely.map((path) => files.decide('write', path)),
    )
}

function isComputed({ redirect, paths }: FileUse): boolean {
  return redirect && paths.some(hasHole)
}

function hasHole(path: string): boolean {
  return path.includes(HOLE)
}

function unforeseen({ word }: FileUse): string {
  return `Where ${shorten(word.source)} points is known only when the line runs`
}

/** `export NAME=value` is a command, and is allowed or not as one. */
function isPartOf({ words }: Command, change: string): boolean {
  return (
    /^(export|declare|local|readonly|typeset)$/.test(words[0]?.value ?? '') &&
    words.some(({ source }) => source === change)
  )
}

function fileObjections(use: FileUse, files: FilePolicy): (Decision | undefined)[] {
  const { kind, word, redirect, paths, likely } = use
  if (redirect && word.spread === 'fitting') {
    return [held(`The redirect to ${shorten(word.source)} may match any file`)]
  }
  // Of a path with holes, the known part can still be enough to refuse it.
  const known = [...new Set([...paths, ...likely])].map((path) =>
    redirect && paths.includes(path) && !hasHole(path)
      ? files.decide(kind, path)
      : files.suspect(kind, path.replaceAll(HOLE, '…')),
  )
  return isComputed(use) ? [...known, files.restrictsAny(kind, shorten(word.source))] : known
}

function ruleFor(command: Command): string {
  const { launcher, variables, words } = command
  if (launcher && launcher.command.needs !== 'nothing') return outermostRule(launcher.command)
  const purpose = variables.length === 0 ? purposeOf(words) : undefined
  return purpose === undefined ? outermostRule(command) : `bash(${purpose} *)`
}

function outermostRule(command: Command): string {
  return command.launcher ? outermostRule(command.launcher.command) : exactRule(sourceOf(command))
}

function quote(command: Command): string {
  return `\`${shorten(sourceOf(command))}\``
}

function shorten(text: string): string {
  return text.length > 120 ? `${text.slice(0, 119)}…` : text
}
