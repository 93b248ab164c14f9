import { once } from 'node:events'
// Converts pages on a thread of their own, one at a time, so that no page can hold up the event
// loop or exhaust the server's memory. The thread is started on demand and leaves when idle.
import { join } from 'node:path'
import { Worker } from 'node:worker_threads'
import { packageRoot } from '../../definitions/brand.ts'
import { messageOf } from '../../definitions/error.ts'
import type { Page } from './markdown.ts'
import { untilAborted } from './until-aborted.ts'

const THREAD = join(packageRoot, 'dist/tools/web/converter-thread.js')
const LIMIT_SECONDS = 20
const IDLE_MS = 30_000
const HEAP_MB = 512

let thread: Worker | undefined
let dismissal: NodeJS.Timeout | undefined
let queue: Promise<unknown> = Promise.resolve()

export function convert(page: Page, signal: AbortSignal): Promise<string> {
  const turn = queue.then(() => convertNow(page, signal))
  queue = turn.catch(() => undefined)
  return untilAborted(turn, signal)
}

async function convertNow(page: Page, signal: AbortSignal): Promise<string> {
  signal.throwIfAborted()
  clearTimeout(dismissal)
  thread ??= new Worker(THREAD, {
    execArgv: [],
    resourceLimits: { maxOldGenerationSizeMb: HEAP_MB },
  })
  const limit = AbortSignal.timeout(LIMIT_SECONDS * 1000)
  try {
    thread.postMessage(page)
    const reply = once(thread, 'message', { signal: limit })
    const [markdown] = (await untilAborted(reply, signal)) as [string]
    thread.unref()
    dismissal = setTimeout(dismiss, IDLE_MS).unref()
    return markdown
  } catch (error) {
    dismiss()
    const why = limit.aborted ? `it took more than ${LIMIT_SECONDS} s` : messageOf(error)
    throw new Error(`The page could not be converted to text: ${why}.`, { cause: error })
  }
}

function dismiss(): void {
  void thread?.terminate()
  thread = undefined
}
