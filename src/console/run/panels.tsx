// The lesser parts of a run's page.
import { useMemo } from 'preact/hooks'
import type { Run, Todo } from '../data/shapes.ts'
import { clockTime, dateTime, duration, exact, spoken, textOf } from '../format.ts'
import { linkTo, runLink } from '../place.ts'
import { Badge, toneOf } from '../ui/badge.tsx'
import { Facts } from '../ui/facts.tsx'
import { Empty } from '../ui/notices.tsx'
import { Text } from '../ui/text.tsx'
import type { History, Moment } from './history.ts'
import type { LogLine } from './news.ts'

const LOG_LINES_SHOWN = 1000

export function Plan({ todos }: { todos: Todo[] }) {
  if (todos.length === 0) return null
  return (
    <section class="card stack">
      <h2>Plan</h2>
      <ul class="plan">
        {todos.map(({ content, status }, index) => (
          <li key={index} class={status}>
            <span role="img" aria-label={spoken(status)} />
            {content}
          </li>
        ))}
      </ul>
    </section>
  )
}

export function About({ run, history }: { run: Run; history: History }) {
  const { id, sessionId, forkedFrom, tags, priority, progressState } = run
  const times = useMemo(() => timesOf(history.moments), [history])
  return (
    <section class="card stack">
      <h2>Details</h2>
      <Facts
        layout="down"
        facts={{
          Run: <code class="id">{id}</code>,
          Session: <a href={linkTo(['runs'], { sessionId })}>Its runs</a>,
          'Forked from': forkedFrom && (
            <a href={runLink(forkedFrom.runId, { step: forkedFrom.step })}>
              {forkedFrom.step ? `Step ${forkedFrom.step}` : 'The end'} of the original
            </a>
          ),
          Model: history.calls.at(-1)?.step.detail.model,
          Tags:
            tags.length > 0 &&
            tags.map((tag) => (
              <a key={tag} href={linkTo(['runs'], { tag })}>
                #{tag}{' '}
              </a>
            )),
          Priority: priority !== 0 && priority,
          Created: dateTime(run.createdAt),
          Ended: run.endedAt && dateTime(run.endedAt),
          Steps: exact(history.moments.at(-1)?.step.seq ?? 0),
          ...times,
        }}
      />
      {progressState.type === 'custom' && (
        <>
          <h2>Progress</h2>
          <Text code text={textOf(progressState.data)} fold={400} />
        </>
      )}
    </section>
  )
}

/** An interrupted step's time is mostly the server's absence, so it counts for nothing. */
function timesOf(moments: Moment[]) {
  const total = (counts: (moment: Moment) => boolean) => {
    const counted = moments.filter((each) => each.step.outcome !== 'interrupted' && counts(each))
    return counted.length > 0 && duration(counted.reduce((sum, { ms }) => sum + (ms ?? 0), 0))
  }
  return {
    'In the model': total(({ step, idle }) => !idle && step.detail.model !== undefined),
    'In tools': total(({ step, idle }) => !idle && step.name === 'execute'),
    Waited: total(({ idle, ms }) => idle && ms !== null),
  }
}

export function Log({ lines }: { lines: LogLine[] }) {
  if (lines.length === 0) {
    return (
      <Empty title="Nothing logged">
        <p>
          What the agent writes with <code>log_write</code> appears here.
        </p>
      </Empty>
    )
  }
  return (
    <div class="padded stack">
      {lines.length > LOG_LINES_SHOWN && (
        <p class="muted">
          The latest {exact(LOG_LINES_SHOWN)} lines of {exact(lines.length)}.
        </p>
      )}
      {lines.slice(-LOG_LINES_SHOWN).map(({ seq, at, level, message }) => (
        <div key={seq} class="log-line">
          <time class="muted" dateTime={at} title={dateTime(at)}>
            {clockTime(at)}
          </time>
          <Badge tone={toneOf(level)}>{level}</Badge>
          <Text text={message} />
        </div>
      ))}
    </div>
  )
}
