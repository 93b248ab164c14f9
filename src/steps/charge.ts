// Counts what a model call used: in its run, and against every budget that covers the run.
import { BYTES_PER_TOKEN } from '../context/tokens.ts'
import type { Model } from '../definitions/model.ts'
import type { Effect } from '../engine/workflow.ts'
import type { Completion } from '../models/client.ts'
import { costOf } from '../models/cost.ts'
import { failure, type Allowance, type Ending, type TokenUsage } from './state.ts'

export type Replied = Extract<Completion, { kind: 'reply' }>

/** `estimate` stands in for the input if the provider counted nothing. */
export function usageOf({ usage, reply }: Replied, model: Model, estimate: number): TokenUsage {
  if (usage) return { ...usage, cost: costOf(usage, model.price) }
  const output = Math.ceil(JSON.stringify(reply.message).length / BYTES_PER_TOKEN)
  const guess = { input: estimate, output, cache: 0 }
  return { ...guess, cost: costOf(guess, model.price), estimated: true }
}

export function addUsage(total: TokenUsage, call: TokenUsage): TokenUsage {
  const before = total.input === 0 ? 0 : total.cost
  return {
    input: total.input + call.input,
    output: total.output + call.output,
    cache: total.cache + call.cache,
    cost: before === null || call.cost === null ? null : before + call.cost,
    estimated: total.estimated ?? call.estimated,
  }
}

export function counts(allowances: Allowance[], { input, output, cost }: TokenUsage): Effect[] {
  return allowances.flatMap(({ meter }): Effect[] => {
    const tokens = { kind: 'count', meter: `${meter} tokens`, amount: input + output } as const
    return cost ? [tokens, { kind: 'count', meter: `${meter} cost`, amount: cost }] : [tokens]
  })
}

/** A cap on a cost that nobody knows would never fire. */
export function unpriced(
  allowances: Allowance[],
  usage: TokenUsage,
  model: Model,
): Ending | undefined {
  if (usage.cost !== null || allowances.every(({ maxCost }) => maxCost === undefined))
    return undefined
  return failure(
    'cost_unknown',
    `A maxCost applies, but ${model.model} has no price in the settings and its provider reports no cost. Give it a price, or use maxTokens.`,
  )
}
