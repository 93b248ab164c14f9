// All runs, under those that need a person.
import { useState } from 'preact/hooks'
import { command } from '../brand.ts'
import { PACE, useAnswer } from '../data/live.ts'
import type { Agent, Page, Run } from '../data/shapes.ts'
import { go, linkTo, linkWith, useTitle, type Place } from '../place.ts'
import { Icon } from '../ui/icon.tsx'
import { Need } from '../ui/need.tsx'
import { Empty, Loaded } from '../ui/notices.tsx'
import { Tabs } from '../ui/tabs.tsx'
import { RunTable } from './run-table.tsx'

const PAGE_SIZE = 50
const NEEDS_AT_FIRST = 3
const MODES = ['task', 'chat', 'daemon', 'subagent']
const STATUSES = {
  '': 'All',
  running: 'Running',
  waiting: 'Waiting',
  pending: 'Pending',
  completed: 'Completed',
  failed: 'Failed',
  cancelled: 'Cancelled',
}

export function RunsPage({ query, needy }: { query: Place['query']; needy?: Page<Run> }) {
  const { status, agent, mode, tag, sessionId, parentId, cursor } = query
  const filters = { status, agent, mode, tag, sessionId, parentId, cursor }
  const runs = useAnswer<Page<Run>>('/runs', { ...filters, limit: PAGE_SIZE }, PACE.steady)
  useTitle('Runs')
  return (
    <>
      {needy?.items[0] && <Needs runs={needy.items} />}
      <header class="line">
        <h1>Runs</h1>
        <a class="button push" href={linkTo(['agents'])}>
          <Icon name="plus" /> New run
        </a>
      </header>
      <Filters query={query} />
      <Loaded live={runs}>
        {({ items, nextCursor }) => (
          <>
            {items.length > 0 && <RunTable runs={items} />}
            {items.length === 0 && <NoRuns filtered={Object.values(filters).some(Boolean)} />}
            <nav class="line" aria-label="Pages">
              {cursor && (
                <a class="button" href={linkWith({ cursor: null })}>
                  Newest
                </a>
              )}
              {nextCursor && (
                <a class="button push" href={linkWith({ cursor: nextCursor })}>
                  Older
                </a>
              )}
            </nav>
          </>
        )}
      </Loaded>
    </>
  )
}

function Needs({ runs }: { runs: Run[] }) {
  const [all, setAll] = useState(false)
  // Oldest first, so that a new one seldom moves a button from under the pointer.
  const shown = runs.toReversed().slice(0, all ? undefined : NEEDS_AT_FIRST)
  return (
    <section class="stack needs" aria-label="Needs a person">
      <h1>Needs a person</h1>
      {shown.map((run) => (
        <Need key={run.id} run={run} named />
      ))}
      {shown.length < runs.length && (
        <button onClick={() => setAll(true)}>Show {runs.length - shown.length} more</button>
      )}
    </section>
  )
}

function Filters({ query }: { query: Place['query'] }) {
  const agents = useAnswer<Page<Agent>>('/agents', { limit: 1000 }, PACE.never).value?.items ?? []
  const filter = (name: string, value: string) => go(linkWith({ [name]: value, cursor: null }))
  const choice = (name: string, options: string[]) => (
    <select
      aria-label={name}
      value={query[name] ?? ''}
      onChange={({ currentTarget }) => filter(name, currentTarget.value)}
    >
      {[...new Set(['', ...options, query[name] ?? ''])].map((option) => (
        <option key={option} value={option}>
          {option || `Any ${name}`}
        </option>
      ))}
    </select>
  )
  return (
    <div class="line wrap filters">
      <Tabs look="chips" name="status" tabs={STATUSES} current={query.status ?? ''} />
      <span class="push wide-only" />
      {(query.sessionId ?? query.parentId) && (
        <a class="button" href={linkWith({ sessionId: null, parentId: null, cursor: null })}>
          {query.sessionId ? 'One session' : 'One run’s children'} <Icon name="close" />
        </a>
      )}
      {choice(
        'agent',
        agents.map(({ name }) => name),
      )}
      {choice('mode', MODES)}
      <input
        key={query.tag}
        aria-label="tag"
        aria-keyshortcuts="/"
        placeholder="Tag"
        size={10}
        defaultValue={query.tag}
        onChange={({ currentTarget }) => filter('tag', currentTarget.value.trim())}
      />
    </div>
  )
}

function NoRuns({ filtered }: { filtered: boolean }) {
  return filtered ? (
    <Empty title="No run matches">
      <a href={linkTo(['runs'])}>Clear the filters</a>
    </Empty>
  ) : (
    <Empty title="No runs yet">
      <p>
        <a href={linkTo(['agents'])}>Give an agent a task</a>, and it appears here. So does one from
        a terminal:
      </p>
      <pre>{command} run assistant "What is in this folder?"</pre>
    </Empty>
  )
}
