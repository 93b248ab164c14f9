// Waiting for things to happen, in the test and outside it.
import { existsSync, readFileSync } from 'node:fs'
import { vi } from 'vitest'

/** A promise that the test resolves, to hold a model's answer back, say. */
export function gate<T = void>() {
  const { promise: opened, resolve: open } = Promise.withResolvers<T>()
  return { open, opened }
}

/** An answer that never comes. */
export const never = () => new Promise<never>(() => {})

/** For what another process does, which sends us no event. */
export function eventually<T>(holds: () => T | Promise<T>) {
  return vi.waitUntil(holds, { timeout: 30_000, interval: 10 })
}

export function fileText(path: string) {
  return eventually(() => existsSync(path) && readFileSync(path, 'utf8')) as Promise<string>
}

/** A zombie is only waiting for its parent to notice. */
export function isRunning(pid: number | string) {
  try {
    process.kill(Number(pid), 0)
    return !existsSync('/proc') || !/\) Z /.test(readFileSync(`/proc/${Number(pid)}/stat`, 'utf8'))
  } catch {
    return false
  }
}
