// A channel's tasks: the list of them, and the one whose thread is open.
import { useAction } from '../data/action.ts'
import { patch, path, post } from '../data/api.ts'
import type { Channel, ChannelTask } from '../data/shapes.ts'
import { spoken } from '../format.ts'
import { go, linkTo } from '../place.ts'
import { Badge, toneOf } from '../ui/badge.tsx'
import { Facts } from '../ui/facts.tsx'
import { Field, Form, TextBox, type Filled } from '../ui/form.tsx'
import { Problem } from '../ui/notices.tsx'
import { revealed, Text } from '../ui/text.tsx'

const STATUSES: ChannelTask['status'][] = ['open', 'in_progress', 'in_review', 'done', 'cancelled']

const taskLink = (channel: Channel, { id }: ChannelTask) =>
  linkTo(['channels', channel.id], { task: id })

function Members({ channel }: { channel: Channel }) {
  return (
    <>
      <option value="">nobody</option>
      {[...channel.agents, ...channel.people].map((name) => (
        <option key={name}>{name}</option>
      ))}
    </>
  )
}

export function TaskList(props: { channel: Channel; tasks: ChannelTask[]; chosen?: ChannelTask }) {
  const { channel, tasks, chosen } = props
  async function create(filled: Filled) {
    go(taskLink(channel, await post<ChannelTask>(path`/channels/${channel.id}/tasks`, filled)))
  }
  return (
    <section class="card stack" aria-label="Tasks">
      <h2>Tasks</h2>
      {tasks.toReversed().map((task) => (
        <a key={task.id} class="line" href={taskLink(channel, task)} aria-current={task === chosen}>
          <span class="clip grow">{revealed(`${task.seq}. ${task.title}`)}</span>
          <Badge tone={toneOf(task.status)}>{spoken(task.status)}</Badge>
        </a>
      ))}
      <details>
        <summary>New task</summary>
        <Form send={create}>
          <Field label="Title">
            <input name="title" required />
          </Field>
          <TextBox name="description" label="Description" placeholder="Description" />
          <Field label="Assign to">
            <select name="assignee">
              <Members channel={channel} />
            </select>
          </Field>
          <button>Add</button>
        </Form>
      </details>
    </section>
  )
}

export function TaskCard({ channel, task }: { channel: Channel; task: ChannelTask }) {
  const { act, error } = useAction()
  const change = (changes: object) =>
    act(() => patch(path`/channels/${channel.id}/tasks/${task.id}`, changes))
  const properties = Object.entries(task.properties).map(
    ([key, value]) => [key, <Text key={key} text={value} fold={200} />] as const,
  )
  const heartbeat = task.heartbeatIntervalMs && `every ${task.heartbeatIntervalMs / 1000} s`
  return (
    <section class="card stack" aria-label="Task">
      <h2 class="large">{revealed(`${task.seq}. ${task.title}`)}</h2>
      {task.description && <Text text={task.description} />}
      <div class="fields">
        <Field label="Status">
          <select
            value={task.status}
            onChange={({ currentTarget }) => change({ status: currentTarget.value })}
          >
            {STATUSES.map((status) => (
              <option key={status} value={status}>
                {spoken(status)}
              </option>
            ))}
          </select>
        </Field>
        <Field label="Assignee">
          <select
            value={task.assignee ?? ''}
            onChange={({ currentTarget }) => change({ assignee: currentTarget.value || null })}
          >
            <Members channel={channel} />
          </select>
        </Field>
      </div>
      <Facts layout="across" facts={{ Heartbeat: heartbeat, ...Object.fromEntries(properties) }} />
      <Problem error={error} />
    </section>
  )
}
