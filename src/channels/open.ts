import type { Runtime } from '../runtime/runtime.ts'

/** Makes channels the venue of their sessions. Returns what closes the gateway. */
export function openChannels(_runtime: Runtime): () => Promise<void> {
  return async () => {}
}
