// One run. It is on screen after one request; its steps and events follow a page at a time.
import { useMemo } from 'preact/hooks'
import { get, path } from '../data/api.ts'
import { asList, paceOf, useFeed } from '../data/feed.ts'
import { useLive } from '../data/live.ts'
import type { Run, Step } from '../data/shapes.ts'
import { titleOf } from '../format.ts'
import { useTitle, type Place } from '../place.ts'
import { Loaded } from '../ui/notices.tsx'
import { Tabs } from '../ui/tabs.tsx'
import { Composer } from './composer.tsx'
import { Family } from './family.tsx'
import { Header } from './header.tsx'
import { historyOf } from './history.ts'
import { addNews, noNews } from './news.ts'
import { About, Log, Plan } from './panels.tsx'
import { Plots } from './plots.tsx'
import { Standing } from './standing.tsx'
import { StepDrawer } from './step-drawer.tsx'
import { Timeline } from './timeline.tsx'
import { Transcript } from './transcript.tsx'

const TABS = { timeline: 'Timeline', transcript: 'Transcript', log: 'Log' }
const VIEWS = { notable: 'Notable', trouble: 'Trouble', all: 'All steps' }

export function RunPage({ id, query }: { id: string; query: Place['query'] }) {
  const live = useLive({
    key: id,
    load: (signal) => get<Run>(path`/runs/${id}`, signal),
    pause: paceOf,
  })
  useTitle(live.value ? titleOf(live.value).slice(0, 60) : 'Run')
  return <Loaded live={live}>{(run) => <RunDetail run={run} query={query} />}</Loaded>
}

function RunDetail({ run, query }: { run: Run; query: Place['query'] }) {
  const steps = useFeed(run, path`/runs/${run.id}/steps`, asList<Step>())
  const events = useFeed(run, path`/runs/${run.id}/events`, { empty: noNews, add: addNews })
  const news = events.value?.sum ?? noNews
  const { inherited = 0 } = news
  const read = steps.value?.sum
  const history = useMemo(() => historyOf(read ?? [], inherited), [read, inherited])
  const { tab = run.mode === 'chat' ? 'transcript' : 'timeline', show = 'notable' } = query

  return (
    <>
      <Header run={run} />
      <div class="run">
        <div class="stack">
          <Standing run={run} news={news} />
          {history.calls.length > 1 && <Plots calls={history.calls} />}
          <section class="card flush">
            <header class="line wrap tabbed">
              <Tabs name="tab" tabs={TABS} current={tab} />
              {tab === 'timeline' && <Tabs look="chips" name="show" tabs={VIEWS} current={show} />}
            </header>
            <Loaded live={steps}>
              {({ behind }) => {
                if (tab === 'log') return <Log lines={news.log} />
                if (tab === 'transcript')
                  return <Transcript run={run} calls={history.calls} after={query.after} />
                return <Timeline {...{ history, show, behind }} selected={Number(query.step)} />
              }}
            </Loaded>
          </section>
          <Composer run={run} />
        </div>
        <aside class="stack">
          <Plan todos={news.plan} />
          <Family run={run} />
          <About run={run} history={history} />
        </aside>
      </div>
      {query.step && steps.value && (
        <StepDrawer {...{ run, history, query }} behind={steps.value.behind} />
      )}
    </>
  )
}
