/** Time is passed in, so that tests can run a month in a moment. */
export interface Clock {
  now(): number
  /** Calls back once `time` has come. Returns the function that calls it off. */
  at(time: number, callback: () => void): () => void
}

// Timers stand still while a machine sleeps and overflow after 24 days, so long ones are chained.
const LONGEST_TIMER_MS = 30_000

export const systemClock: Clock = {
  now: Date.now,
  at(time, callback) {
    const arm = () => setTimeout(check, Math.max(0, Math.min(time - Date.now(), LONGEST_TIMER_MS)))
    const check = () => {
      if (Date.now() >= time) callback()
      else timer = arm()
    }
    let timer = arm()
    return () => clearTimeout(timer)
  },
}
