// What the daemon mode has beyond the settings of every mode, and the time slots of its schedule.
import { Cron } from 'croner'
import { type Static, Type } from 'typebox'
import { budget } from './budget.ts'
import { messageOf } from './error.ts'
import { closed, seconds } from './schema.ts'

const text = (description: string) => Type.Optional(Type.String({ description, minLength: 1 }))

const Event = Type.Enum(['task.completed', 'task.failed', 'task.needs_person', 'agent.error'])

const Trigger = closed({
  event: Event,
  agent: text('Only for runs of this agent.'),
  tag: text('Only for runs with this tag.'),
})
export type Trigger = Static<typeof Trigger>

const Route = closed({
  type: Type.Enum(['log', 'webhook', 'agent', 'ably']),
  url: text('Where a webhook is posted. Variables are expanded.'),
  headers: Type.Optional(
    Type.Record(Type.String(), Type.String(), { description: "A webhook's headers." }),
  ),
  agent: text('The agent that is given each alert as a task.'),
})
export type Route = Static<typeof Route>

export const daemonKeys = {
  cron: text('When it ticks: five fields, or six with seconds first.'),
  timezone: text("The schedule's IANA time zone. The machine's unless set."),
  triggers: Type.Array(Type.Unsafe<Trigger | Trigger['event']>(eventOr(Trigger)), {
    description: 'Events that start a tick.',
    default: [],
  }),
  conflict: Type.Enum(['skip', 'queue', 'restart'], {
    description: 'What a slot does while a tick is still under way.',
    default: 'skip',
  }),
  missed: Type.Enum(['once', 'skip'], {
    description: 'Whether the latest slot is made up for after downtime.',
    default: 'once',
  }),
  maxLateSeconds: Type.Optional(
    Type.Number({ description: 'A slot that is later than this is skipped.', minimum: 0 }),
  ),
  precheck: text('A command. If it prints nothing, a scheduled tick ends without a model call.'),
  precheckTimeoutSeconds: seconds('For the precheck.', { default: 60 }),
  heartbeatFile: text('The checklist, relative to the project.'),
  dailyBudget: budget('What its ticks may spend in a day of its time zone.'),
  alerts: Type.Array(Route, { description: 'Where alerts go.', default: [{ type: 'log' }] }),
}

/** With `if`, a mistake is reported against the form that was meant, and not against both. */
function eventOr(object: object): object {
  // oxlint-disable-next-line unicorn/no-thenable -- JSON Schema's keyword
  return { if: { type: 'string' }, then: Event, else: object }
}

export type DaemonSettings = Static<ReturnType<typeof closed<typeof daemonKeys>>>

export function triggersOf({ triggers }: DaemonSettings): Trigger[] {
  return triggers.map((trigger) => (typeof trigger === 'string' ? { event: trigger } : trigger))
}

export function zoneOf({ timezone }: DaemonSettings): string {
  return timezone ?? Intl.DateTimeFormat().resolvedOptions().timeZone
}

/** What keeps the daemon from running. It leaves the agent's other modes alone. */
export function daemonProblem(daemon: DaemonSettings): string | undefined {
  const { cron, timezone, alerts } = daemon
  try {
    Intl.DateTimeFormat('en', { timeZone: timezone })
  } catch {
    return `timezone: "${timezone}" is not an IANA time zone, such as Europe/Berlin`
  }
  try {
    // croner would take a date for a schedule of one slot.
    if (cron?.includes(':')) return `cron: "${cron}" is not a cron expression`
    if (cron && slotAfter(daemon, 0) === null) return `cron: "${cron}" never comes`
  } catch (error) {
    return `cron: ${messageOf(error).replace('CronPattern: ', '')}`
  }
  for (const [index, route] of alerts.entries()) {
    if (route.type === 'webhook' && !route.url) return `alerts[${index}]: a webhook needs a url`
    if (route.type === 'agent' && !route.agent) return `alerts[${index}]: name the agent`
  }
  return undefined
}

const schedules = new WeakMap<DaemonSettings, Cron>()

/** The first slot after a time. Null without a schedule. */
export function slotAfter(daemon: DaemonSettings, time: number): number | null {
  if (!daemon.cron) return null
  const schedule = schedules.get(daemon) ?? new Cron(daemon.cron, { timezone: zoneOf(daemon) })
  schedules.set(daemon, schedule)
  return schedule.nextRun(new Date(time))?.getTime() ?? null
}

/** The last slot up to `now`, given one that is due. It costs little however many lie between. */
export function latestSlot(daemon: DaemonSettings, due: number, now: number): number {
  let latest = due
  for (let stride = now - due; stride >= 1;) {
    const slot = slotAfter(daemon, latest + Math.floor(stride / 2))
    if (slot !== null && slot <= now) latest = slot
    else stride = Math.floor(stride / 2)
  }
  return latest
}
