// The channels, and a form that opens one.
import { post } from '../data/api.ts'
import { PACE, useAnswer } from '../data/live.ts'
import type { Agent, Channel, Page } from '../data/shapes.ts'
import { go, linkTo, useTitle } from '../place.ts'
import { Field, Form, type Filled } from '../ui/form.tsx'
import { Empty, Loaded } from '../ui/notices.tsx'
import { revealed } from '../ui/text.tsx'

export function ChannelsPage() {
  const channels = useAnswer<Page<Channel>>('/channels', { limit: 1000 }, PACE.steady)
  useTitle('Channels')
  return (
    <>
      <h1>Channels</h1>
      <div class="run">
        <Loaded live={channels}>{({ items }) => <Channels channels={items} />}</Loaded>
        <NewChannel />
      </div>
    </>
  )
}

function Channels({ channels }: { channels: Channel[] }) {
  if (channels.length === 0) {
    return (
      <Empty title="No channels yet">
        <p>A channel is a room in which people talk to several agents, and hand them tasks.</p>
      </Empty>
    )
  }
  return (
    <nav class="card flush" aria-label="Channels">
      {channels.map(({ id, name, agents, people }) => (
        <a key={id} class="row" href={linkTo(['channels', id])}>
          <span class="subject">
            <b class="clip">{revealed(name)}</b>
            <small class="clip">{revealed([...agents, ...people].join(', '))}</small>
          </span>
        </a>
      ))}
    </nav>
  )
}

function NewChannel() {
  const all = useAnswer<Page<Agent>>('/agents', { limit: 1000 }, PACE.slow).value?.items ?? []
  const names = all.filter(({ modes }) => 'chat' in modes).map(({ name }) => name)
  async function create(filled: Filled) {
    const agents = names.filter((name) => filled[`agent ${name}`])
    const { id } = await post<Channel>('/channels', { name: filled.name, agents })
    go(linkTo(['channels', id]))
  }
  return (
    <section class="card stack">
      <h2>New channel</h2>
      <Form send={create}>
        <Field label="Name">
          <input name="name" required />
        </Field>
        {names.map((name) => (
          <label key={name} class="line">
            <input type="checkbox" name={`agent ${name}`} /> {name}
          </label>
        ))}
        <button class="primary">Create</button>
      </Form>
    </section>
  )
}
