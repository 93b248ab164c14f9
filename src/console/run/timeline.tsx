// The steps, one to a row. Only the rows in view exist, so a long run costs no more than a short one.
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks'
import { clockTime, dateTime, duration, elapsed, exact, headline } from '../format.ts'
import { linkWith } from '../place.ts'
import { Badge } from '../ui/badge.tsx'
import { Empty } from '../ui/notices.tsx'
import { describe, isNotable, isTrouble, toneOfMoment } from './history.ts'
import type { History, Moment } from './history.ts'

const ROW_PX = 34
const ROWS_IN_VIEW = 16
const SPARE_ROWS = 12

export function momentsShown({ moments }: History, show = 'notable'): Moment[] {
  return show === 'all' ? moments : moments.filter(show === 'trouble' ? isTrouble : isNotable)
}

interface Props {
  history: History
  show: string
  selected: number
  /** More steps are on their way. */
  behind: boolean
}

export function Timeline({ history, show, selected, behind }: Props) {
  const rows = useMemo(() => momentsShown(history, show), [history, show])
  const longest = useMemo(() => rows.reduce((most, { ms }) => Math.max(most, ms ?? 0), 1), [rows])
  const chosen = selected ? rows.findIndex(({ step }) => step.seq === selected) : -1
  const { viewport, first, scrolled } = useScrolling(rows.length, chosen)

  if (rows.length === 0 && !behind) {
    return show === 'trouble' ? (
      <Empty title="No trouble">No step has failed or been interrupted.</Empty>
    ) : (
      <Empty title="No steps yet">Each appears here as soon as it has ended.</Empty>
    )
  }
  return (
    <div
      class="timeline"
      ref={viewport}
      onScroll={scrolled}
      aria-busy={behind}
      style={{ '--row': `${ROW_PX}px`, maxHeight: `${ROWS_IN_VIEW * ROW_PX}px` }}
    >
      <div style={{ height: `${rows.length * ROW_PX}px`, paddingTop: `${first * ROW_PX}px` }}>
        {rows.slice(first, first + ROWS_IN_VIEW + 2 * SPARE_ROWS).map((moment, offset) => (
          <Row
            key={`${moment.step.seq} ${moment.idle}`}
            moment={moment}
            longest={longest}
            opens={rows[first + offset - 1]?.iteration !== moment.iteration}
            current={first + offset === chosen}
          />
        ))}
      </div>
    </div>
  )
}

/** Stays at the end as rows are added, until the user scrolls away or a row is chosen. */
function useScrolling(count: number, chosen: number) {
  const viewport = useRef<HTMLDivElement>(null)
  const atEnd = useRef(true)
  const [top, setTop] = useState(0)

  function scrolled() {
    if (!viewport.current) return
    const { scrollTop, scrollHeight, clientHeight } = viewport.current
    atEnd.current = scrollHeight - scrollTop - clientHeight < ROW_PX
    setTop(Math.floor(scrollTop / ROW_PX))
  }
  function scrollToRow(row: number) {
    viewport.current?.scrollTo(0, row * ROW_PX)
    scrolled()
  }
  useLayoutEffect(() => {
    if (atEnd.current && chosen < 0) scrollToRow(count)
  }, [count])
  useLayoutEffect(() => {
    const hidden = chosen < top || chosen >= top + ROWS_IN_VIEW
    if (chosen >= 0 && hidden) scrollToRow(chosen - ROWS_IN_VIEW / 2)
  }, [chosen])

  const first = Math.max(0, Math.min(top, count - ROWS_IN_VIEW) - SPARE_ROWS)
  return { viewport, first, scrolled }
}

function Row(props: { moment: Moment; longest: number; opens: boolean; current: boolean }) {
  const { moment, longest, opens, current } = props
  const { step, idle, iteration, at } = moment
  const ms = moment.ms ?? elapsed(at, null)
  // By the root, so that an hour's wait leaves a second's call visible.
  const width = `${100 * Math.min(1, Math.sqrt(Math.max(0, ms) / longest))}%`
  return (
    <a
      class={`row ${toneOfMoment(moment)}${opens ? ' opens' : ''}${idle ? ' idle' : ''}`}
      href={linkWith({ step: step.seq })}
      aria-current={current}
    >
      <span class="iteration" title={`Iteration ${iteration}`}>
        {opens && iteration > 0 && exact(iteration)}
      </span>
      <span class="name">{idle ? 'wait' : step.name}</span>
      <span class="line">
        <span class="clip">{headline(describe(moment))}</span>
        {!idle && <Marks moment={moment} />}
      </span>
      <span class="track wide-only">
        <span style={{ width }} />
      </span>
      <span class="end">{duration(ms)}</span>
      <time class="end muted wide-only" dateTime={at} title={dateTime(at)}>
        {clockTime(at)}
      </time>
    </a>
  )
}

function Marks({ moment: { step } }: { moment: Moment }) {
  // The other steps count an attempt for each wait, which is no retry.
  const retried = step.attempt > 1 && step.name !== 'authorize' && step.name !== 'join'
  return (
    <>
      {step.outcome === 'failed' && <Badge tone="bad">failed</Badge>}
      {step.outcome === 'interrupted' && <Badge tone="bad">crash</Badge>}
      {retried && <Badge tone="plain">attempt {step.attempt}</Badge>}
      {step.detail.changed && <Badge tone="warn">new prefix</Badge>}
    </>
  )
}
