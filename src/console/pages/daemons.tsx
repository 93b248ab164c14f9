// The daemons: whether all is well, when each looks next, and what it found lately.
import { folder } from '../brand.ts'
import { useAction } from '../data/action.ts'
import { get, path, post } from '../data/api.ts'
import { PACE, useAnswer, useLive } from '../data/live.ts'
import type { Daemon, Page, Run } from '../data/shapes.ts'
import { dateTime, headline, textOf } from '../format.ts'
import { linkTo, runLink, useTitle } from '../place.ts'
import { Badge, standingOf, toneOf, type Tone } from '../ui/badge.tsx'
import { Facts } from '../ui/facts.tsx'
import { Icon } from '../ui/icon.tsx'
import { Empty, Loaded, Problem } from '../ui/notices.tsx'
import { Text, When } from '../ui/text.tsx'

const TICKS = 30

export function DaemonsPage() {
  const daemons = useAnswer<Page<Daemon>>('/daemons', { limit: 1000 }, PACE.steady)
  useTitle('Daemons')
  return (
    <>
      <h1>Daemons</h1>
      <Loaded live={daemons}>
        {({ items }) =>
          items.length > 0 ? (
            items.map((daemon) => <DaemonCard key={daemon.name} daemon={daemon} />)
          ) : (
            <NoDaemons />
          )
        }
      </Loaded>
    </>
  )
}

function DaemonCard({ daemon }: { daemon: Daemon }) {
  const { name, status, error, cron, timezone, nextTickAt, incident, lastTick } = daemon
  const action = useAction()
  const order = (verb: string) => () => action.act(() => post(path`/daemons/${name}/${verb}`))
  return (
    <section class="card stack" aria-label={name} aria-busy={action.busy}>
      <header class="line wrap">
        <h2 class="large">{name}</h2>
        <Badge tone={status === 'running' ? 'good' : toneOf(status)}>{status}</Badge>
        <button class="push" disabled={status === 'error'} onClick={order('trigger')}>
          <Icon name="bolt" /> Tick now
        </button>
        {status === 'stopped' ? (
          <button onClick={order('start')}>
            <Icon name="play" /> Start
          </button>
        ) : (
          <button onClick={order('stop')}>
            <Icon name="stop" /> Stop
          </button>
        )}
      </header>
      <Problem error={action.error ?? (error ? { message: error } : undefined)} />
      {incident && (
        <div class="notice bad">
          <b>
            Incident, opened <When at={incident.since} />
          </b>
          <Text text={incident.text} fold={600} />
        </div>
      )}
      <Facts
        layout="across"
        facts={{
          Schedule: cron ? <code>{cron}</code> : status !== 'error' && 'When triggered',
          'Time zone': cron && timezone,
          'Next tick': nextTickAt && <When at={nextTickAt} />,
          'Last tick': lastTick && <LastTick tick={lastTick} />,
          'Undelivered alerts': daemon.undelivered > 0 && daemon.undelivered,
        }}
      />
      <Ticks daemon={daemon} />
    </section>
  )
}

/** A slot that was missed or could not be served has no run. */
function LastTick({
  tick: { runId, at, verdict, text },
}: {
  tick: NonNullable<Daemon['lastTick']>
}) {
  return (
    <span class="line" title={text}>
      {runId ? (
        <a href={runLink(runId)}>
          <When at={at} />
        </a>
      ) : (
        <When at={at} />
      )}
      <Badge tone={toneOf(verdict)}>{verdict}</Badge>
    </span>
  )
}

function Ticks({ daemon: { name, lastTick } }: { daemon: Daemon }) {
  const filter = { mode: 'daemon', agent: name }
  const ticks = useLive({
    key: name,
    cue: lastTick?.runId,
    load: (signal) => get<Page<Run>>('/runs', signal, { ...filter, limit: TICKS }),
    pause: ({ items }) => (items.every((tick) => tick.endedAt) ? PACE.slow : PACE.steady),
  }).value?.items
  if (!ticks) return null
  if (ticks.length === 0) return <p class="muted">It has not ticked yet.</p>
  return (
    <div class="line wrap">
      <nav class="ticks" aria-label="Recent ticks, oldest first">
        {ticks.toReversed().map((tick) => {
          const { tone, words } = findingOf(tick)
          const label = `${dateTime(tick.createdAt)}: ${words}`
          return (
            <a
              key={tick.id}
              class={tone}
              href={runLink(tick.id)}
              title={label}
              aria-label={label}
            />
          )
        })}
      </nav>
      <a class="push" href={linkTo(['runs'], filter)}>
        All ticks
      </a>
    </div>
  )
}

function findingOf(tick: Run): { tone: Tone; words: string } {
  if (!tick.verdict) return standingOf(tick)
  const tone = tick.verdict === 'none' ? 'warn' : toneOf(tick.verdict)
  return { tone, words: headline(textOf(tick.output)) || tick.verdict }
}

function NoDaemons() {
  return (
    <Empty title="No daemons yet">
      <p>
        A daemon goes through a checklist on a schedule, and speaks up only when something is wrong.
        Write the checklist in <code>{folder}/heartbeats/&lt;agent&gt;.md</code>, and add this to
        the agent’s <code>agent.json</code>:
      </p>
      <pre>{'"modes": { "daemon": { "cron": "*/15 * * * *" } }'}</pre>
    </Empty>
  )
}
