// Numbers, times and values, in words.
const SECOND = 1000
const MINUTE = 60 * SECOND
const HOUR = 60 * MINUTE
const DAY = 24 * HOUR

const compact = new Intl.NumberFormat('en', { notation: 'compact', maximumFractionDigits: 1 })
const grouped = new Intl.NumberFormat('en')
const dated = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' })
const timed = new Intl.DateTimeFormat(undefined, { timeStyle: 'medium', hourCycle: 'h23' })

export function duration(ms: number): string {
  if (ms < SECOND) return `${Math.max(0, Math.round(ms))} ms`
  if (ms < MINUTE) return `${(ms / SECOND).toFixed(1)} s`
  if (ms < HOUR) return `${Math.floor(ms / MINUTE)} min ${Math.floor((ms % MINUTE) / SECOND)} s`
  if (ms < DAY) return `${Math.floor(ms / HOUR)} h ${Math.floor((ms % HOUR) / MINUTE)} min`
  return `${Math.floor(ms / DAY)} d ${Math.floor((ms % DAY) / HOUR)} h`
}

/** From one time to another, or to now. */
export function elapsed(from: string, to: string | null): number {
  return (to ? Date.parse(to) : Date.now()) - Date.parse(from)
}

export function relative(at: string): string {
  const ms = elapsed(at, null)
  if (Math.abs(ms) < 5 * SECOND) return ms < 0 ? 'in a moment' : 'just now'
  const span = roughly(Math.abs(ms))
  return ms < 0 ? `in ${span}` : `${span} ago`
}

function roughly(ms: number): string {
  if (ms < MINUTE) return `${Math.floor(ms / SECOND)} s`
  if (ms < HOUR) return `${Math.floor(ms / MINUTE)} min`
  return ms < DAY ? `${Math.floor(ms / HOUR)} h` : counted(Math.floor(ms / DAY), 'day')
}

export const dateTime = (at: string) => dated.format(new Date(at))
export const clockTime = (at: string) => timed.format(new Date(at))
export const rounded = (count: number) => compact.format(count)
export const exact = (count: number) => grouped.format(count)
export const percent = (part: number, whole: number) => `${Math.round((100 * part) / whole || 0)}%`

export function counted(count: number, noun: string): string {
  return `${exact(count)} ${noun}${count === 1 ? '' : 's'}`
}

/** Without a currency: a cost is in whichever the model's price was given in. */
export function money(cost: number | null): string {
  if (cost === null) return '–'
  if (cost > 0 && cost < 0.0001) return '< 0.0001'
  return cost.toFixed(cost >= 1 || cost === 0 ? 2 : 4)
}

export function textOf(value: unknown): string {
  return typeof value === 'string' ? value : (JSON.stringify(value, null, 2) ?? '')
}

/** The start of a text, for a place where one line fits. */
export function headline(text: string): string {
  return text.trimStart().slice(0, 300).replace(/\s+/g, ' ')
}

/** A tick's input is its trigger's payload, which is often empty. */
export function titleOf({ mode, input }: { mode: string; input: string }): string {
  if (mode !== 'daemon') return headline(input)
  return /^(\{\}|null)?$/.test(input) ? 'Tick' : `Tick: ${headline(input)}`
}

/** A code of the API, such as `crash_loop`. */
export function spoken(code: string): string {
  return code.replaceAll('_', ' ')
}
