// A fork is a new run in a new session, on a copy of the transcript. Whatever is in the copy has
// happened, so none of it is done again. Files are not rewound.
import { append, typed } from '../context/entries.ts'
import { Transcript } from '../context/transcript.ts'
import type { Agent, Mode } from '../definitions/agent.ts'
import type { Sql } from '../engine/db.ts'
import { Journal, readEntries } from '../engine/journal.ts'
import { fromJson, readMeter, type Run } from '../engine/records.ts'
import type { Transaction } from '../engine/transaction.ts'
import type { Effect } from '../engine/workflow.ts'
import { replyCalls } from '../models/message.ts'
import { callsOf, fingerprint } from '../steps/calls.ts'
import { addUsage } from '../steps/charge.ts'
import { givenTo } from '../steps/given.ts'
import { sequelTo, type Launch } from '../steps/launch.ts'
import { presentAgent } from '../steps/present-agent.ts'
import type { AgentState, SessionData, TokenUsage } from '../steps/state.ts'
import { admit, launchIn, type Idempotency } from './admit.ts'
import { assertNative } from './create.ts'
import { RequestError } from './error.ts'
import { findStep } from './history.ts'
import type { ForkRequest } from './requests.ts'
import { findRun, found, inspect, type RunRef } from './runs.ts'
import type { Runtime } from './runtime.ts'
import { seed } from './seed.ts'

/** Where the copy ends, and what the run had used by then. */
interface Cut {
  through: number
  iterations: number
  usage: TokenUsage
  activeMs: number
}

export function fork(runtime: Runtime, ref: RunRef, request: ForkRequest, once?: Idempotency) {
  return admit(runtime, once, async () => {
    const { services, engine } = runtime
    const { fromStep, message, model, budget, ...limits } = request
    const source = await inspect(runtime, (sql) => findRun(sql, ref))
    const state = source.state as AgentState
    const sequel = await sequelTo(source, { document: (hash) => engine.documents.read(hash) })
    assertNative(sequel.agent, 'forked')
    const cut = await inspect(runtime, (sql) => cutOf(sql, source, request))
    const dangling = await danglingResults(new Journal(engine.db, source.sessionId, cut.through))
    const agent = { ...agentOfFork(runtime, sequel.agent, sequel.mode), ...(model && { model }) }
    assertNative(agent, 'forked')
    services.catalog.model(agent.model)
    const { meter: _, ...ownBudget } = state.budgets.find(({ meter }) => meter === source.id) ?? {}

    return async (tx) => {
      const { session } = found(await tx.lockRun(ref.id), ref)
      const { workspace, allow, title } = session.data as SessionData
      const spec: Launch = {
        ...sequel,
        ...limits,
        agent,
        session: { id: services.ids('ses'), data: { workspace, allow, title } },
        heritage: { ...state, budgets: state.budgets.filter(({ meter }) => meter !== source.id) },
        budget: { ...ownBudget, ...budget },
        message: message === undefined ? undefined : { text: message },
        ...(await givenTo(tx.sql, source.id)),
        state: {
          iterations: cut.iterations,
          usage: cut.usage,
          forkedFrom: { runId: source.id, step: fromStep ?? null },
        },
      }
      const id = await launchIn(tx, runtime, spec)
      await copy(tx, source, { id, sessionId: spec.session.id }, cut)
      await seed(tx, runtime, { id, sessionId: spec.session.id }, dangling)
      await carrySpending(
        tx,
        source,
        { id, sessionId: spec.session.id },
        fromStep === undefined,
        cut.usage,
      )
      return id
    }
  })
}

/** A fork is a new run, so it gets the agent as it is now: mending that is a reason to fork. */
function agentOfFork({ services }: Runtime, stored: Agent, mode: Mode): Agent {
  const agent = presentAgent(services.catalog, stored)
  return agent.modes[mode] ? agent : stored
}

async function cutOf(sql: Sql, run: Run, { fromStep, message }: ForkRequest): Promise<Cut> {
  const steps = await sql.all<{ seq: number; name: string; ms: number; detail: string | null }>(
    `SELECT seq, name, detail, CASE WHEN outcome = 'interrupted' THEN 0 ELSE ended_at - started_at END AS ms
     FROM steps WHERE run_id = ? ORDER BY seq`,
    [run.id],
  )
  const history = steps.map((step) => ({
    ...step,
    ...fromJson<{ through?: number; usage?: TokenUsage } | null>(step.detail),
  }))
  const calls = history.filter(({ through }) => through !== undefined)
  const [last] = typed(
    await readEntries(
      sql,
      run.sessionId,
      `run_id = ? AND kind <> 'gap' ORDER BY seq DESC LIMIT 1`,
      [run.id],
    ),
  )
  if (!last)
    throw new RequestError(
      'invalid_request',
      `The run ${run.id} has no transcript of its own to fork.`,
    )

  let start: (typeof calls)[number] | undefined
  if (fromStep !== undefined) {
    // An iteration's request is made by its first call-model step that was not interrupted.
    const { name } = await findStep(sql, run, fromStep)
    const early = ['precheck', 'assemble', 'call-model'].includes(name)
    start = early
      ? calls.find(({ seq }) => seq >= fromStep)
      : calls.findLast(({ seq }) => seq < fromStep)
  } else if (
    message === undefined &&
    last.kind === 'assistant' &&
    replyCalls(last.body.reply).length === 0
  ) {
    // With nothing more said, all that is left to do is to give the answer again.
    start = calls.at(-1)
  }

  const state = run.state as AgentState
  if (start?.through === undefined) return { ...state, through: last.seq, activeMs: run.activeMs }
  const dropped = history.filter(({ seq }) => seq >= start.seq)
  const replies = await sql.get<{ count: number }>(
    `SELECT COUNT(*) AS count FROM entries WHERE session_id = ? AND seq > ? AND run_id = ? AND kind = 'assistant'`,
    [run.sessionId, start.through, run.id],
  )
  return {
    through: start.through,
    iterations: state.iterations - (replies?.count ?? 0),
    usage: dropped.reduce(
      (left, { usage }) => (usage ? addUsage(left, negated(usage)) : left),
      state.usage,
    ),
    activeMs: Math.max(0, run.activeMs - dropped.reduce((sum, { ms }) => sum + ms, 0)),
  }
}

function negated({ input, output, cache, cost }: TokenUsage): TokenUsage {
  return { input: -input, output: -output, cache: -cache, cost: cost && -cost }
}

/** The original may be in the middle of these calls, so the fork may not take them for undone. */
async function danglingResults(journal: Journal): Promise<Effect[]> {
  const { current } = await Transcript.load(journal)
  const text =
    'This run was forked before the call had a result. The original run may have carried it out.'
  return callsOf(current)
    .filter(({ index }) => !current?.results[index])
    .map((call) =>
      append('result', {
        index: call.index,
        tool: call.name,
        text,
        failed: true,
        unknown: fingerprint(call),
      }),
    )
}

type Target = Pick<Run, 'id' | 'sessionId'>

/** Entries keep their numbers, which markers and result ids refer to. The source's become the fork's own. */
async function copy({ sql }: Transaction, source: Run, target: Target, cut: Cut): Promise<void> {
  // A daemon's earlier ticks are no part of this one's context.
  const [first] = (source.state as AgentState).tick
    ? await readEntries(sql, source.sessionId, 'run_id = ? ORDER BY seq LIMIT 1', [source.id])
    : []
  await sql.run(
    `INSERT INTO entries (session_id, seq, run_id, kind, at, body)
     SELECT ?, seq, CASE WHEN run_id = ? THEN ? ELSE run_id END, kind, at, body
     FROM entries WHERE session_id = ? AND seq >= ? AND seq <= ?`,
    [target.sessionId, source.id, target.id, source.sessionId, first?.seq ?? 0, cut.through],
  )
  await sql.run(
    `INSERT INTO holdings (session_id, hash) SELECT ?, hash FROM holdings WHERE session_id = ?
     ON CONFLICT DO NOTHING`,
    [target.sessionId, source.sessionId],
  )
  await sql.run('UPDATE runs SET active_ms = ? WHERE id = ?', [cut.activeMs, target.id])
}

/** A budget covers children too, and only the whole run's meter knows what they spent. */
async function carrySpending(
  tx: Transaction,
  source: Run,
  target: Target,
  whole: boolean,
  usage: TokenUsage,
) {
  for (const [unit, own] of [
    ['tokens', usage.input + usage.output],
    ['cost', usage.cost ?? 0],
  ] as const) {
    const metered = whole ? await readMeter(tx.sql, `${source.id} ${unit}`) : 0
    tx.counts.add(`${target.id} ${unit}`, Math.max(own, metered), target.sessionId)
  }
}
