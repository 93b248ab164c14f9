import { useState } from 'preact/hooks'
import { refresh } from './live.ts'

/** Something that the user asked for: whether it is under way, and why it failed. */
export function useAction() {
  const [{ busy, error }, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false })

  function act(work: () => Promise<unknown>): void {
    if (busy) return
    setState({ busy: true })
    void work()
      .then(
        () => setState({ busy: false }),
        (failure: Error) => setState({ busy: false, error: failure }),
      )
      .then(refresh)
  }
  return { busy, error, act }
}
