// What a run is, how it stands, and what can be done to it.
import { useState } from 'preact/hooks'
import { useAction } from '../data/action.ts'
import { path, post } from '../data/api.ts'
import type { Run } from '../data/shapes.ts'
import { duration, elapsed, exact, money, percent, rounded, titleOf } from '../format.ts'
import { linkTo } from '../place.ts'
import { needsPerson, RunBadge } from '../ui/badge.tsx'
import { Dialog } from '../ui/dialog.tsx'
import { Facts } from '../ui/facts.tsx'
import { Form } from '../ui/form.tsx'
import { Icon } from '../ui/icon.tsx'
import { Problem } from '../ui/notices.tsx'
import { When } from '../ui/text.tsx'
import { ForkButton } from './fork.tsx'

export function Header({ run }: { run: Run }) {
  const { input, output, cache, cost, estimated } = run.tokenUsage
  const about = estimated ? '≈ ' : ''
  const { busy, error, act } = useAction()
  return (
    <header class="stack run-header">
      <div class="line wrap">
        <div class="subject grow">
          <small>
            <a href={linkTo(['agents', run.agent])}>{run.agent}</a> · {run.mode} · created{' '}
            <When at={run.createdAt} />
          </small>
          <h1 class="clip">{titleOf(run)}</h1>
        </div>
        <div class="line" aria-busy={busy}>
          {!run.endedAt && !needsPerson(run) && (
            <button onClick={() => act(() => post(path`/runs/${run.id}/pause`))}>
              <Icon name="pause" /> Pause
            </button>
          )}
          <ForkButton run={run} />
          {!run.endedAt && <CancelButton run={run} />}
        </div>
      </div>
      <Problem error={error} />
      <Facts
        layout="across"
        facts={{
          Status: <RunBadge run={run} />,
          Duration: run.startedAt && duration(elapsed(run.startedAt, run.endedAt)),
          Iterations: exact(run.iterations),
          'Tokens in': about + rounded(input),
          Cached: input > 0 && percent(cache, input),
          'Tokens out': about + rounded(output),
          Cost: cost !== null && money(cost),
        }}
      />
    </header>
  )
}

function CancelButton({ run }: { run: Run }) {
  const [asking, setAsking] = useState(false)
  const close = () => setAsking(false)
  return (
    <>
      <button class="danger" onClick={() => setAsking(true)}>
        <Icon name="stop" /> Cancel
      </button>
      {asking && (
        <Dialog title="Cancel this run?" onClose={close}>
          <Form send={() => post(path`/runs/${run.id}/cancel?wait=0`).then(close)}>
            <p>
              Its model call or command is ended, and so are the sub-agents that it spawned. Its
              history stays, and a fork can go on from it.
            </p>
            <div class="line">
              <button type="button" class="push" onClick={close} autofocus>
                Keep it
              </button>
              <button class="danger">Cancel the run</button>
            </div>
          </Form>
        </Dialog>
      )}
    </>
  )
}
