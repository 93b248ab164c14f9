import { chainTo, type Link } from '../engine/waits-for.ts'
import type { StepContext } from '../engine/workflow.ts'

/** Why the run must not wait for these runs, if any of them is already waiting for it. */
export async function deadlock(context: StepContext, awaited: Link[]): Promise<string | undefined> {
  const { run } = context
  const chain = await context.read((sql) => chainTo(sql, awaited, run.id))
  if (!chain) return undefined
  // A queued message and the run ahead of it are one agent to the reader.
  const agents = chain.map(({ agent }) => agent).filter((agent, at, all) => agent !== all[at - 1])
  return `Refused: this wait would close a cycle (${[run.agent, ...agents].join(' → ')}), so it could never end. agent_send does not wait.`
}
