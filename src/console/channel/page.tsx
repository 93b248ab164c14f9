// One channel: a thread, beside how its agents stand and its tasks.
import { path } from '../data/api.ts'
import { PACE, useAnswer } from '../data/live.ts'
import type { ChannelDetail, ChannelTask, Page } from '../data/shapes.ts'
import { linkTo, runLink, useTitle } from '../place.ts'
import { Badge, toneOf } from '../ui/badge.tsx'
import { Loaded } from '../ui/notices.tsx'
import { revealed, Text, When } from '../ui/text.tsx'
import { TaskCard, TaskList } from './tasks.tsx'
import { Thread } from './thread.tsx'

export function ChannelPage({ id, taskId }: { id: string; taskId?: string }) {
  const live = useAnswer<ChannelDetail>(path`/channels/${id}`, {}, PACE.steady)
  const listed = useAnswer<Page<ChannelTask>>(
    path`/channels/${id}/tasks`,
    { limit: 1000 },
    PACE.steady,
  )
  const tasks = listed.value?.items ?? []
  const task = tasks.find((it) => it.id === taskId)
  useTitle(live.value?.name ?? 'Channel')
  return (
    <Loaded live={live}>
      {(channel) => (
        <>
          <h1>
            <a href={linkTo(['channels', id])}>{revealed(channel.name)}</a>
          </h1>
          <div class="run">
            <div class="stack">
              {task && <TaskCard channel={channel} task={task} />}
              <Thread key={taskId} channel={channel} taskId={taskId} />
            </div>
            <aside class="stack">
              <Agents channel={channel} />
              <TaskList channel={channel} tasks={tasks} chosen={task} />
            </aside>
          </div>
        </>
      )}
    </Loaded>
  )
}

function Agents({ channel }: { channel: ChannelDetail }) {
  return (
    <section class="card stack" aria-label="Agents">
      <h2>Agents</h2>
      {channel.agentStates.map(({ agent, lastTurn, lastCompaction }) => (
        <div key={agent}>
          <div class="line">
            <b class="clip grow">{agent}</b>
            {lastTurn ? (
              <a href={runLink(lastTurn.runId)}>
                <Badge tone={lastTurn.status === 'waiting' ? 'warn' : toneOf(lastTurn.status)}>
                  {lastTurn.status}
                </Badge>
              </a>
            ) : (
              <Badge tone="plain">no turn yet</Badge>
            )}
          </div>
          {lastTurn?.detail && <Text text={lastTurn.detail} fold={200} />}
          {lastCompaction && (
            <small class="muted">
              Compaction {lastCompaction.status} <When at={lastCompaction.at} />
            </small>
          )}
        </div>
      ))}
    </section>
  )
}
