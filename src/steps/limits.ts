// What ends a run that would go on: iterations, active time and budgets.
import { limitNear } from '../context/reminders.ts'
import type { StepContext } from '../engine/workflow.ts'
import type { Frame } from './frame.ts'
import type { Services } from './services.ts'
import { failure, type Allowance, type Ending } from './state.ts'

/** The share of a limit at which the model is told that it is near. */
const NEAR = 0.85

export type Standing = { over?: Ending; near?: string }

/** The instance's budget is for a day in UTC. */
export function dailyAllowance({ catalog }: Services, { clock }: StepContext): Allowance {
  return { ...catalog.settings().dailyBudget, meter: `day-${Math.floor(clock.now() / 86_400_000)}` }
}

export function allowancesOf({ state, services, context }: Frame): Allowance[] {
  return [...state.budgets, dailyAllowance(services, context)]
}

/** How the run stands with its limits before another model call. */
export async function standingOf(frame: Frame): Promise<Standing> {
  const { state, context } = frame
  const { iterations, maxIterations, maxDurationSeconds = Infinity } = state
  if (iterations >= maxIterations) {
    return {
      over: failure('max_iterations', `The run used all of its ${maxIterations} iterations.`),
    }
  }
  const seconds = context.activeMs / 1000
  if (seconds >= maxDurationSeconds) return { over: outOfTime(frame) }
  const spending = await spendingOf(context, allowancesOf(frame))
  if (spending.over || spending.near) return spending

  const left = maxIterations - iterations
  if (iterations > 0 && left <= Math.max(1, Math.min(5, maxIterations * (1 - NEAR)))) {
    return {
      near: limitNear(`${left} more ${left === 1 ? 'reply' : 'replies'}, this one included`),
    }
  }
  return seconds >= maxDurationSeconds * NEAR ? { near: limitNear('its time is almost up') } : {}
}

export async function spendingOf(context: StepContext, allowances: Allowance[]): Promise<Standing> {
  const standing: Standing = {}
  for (const { meter, maxTokens, maxCost } of allowances) {
    for (const [unit, limit] of [
      ['tokens', maxTokens],
      ['cost', maxCost],
    ] as const) {
      if (limit === undefined) continue
      const spent = await context.meter(`${meter} ${unit}`)
      if (spent >= limit) {
        const whose = meter.startsWith('day-') ? 'The daily budget' : `The budget of ${meter}`
        const figures = `${unit}: ${Number(spent.toPrecision(10))} of ${limit}`
        return { over: failure('budget_exceeded', `${whose} is spent (${figures}).`) }
      }
      if (spent >= limit * NEAR) standing.near = limitNear('its budget is almost spent')
    }
  }
  return standing
}

export function outOfTime({ state }: Frame): Ending {
  return failure(
    'max_duration',
    `The run used all of its ${state.maxDurationSeconds} s of active time.`,
  )
}

/** Does `work`, unless the run's active time ends first: then it is aborted, and this gives nothing. */
export async function inTime<T>(
  { state, context }: Frame,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T | undefined> {
  if (state.maxDurationSeconds === undefined) return work(context.signal)
  const { clock, activeMs } = context
  const deadline = clock.now() + state.maxDurationSeconds * 1000 - activeMs
  const controller = new AbortController()
  let clear = () => {}
  const expired = new Promise<undefined>((resolve) => {
    const abort = () => {
      clear()
      resolve(undefined)
      controller.abort()
    }
    clear = clock.at(deadline, abort)
    context.signal.addEventListener('abort', abort)
  })
  try {
    return await Promise.race([expired, work(controller.signal)])
  } finally {
    clear()
  }
}
