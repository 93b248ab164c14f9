// The workflow of a chore: one request to a hidden agent, and what is done with the answer.
// A chore is never retried and never needs a person. Without an answer, a chat stays untitled until
// its next turn, and memory goes to the default topic.
import { hiddenAgents, type HiddenAgent, titleIn } from '../context/hidden-agents.ts'
import type { Owner } from '../context/memory/names.ts'
import { DefinitionError } from '../definitions/error.ts'
import { toDocument } from '../engine/documents.ts'
import type { Outcome } from '../engine/records.ts'
import {
  end,
  next,
  type Effect,
  type StepContext,
  type StepResult,
  type Workflow,
} from '../engine/workflow.ts'
import { replyText } from '../models/message.ts'
import { hiddenRequest } from './ask-model.ts'
import { counts, unpriced, usageOf } from './charge.ts'
import { dailyAllowance, spendingOf } from './limits.ts'
import type { Services } from './services.ts'

export const CHORE_WORKFLOW = 'chore'

const TIMEOUT_SECONDS = 60

export type Chore =
  | { kind: 'title'; sessionId: string; text: string }
  | { kind: 'tidy'; shelf: Owner & { maxLines: number } }

interface ChoreState {
  chore?: Chore
  /** A document: the entries that are to move, and the model's answer about where to. */
  sorted?: string
  outcome?: Outcome
}

interface Sorted {
  entries: string[]
  answer: string
}

export function choreWorkflow(services: Services): Workflow<ChoreState> {
  const { memory } = services

  async function callModel(
    { chore }: ChoreState,
    context: StepContext,
  ): Promise<StepResult<ChoreState>> {
    if (chore?.kind === 'title') {
      const { answer, effects } = await ask(
        services,
        context,
        hiddenAgents.title,
        `<message>\n${chore.text}\n</message>`,
      )
      const title = titleIn(answer)
      if (title) effects.push({ kind: 'amend', sessionId: chore.sessionId, changes: { title } })
      return next('close', {}, { effects, failed: !title })
    }
    const overflow = chore && (await memory.overflow(chore.shelf))
    if (!overflow) return next('close', {})
    const { answer, effects } = await ask(
      services,
      context,
      hiddenAgents.sort,
      memory.sortingRequest(overflow),
    )
    const sorted: Sorted = { entries: overflow.entries, answer }
    const document = toDocument(sorted, (json) => services.secrets().redact(json))
    effects.push({ kind: 'store', document })
    return next('export-memory', { chore, sorted: document.hash }, { effects })
  }

  async function exportMemory(
    { chore, sorted }: ChoreState,
    context: StepContext,
  ): Promise<StepResult<ChoreState>> {
    if (chore?.kind !== 'tidy' || !sorted) throw new Error('There is nothing to export')
    const { entries, answer } = (await context.document(sorted)) as Sorted
    const moved = await memory.export(chore.shelf, entries, answer)
    const again = moved > 0 || context.interrupted
    return again ? next('call-model', { chore }, { detail: { moved } }) : next('close', {})
  }

  return {
    steps: {
      'call-model': { reach: () => 'repeatable', run: callModel },
      'export-memory': { reach: () => 'lasting', run: exportMemory },
      close: {
        reach: () => 'store',
        run: async ({ outcome }) => end(outcome ?? { status: 'completed', output: null }, {}),
      },
    },
    closing: (_, outcome) => ({ outcome }),
  }
}

/** The answer is empty if there is none to be had. */
async function ask(services: Services, context: StepContext, agent: HiddenAgent, text: string) {
  const nothing = { answer: '', effects: [] as Effect[] }
  try {
    const allowance = dailyAllowance(services, context)
    if ((await spendingOf(context, [allowance])).over) return nothing
    // Only a reply shows whether its provider reports a cost. Under a maxCost, one without is the last.
    const meter = `${allowance.meter} unpriced_${agent.role}`
    const needsPrice = allowance.maxCost !== undefined && (await context.meter(meter)) > 0
    const first = services.catalog.model(agent.role)
    for (const each of first.fallback ? [first, first.fallback] : [first]) {
      if (needsPrice && !each.price) continue
      const model = { ...each, timeoutSeconds: Math.min(each.timeoutSeconds, TIMEOUT_SECONDS) }
      const { body, tokens } = hiddenRequest(model, agent, services.secrets().redact(text))
      const completion = await services.models.complete(model, body, { signal: context.signal })
      if (completion.kind === 'fault') continue
      const usage = usageOf(completion, model, tokens)
      const effects = counts([allowance], usage)
      if (unpriced([allowance], usage, model)) {
        effects.push({ kind: 'count', meter, amount: 1 })
        services.log.warn(
          { role: agent.role, model: model.model },
          'dailyBudget.maxCost cannot count this model, so its chores stop for today: give it a price',
        )
      }
      const answer = completion.cutOff ? '' : replyText(completion.reply)
      return { answer: services.secrets().redact(answer), effects }
    }
    return nothing
  } catch (error) {
    if (error instanceof DefinitionError) return nothing
    throw error
  }
}
