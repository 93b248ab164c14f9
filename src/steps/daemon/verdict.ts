// Reads a tick's reply. Silence has to mean healthy, so whatever is not clearly an OK is an alert.

export type Verdict =
  | { kind: 'ok' }
  | { kind: 'alert'; text: string; isNew: boolean }
  | { kind: 'none'; text: string }

const THINKING = /<(think|thinking|thought|reasoning)>[^]*?(<\/\1>|$)/gi
const MARKUP = /<\/?[a-z][\w-]{0,20}>|```\w*|[*`#>_]/gi
/** Markup at either end of a text. Within an alert, the same characters may well be its words. */
const EDGES = /^(?:[\s*`_:.,–—-]|<\/?\w{1,20}>)+|(?:[\s*`]|<\/?\w{1,20}>){1,40}$/g
const ALERT = /HEARTBEAT[_ -]ALERT(?![A-Za-z])([\s*`_:(–—-]{1,10}NEW(?![A-Za-z])\)?)?/
const OK = /HEARTBEAT[_ -]OK(?![A-Za-z])/

/** All that may follow an OK without its being a report of something. */
const REASSURING = new Set(
  `a all and are as check checked checks clear everything expected fine found good green healthy here
  is issue issues look looks no nominal normal normally nothing ok okay operating operational pass
  passed problem problems report running service services system systems the to up well`.split(
    /\s+/,
  ),
)
/** Before an OK, a model is thinking aloud. That is harmless unless it names trouble. */
const TROUBLE =
  /\b(but|however|although|except|warning|critical|alert|errors?|fail\w*|down|outage|unreachable|unavailable|unhealthy|degraded|crash\w*|timed out|full|exceed\w*|expired?|unable|cannot|could ?n[o']t|can't|denied|not (?:ok|running|responding|healthy))\b|\b(?:9\d|100) ?% (?:used|usage)|\b(?:disk|memory|cpu)\b[^.\n]{0,20}\b(?:9\d|100) ?%/i
/** "No errors or failures", "0 failed", "errors: none". */
const DENIED_TROUBLE =
  /\b(?:no|not|nothing|none|without|zero|0)\b(?! (?:ok|running|responding|healthy))(?:(?!\bbut\b)[^.;,\n]){0,60}|\b\w+: (?:none|0)\b/gi

export function verdictOf(reply: string): Verdict {
  const text = reply
    .replace(THINKING, '')
    .replace(/^[^]*<\/think>/, '')
    .replaceAll('\\_', '_')
    .trim()
  const alert = ALERT.exec(text)
  if (alert) {
    const [before, after] = around(text, alert).map((side) => side.replace(EDGES, ''))
    return {
      kind: 'alert',
      text: after || before || 'No details were given.',
      isNew: Boolean(alert[1]),
    }
  }

  const ok = OK.exec(text)
  if (!ok) return { kind: 'none', text }
  const [before, after] = around(text, ok)
  const words =
    after
      .replace(OK, '')
      .replace(MARKUP, '')
      .toLowerCase()
      .match(/[\p{L}\p{N}]+/gu) ?? []
  const quiet =
    words.every((word) => REASSURING.has(word)) &&
    !TROUBLE.test(before.replace(MARKUP, '').replace(DENIED_TROUBLE, ''))
  return quiet ? { kind: 'ok' } : { kind: 'alert', text, isNew: false }
}

function around(text: string, match: RegExpExecArray): [before: string, after: string] {
  return [text.slice(0, match.index).trim(), text.slice(match.index + match[0].length).trim()]
}
