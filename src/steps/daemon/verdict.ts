// Reads a tick's reply. Silence has to mean healthy, so whatever is not clearly an OK is an alert.

export type Verdict =
  | { kind: 'ok' }
  | { kind: 'alert'; text: string; isNew: boolean }
  | { kind: 'none'; text: string }

const THINKING = /<(think|thinking|thought|reasoning)>[^]*?(<\/\1>|$)/gi
const MARKUP = /<\/?[a-z][\w-]{0,20}>|```\w*|[*`#>_]/gi
/** Markup at either end of a text. Within an alert, the same characters may well be its words. */
const EDGES = /^(?:[\s*`:,–—]|[_.-]+(?=\s|$)|<\/?\w{1,20}>)+|(?:[\s*`]|<\/?\w{1,20}>){1,40}$/g
const ALERT =
  /HEARTBEAT[_ -]ALERT(?![A-Za-z])([ *`_:(–—-]{1,10}NEW(?![A-Za-z\d]|[_-][A-Za-z\d])\)?)?/
const OK = /HEARTBEAT[_ -]OK(?![A-Za-z])/

const anyOf = (words: string) => `(?:${words.trim().split(/\s+/).join('|').replaceAll('_', ' ')})`

const BAD = anyOf(`errors? issues? problems? fail\\w* warnings? alerts? incidents? critical outages?
  down unreachable unavailable unhealthy degraded crash\\w* timed_out full exceed\\w* expired? missing
  denied wrong unusual anomal\\w+ trouble`)
const GOOD =
  anyOf(`ok okay good fine well clear green healthy normal normally nominal operational up
  running passed resolved recovered fixed over back_to_normal as_expected in_order within_limits`)
const NEGATION = "(?:no|not|nothing|none|never|without|cannot|unable|\\w+n['’]t)"

/** "No errors or failures", "is not full", "0 failed", "errors: none", "the issue is resolved". */
const TROUBLE_DENIED = new RegExp(
  [
    `\\b(?:${NEGATION}|zero|0) (?:(?!and |but |because )\\w+ ){0,2}${BAD}(?:,? (?:or|and|nor) ${BAD})*\\b`,
    `\\b${BAD}: (?:none|0)\\b`,
    `\\b${BAD} (?:is|are|was|has|have)(?: now| been)* (?:resolved|cleared|fixed|over|gone)\\b`,
    `\\b(?:nothing|no) (?:new|to report|to do|changes?|actions?|needs attention)\\b`,
  ].join('|'),
  'gi',
)
const TROUBLE = new RegExp(
  `\\b(?:${BAD}|${NEGATION}|but|however|although|except)\\b|\\b(?:http|status|returned|answered) [45]\\d\\d\\b|\\b(?:disk|memory|cpu)\\b[^.\\n]{0,20}\\b(?:9\\d|100) ?%`,
  'i',
)
/** Words that report nothing, once every denial of trouble has been taken out. */
const HARMLESS = new RegExp(
  `\\b(?:${GOOD}|${anyOf(`a all and are at again been checks? checked detected everything found has have
    here is look looks needed now operating required seems services? systems? the there were was`)})\\b`,
  'gi',
)

export function verdictOf(reply: string): Verdict {
  const text = reply
    .replace(THINKING, '')
    .replace(/^[^]*<\/think>/, '')
    .replaceAll('\\_', '_')
    .trim()
  const alert = ALERT.exec(text)
  if (alert) {
    const [before, after] = around(text, alert).map((side) => side.replace(EDGES, ''))
    const isNew = Boolean(alert[1])
    return { kind: 'alert', text: after || before || 'No details were given.', isNew }
  }

  const ok = OK.exec(text)
  if (!ok) return { kind: 'none', text }
  // Before an OK a model is thinking aloud, which is harmless unless it names trouble. After one,
  // whatever is not plainly reassuring is a report of something.
  const [before = '', after = ''] = around(text, ok).map((side) =>
    side.replace(OK, '').replace(MARKUP, '').replace(TROUBLE_DENIED, ''),
  )
  const quiet = !TROUBLE.test(before) && !/[\p{L}\p{N}]/u.test(after.replace(HARMLESS, ''))
  return quiet ? { kind: 'ok' } : { kind: 'alert', text, isNew: false }
}

function around(text: string, match: RegExpExecArray): string[] {
  return [text.slice(0, match.index).trim(), text.slice(match.index + match[0].length).trim()]
}
