// The first thing to know of a run: what it needs, what it is doing, or how it ended.
import { path } from '../data/api.ts'
import { PACE, useAnswer } from '../data/live.ts'
import type { Run, Wait } from '../data/shapes.ts'
import { spoken, textOf } from '../format.ts'
import { linkWith, runLink } from '../place.ts'
import { needsPerson } from '../ui/badge.tsx'
import { Need } from '../ui/need.tsx'
import { Text, When } from '../ui/text.tsx'
import type { News } from './news.ts'

const LATEST_CHARS = 400

export function Standing({ run, news }: { run: Run; news: News }) {
  const { status, waiting, error, output } = run
  if (needsPerson(run)) return <Need run={run} />
  if (waiting?.detail.runId && run.settled) return <Blocker id={waiting.detail.runId} />
  if (waiting) return <Waiting wait={waiting} />
  if (error) {
    return (
      <section class="notice bad" aria-label="Failure">
        <header class="line">
          <b>Failed: {spoken(error.code)}</b>
          <a class="push" href={linkWith({ tab: 'timeline', show: 'trouble' })}>
            Steps in trouble
          </a>
        </header>
        <Text text={error.message} />
      </section>
    )
  }
  // A chat's answer is the end of its transcript.
  if (status === 'completed' && run.mode !== 'chat') {
    return (
      <section class="card stack" aria-label="Result">
        <h2>Result</h2>
        <Text
          text={textOf(output) || 'Nothing was said.'}
          code={typeof output !== 'string'}
          fold={800}
        />
      </section>
    )
  }
  return run.endedAt ? null : <Working run={run} news={news} />
}

/** The run, further down or ahead, that holds this one up. It is answered from here. */
function Blocker({ id }: { id: string }) {
  const run = useAnswer<Run>(path`/runs/${id}`, {}, PACE.steady).value
  return run && needsPerson(run) ? <Need run={run} named /> : null
}

function Waiting({ wait: { reason, detail, until } }: { wait: Wait }) {
  const what = {
    sleep: 'Asleep.',
    backoff: detail.error ?? 'The model call failed.',
    signal: `Waiting for the signal “${detail.name}”.`,
  }[reason]
  return (
    <p class="notice plain">
      {detail.runId ? (
        <>
          Waiting for <a href={runLink(detail.runId)}>another run</a>.
        </>
      ) : (
        (what ?? `Waiting: ${spoken(reason)}.`)
      )}{' '}
      {until && (
        <span class="muted">
          {reason === 'backoff' ? '· It tries again' : 'It goes on'} <When at={until} />
          {reason === 'signal' ? ' at the latest.' : '.'}
        </span>
      )}
    </p>
  )
}

function Working({ run, news: { doing, saying } }: { run: Run; news: News }) {
  const calls = Object.values(doing).join(' · ')
  const idly = run.status === 'pending' ? 'Waiting for its turn' : 'Asking the model'
  return (
    <section class="notice busy" aria-label="Now">
      <div class="line">
        <span class="spinner" />
        <span class="clip">{calls ? <code>{calls}</code> : idly}</span>
      </div>
      {saying && (
        <Text text={(saying.length > LATEST_CHARS ? '…' : '') + saying.slice(-LATEST_CHARS)} />
      )}
    </section>
  )
}
