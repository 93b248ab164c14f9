// Keeps what is on screen up to date, by asking again.
//
// No request waits on the server. A browser has six connections to a host for all its tabs, so a
// few long polls would hold up every click. A hidden tab asks nothing at all.
import { useEffect, useRef, useState } from 'preact/hooks'
import { ApiError, get, searchOf, type Query } from './api.ts'

export const PACE = { brisk: 500, steady: 2000, slow: 10_000, never: Infinity }

export interface Live<T> {
  value?: T
  /** Of the latest try. The value from before it stays. */
  error?: Error
}

interface Source<T> {
  /** Names the value. Under another key, it starts from nothing. */
  key: string
  load(signal: AbortSignal, previous: T | undefined): Promise<T>
  /** The milliseconds until it is loaded again. */
  pause(value: T): number
  /** When this changes, it is loaded at once. */
  cue?: unknown
}

const REFRESH = 'refresh'

/** Has everything on screen loaded again, now. */
export function refresh(): void {
  dispatchEvent(new Event(REFRESH))
}

export function useLive<T>(source: Source<T>): Live<T> {
  const { key, cue } = source
  const [state, setState] = useState<Live<T> & { key: string }>({ key })
  const latest = useRef({ source, state })
  latest.current.source = source

  useEffect(() => {
    const stopped = new AbortController()
    const show = (live: Live<T>) => {
      if (!stopped.signal.aborted) setState((latest.current.state = { key, ...live }))
    }
    void repeat(stopped.signal, async () => {
      const { source: current, state: shown } = latest.current
      if (current.key !== key) return PACE.never
      const previous = shown.key === key ? shown.value : undefined
      try {
        const value = await current.load(stopped.signal, previous)
        show({ value })
        return current.pause(value)
      } catch (error) {
        show({ value: previous, error: error as Error })
        const refused = error instanceof ApiError && error.status >= 400 && error.status < 500
        return refused ? PACE.slow : PACE.steady
      }
    })
    return () => stopped.abort()
  }, [key, cue])

  return state.key === key ? state : {}
}

/** One route of the API. */
export function useAnswer<T>(url: string, query: Query, pause: number): Live<T> {
  return useLive({
    key: url + searchOf(query),
    load: (signal) => get<T>(url, signal, query),
    pause: () => pause,
  })
}

/** Rounds never overlap, and a refresh that comes during one is followed by another. */
async function repeat(signal: AbortSignal, round: () => Promise<number>): Promise<void> {
  let due = true
  let wake = () => {}
  const ring = () => {
    due = true
    wake()
  }
  addEventListener(REFRESH, ring, { signal })
  document.addEventListener('visibilitychange', () => wake(), { signal })
  signal.addEventListener('abort', ring)

  let timer: number | undefined
  // The first round is made even when hidden, so that a tab opened in the background has a title.
  for (let first = true; !signal.aborted; first = false) {
    if (due && (first || !document.hidden)) {
      clearTimeout(timer)
      due = false
      const pause = await round()
      if (pause === 0) due = true
      else if (pause !== PACE.never) timer = window.setTimeout(ring, pause)
    } else {
      await new Promise<void>((resolve) => (wake = resolve))
    }
  }
  clearTimeout(timer)
}
