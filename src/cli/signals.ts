// What the process does about Ctrl-C, and about code that is not ours.
import { Console } from 'node:console'
import type { Server } from './server.ts'
import { tell } from './terminal.ts'

let intercept: (() => void) | undefined

/** While `work` lasts, the first Ctrl-C calls `handler` instead of stopping anything. */
export async function interruptible<T>(handler: () => void, work: () => Promise<T>): Promise<T> {
  const interrupt = () => {
    process.off('SIGINT', interrupt)
    intercept = undefined
    handler()
  }
  intercept = interrupt
  process.on('SIGINT', interrupt)
  try {
    return await work()
  } finally {
    process.off('SIGINT', interrupt)
    intercept = undefined
  }
}

/** Makes the process a server's: signals stop it cleanly, and a custom tool's stray error does not. */
export function devoteProcessTo(server: Server, afterStop?: () => void): void {
  let askedAt: number | undefined
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP'] as const) {
    process.prependListener(signal, () => {
      if (signal === 'SIGINT' && intercept) return
      // npm passes on a Ctrl-C that we also get ourselves, and that is not a second one.
      if (askedAt !== undefined && Date.now() - askedAt > 500) process.exit(130)
      askedAt ??= Date.now()
      const slow = 'Waiting up to 30 s for calls that cannot be repeated. Ctrl-C again ends them.'
      setTimeout(() => tell(slow, 'dim'), 1000).unref()
      void server.stop().then(afterStop)
    })
  }
  // What a custom tool logs must not end up in an answer that is piped.
  globalThis.console = new Console(process.stderr)
  const stray = (err: unknown) => server.runtime.log.error({ err }, 'stray error')
  process.on('unhandledRejection', stray).on('uncaughtException', stray)
  // With nobody left to read the log, failing to write it must not become an error to log.
  process.stderr.on('error', () => {})
}
