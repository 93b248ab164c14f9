// All that Temporal is told of a run, beside its id: where, and how soon, it is to be advanced.
// The workflow imports this file, so it can import nothing itself.

export interface Route {
  /** The only node that may advance the run, if there is one. */
  node: string | null
  urgent: boolean
  priority: number
}

/** What an advance leaves to do. */
export interface Sequel {
  route: Route
  /** A span and not a time, so that Temporal's clock need not agree with ours. */
  inMs: number
}

export interface Activities {
  /** Gives nothing once the run has ended, or no passing of time will make it due. */
  advance(this: void, runId: string): Promise<Sequel | null>
}

export const WORKFLOW = 'drive'
export const WAKE = 'wake'

/** A node that is silent for this long is lost, and Temporal gives its runs to another. */
export const HEARTBEAT_TIMEOUT_MS = 8000

/** `cluster` is the cluster's name, and also that of the queue of its workflows. */
export function queueOf(cluster: string, { node, urgent }: Omit<Route, 'priority'>): string {
  return `${cluster}/${node === null ? 'any' : `node/${node}`}/${urgent ? 'urgent' : 'ordinary'}`
}
