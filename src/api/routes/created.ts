import { awaitRun } from '../../runtime/runs.ts'
import type { RunView } from '../../runtime/views.ts'
import type { Host, Reply } from '../route.ts'

/** The answer to a request that created a run: 200 if it has settled within `seconds`, else 202. */
export async function created(
  { runtime, signal }: Host & { signal: AbortSignal },
  id: string,
  seconds = 0,
): Promise<Reply<RunView>> {
  const run = await awaitRun(runtime, { id }, { seconds, signal })
  return { status: seconds > 0 && run.settled ? 200 : 202, body: run }
}
