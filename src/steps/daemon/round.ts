// One round of a daemon's schedule: all that has happened since it last looked, as one commit.
import { excerpt } from '../../context/excerpt.ts'
import type { Agent } from '../../definitions/agent.ts'
import { latestSlot, slotAfter, type DaemonSettings } from '../../definitions/daemon.ts'
import type { Sql } from '../../engine/db.ts'
import { toDocument } from '../../engine/documents.ts'
import { holdupOf } from '../../engine/holdup.ts'
import { readRun, type Run } from '../../engine/records.ts'
import type { Sighting } from '../../engine/signals.ts'
import type { Effect, StepContext } from '../../engine/workflow.ts'
import type { Services } from '../services.ts'
import type { AgentState } from '../state.ts'
import { outputText } from '../task-report.ts'
import { planOf, standingOf, type LastTick, type ScheduleState, type Standing } from './daemon.ts'
import { deliveriesOf } from './delivery.ts'
import { afterFinding, type Finding } from './incident.ts'
import { EMPTY_CHECKLIST } from './precheck.ts'
import { startTick, ticksAhead, type Ahead, type Occasion } from './tick.ts'
import { needOf, occasionOf, topicsOf } from './triggers.ts'
import { verdictOf } from './verdict.ts'

export const PERSON_PATIENCE_MS = 60 * 60_000
/** A slot that is no later than this was not missed, only held up. */
const GRACE_MS = 10_000
/** A tick that has crowded out its slots for this long is no longer just slow. */
const STUCK_MS = 60 * 60_000
const TEXT_CHARS = 700
const ALERT_CHARS = 8000
/** Ticks in a row that a restart may cut short before that counts as no check at all. */
const MOST_RESTARTS = 3
const MOST_EXHAUSTED = 50

export class Round {
  readonly effects: Effect[] = []
  /** For the step's history. */
  readonly notes: string[] = []
  state: ScheduleState
  readonly #services: Services
  readonly #context: StepContext
  readonly #now: number
  readonly #standing: Standing
  /** As it is now, or as it last loaded. */
  #agent: Agent | undefined
  #ahead: Ahead[] = []

  constructor(services: Services, context: StepContext, state: ScheduleState) {
    this.#services = services
    this.#context = context
    this.#now = context.clock.now()
    this.#standing = standingOf(services.catalog, state.name, context.session.data)
    this.state = { ...state }
  }

  /** Brings the schedule and the subscriptions in line with the definition. */
  async begin(): Promise<void> {
    const standing = this.#standing
    const { name, definition, plan } = this.state
    this.#ahead = await this.#context.read((sql) => ticksAhead(sql, name))
    if ('agent' in standing && standing.agent) this.#remember(standing.agent)
    else if (definition) this.#agent = (await this.#context.document(definition)) as Agent
    this.state.plan = planOf(standing)
    // An agent that does not load keeps its slots, so that a slot which it cannot serve alerts.
    if (this.state.plan === plan || (standing.status === 'error' && !standing.agent && definition))
      return

    const daemon = standing.status === 'running' ? standing.daemon : undefined
    this.state.nextAt = daemon ? slotAfter(daemon, this.#now) : null
    this.#subscribe(daemon ? topicsOf(daemon) : [])
    if (standing.status === 'error') this.#break('definition', standing.error, null)
  }

  /** A run in the ticks' tree has ended, or needs a person. */
  async onTreeNews({ runId, waitId }: Sighting): Promise<void> {
    const run = waitId ? undefined : await this.#context.read((sql) => readRun(sql, runId))
    const { tick } = (run?.state ?? {}) as Partial<AgentState>
    if (!run?.outcome || !tick) return
    const { id, outcome } = run

    if (outcome.status === 'cancelled') return this.#record(id, 'cancelled', '')
    this.state.restarts = 0
    if (outcome.status === 'failed')
      return this.#break(outcome.error.code, outcome.error.message, id)
    if (tick.skipped) {
      this.#record(id, 'skipped', tick.skipped)
      const cures = [
        'definition',
        'checklist_missing',
        'stuck',
        ...(tick.skipped === EMPTY_CHECKLIST ? [] : ['precheck_failed']),
      ]
      return this.#find({ kind: 'skipped', cures }, id)
    }
    const verdict = verdictOf(outputText(outcome))
    if (verdict.kind === 'none')
      return this.#break('no_verdict', `It gave no verdict, but said: ${verdict.text}`, id)
    this.#record(id, verdict.kind, verdict.kind === 'alert' ? verdict.text : '')
    this.#find(verdict, id)
  }

  /** A tick that waits for a person alerts, and is cancelled if nobody has come in an hour. */
  async watchActiveTick(): Promise<void> {
    const [active] = this.#ahead
    const blocker = active && (await this.#context.read((sql) => this.#blockerOf(sql, active.id)))
    const { blocked } = this.state
    if (!active || !blocker) {
      this.state.blocked = undefined
    } else if (blocked?.runId !== active.id) {
      this.state.blocked = { runId: active.id, since: this.#now }
      this.#break(
        'needs_person',
        `The run ${blocker.id} needs a person (${needOf(blocker)}).`,
        active.id,
      )
    } else if (this.#now >= blocked.since + PERSON_PATIENCE_MS) {
      this.state.blocked = undefined
      this.effects.push({ kind: 'cancel', runId: active.id })
      this.#ahead.shift()
      this.notes.push(`nobody came for ${active.id}`)
    }
  }

  async onEvent(sighting: Sighting): Promise<void> {
    const { name, exhausted } = this.state
    const daemon = this.#agent?.daemon
    if (!daemon || this.state.topics.length === 0) return
    const occasion = await this.#context.read((sql) => occasionOf(sql, name, daemon, sighting))
    if (!occasion) return
    if (occasion.run.waiting?.reason === 'retries_exhausted') {
      if (exhausted.includes(sighting.runId)) return
      this.state.exhausted = [...exhausted, sighting.runId].slice(-MOST_EXHAUSTED)
    }
    if (this.#tick(occasion) === 'crowded') {
      this.#break(
        'overloaded',
        'Events come faster than its ticks end, and some were dropped.',
        null,
      )
    }
  }

  /** However many slots have passed, only the latest can become a tick. */
  async serveSlot(): Promise<void> {
    const { nextAt } = this.state
    const daemon = this.#agent?.daemon
    if (!daemon || nextAt === null || nextAt > this.#now) return
    const slot = latestSlot(daemon, nextAt, this.#now)
    const at = new Date(slot).toISOString()
    this.state.nextAt = slotAfter(daemon, this.#now)
    if (isTooLate(daemon, this.#now - slot))
      return this.#record(null, 'skipped', `The slot at ${at} was missed.`)
    if (this.#tick({ kind: 'slot', text: `The slot at ${at}` }) !== 'crowded') return

    this.#record(null, 'skipped', `At ${at}, an earlier tick was still under way.`)
    const active = await this.#context.read((sql) => readRun(sql, this.#ahead[0]?.id ?? ''))
    if (
      active?.startedAt &&
      !this.state.blocked &&
      this.#now - active.startedAt > STUCK_MS &&
      slot === nextAt
    ) {
      this.#break(
        'stuck',
        'A tick has been under way for over an hour, and slots are being skipped.',
        active.id,
      )
    }
  }

  #tick(occasion: Occasion): 'started' | 'crowded' | 'broken' {
    const standing = this.#standing
    if (standing.status !== 'running') {
      if (standing.status === 'error') this.#break('definition', standing.error, null)
      return 'broken'
    }
    const tick = startTick(
      this.#services,
      { ...standing, ahead: this.#ahead, now: this.#now },
      occasion,
    )
    if (!tick) return 'crowded'
    this.effects.push(...tick.effects)
    const kept = this.#ahead.filter((it) => !tick.replaced.includes(it))
    this.#ahead = [...kept, { id: tick.id, kind: occasion.kind }]
    this.notes.push(`started ${tick.id}`)
    if (tick.replaced.length > 0) this.state.restarts = (this.state.restarts ?? 0) + 1
    if (tick.replaced.length > 0 && this.state.restarts === MOST_RESTARTS) {
      this.#break('stuck', 'Each tick is restarted before it can give a verdict.', tick.id)
    }
    return 'started'
  }

  #break(cause: string, why: string, runId: string | null): void {
    this.#record(runId, 'failed', why)
    this.#find({ kind: 'broken', cause, text: `The check is not working. ${why}` }, runId)
  }

  #find(finding: Finding, runId: string | null): void {
    const { incident, notice } = afterFinding(this.state.incident, finding, this.#now)
    this.state.incident = incident && {
      since: incident.since,
      reported: incident.reported && excerpt(incident.reported, TEXT_CHARS),
      broken: incident.broken && {
        ...incident.broken,
        text: excerpt(incident.broken.text, TEXT_CHARS),
      },
    }
    if (!notice) return
    const text = this.#services.secrets().redact(excerpt(notice.text, ALERT_CHARS))
    const at = new Date(this.#now).toISOString()
    const alert = {
      id: this.#services.ids('alert'),
      agent: this.state.name,
      runId,
      kind: notice.kind,
      text,
      at,
    }
    this.effects.push(...deliveriesOf(this.#services, alert, this.#agent))
    this.notes.push(`sent ${alert.id}`)
  }

  #record(runId: string | null, verdict: LastTick['verdict'], text: string): void {
    this.state.lastTick = { runId, at: this.#now, verdict, text: excerpt(text, TEXT_CHARS) }
    this.notes.push(`${runId ?? text} ${verdict}`)
  }

  #remember(agent: Agent): void {
    this.#agent = agent
    const document = toDocument(agent, (json) => this.#services.secrets().redact(json))
    if (document.hash !== this.state.definition) this.effects.push({ kind: 'store', document })
    this.state.definition = document.hash
  }

  #subscribe(topics: string[]): void {
    const sessionId = this.#context.session.id
    this.effects.push({ kind: 'subscribe', sessionId, name: 'event', topics })
    this.state.topics = topics
  }

  async #blockerOf(sql: Sql, runId: string): Promise<Run | undefined> {
    const run = await readRun(sql, runId)
    return run && (await holdupOf(sql, run)).blocker
  }
}

function isTooLate({ missed, maxLateSeconds = Infinity }: DaemonSettings, lateMs: number): boolean {
  return lateMs > Math.max(GRACE_MS, missed === 'skip' ? 0 : maxLateSeconds * 1000)
}
