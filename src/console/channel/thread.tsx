// A thread's messages, and the box that adds one.
import { useState } from 'preact/hooks'
import { get, path, post } from '../data/api.ts'
import { PACE, useLive } from '../data/live.ts'
import type { Channel, Page, Post } from '../data/shapes.ts'
import { headline } from '../format.ts'
import { runLink } from '../place.ts'
import { Form, TextBox, type Filled } from '../ui/form.tsx'
import { Loaded } from '../ui/notices.tsx'
import { revealed, Text, When } from '../ui/text.tsx'

const PAGE_SIZE = 50
const AUTHOR = 'author'

interface Props {
  channel: Channel
  taskId?: string
}

/** The latest pages. Messages never change, so only those at either end are asked for again. */
function useMessages({ channel, taskId }: Props, pages: number) {
  const url = path`/channels/${channel.id}/messages`
  return useLive<Post[]>({
    key: url,
    cue: pages,
    async load(signal, known = []) {
      const read = async (query: object) =>
        (await get<Page<Post>>(url, signal, { taskId, limit: PAGE_SIZE, ...query })).items
      const [first, last] = [known[0], known.at(-1)]
      if (!first || !last) return read({ latest: true })
      const short = first.seq > 1 && known.length < pages * PAGE_SIZE
      const earlier = short ? await read({ before: first.id }) : []
      return [...earlier, ...known, ...(await read({ after: last.id }))]
    },
    pause: () => PACE.brisk,
  })
}

export function Thread({ channel, taskId }: Props) {
  const [pages, setPages] = useState(1)
  const [parent, setParent] = useState<Post>()
  const live = useMessages({ channel, taskId }, pages)
  const hint = channel.agents.length > 1 ? `Mention an agent as <@${channel.agents[0]}>…` : 'Write…'

  async function send({ author = '', body }: Filled) {
    await post(path`/channels/${channel.id}/messages`, {
      author,
      body,
      taskId,
      replyTo: parent?.id,
    })
    localStorage.setItem(AUTHOR, author)
    setParent(undefined)
  }
  return (
    <section class="card stack" aria-label="Thread">
      <Loaded live={live}>
        {(messages) => (
          <>
            {messages.length === 0 && <p class="muted">Nothing has been said.</p>}
            {(messages[0]?.seq ?? 1) > 1 && (
              <button onClick={() => setPages(Math.ceil(messages.length / PAGE_SIZE) + 1)}>
                Earlier
              </button>
            )}
            {messages.map((message) => (
              <Said key={message.id} message={message} onReply={() => setParent(message)} />
            ))}
          </>
        )}
      </Loaded>
      <Form send={send}>
        {parent && (
          <div class="line muted">
            <span class="clip">
              {revealed(`Replying to ${parent.author}: ${headline(parent.body)}`)}
            </span>
            <button type="button" class="link" onClick={() => setParent(undefined)}>
              Cancel
            </button>
          </div>
        )}
        <TextBox name="body" label="Message" placeholder={hint} shortcut="m" required />
        <div class="line">
          <input
            name="author"
            aria-label="Your name"
            placeholder="Your name"
            defaultValue={localStorage.getItem(AUTHOR) ?? ''}
            required
          />
          <button class="primary push">Send</button>
        </div>
      </Form>
    </section>
  )
}

function Said({ message, onReply }: { message: Post; onReply(this: void): void }) {
  const { author, authorKind, body, createdAt, runId, attachments, woke, notWoken } = message
  return (
    <article class={`said ${authorKind === 'agent' ? 'assistant' : 'user'}`}>
      <header class="line wrap">
        <b class="clip">{runId ? <a href={runLink(runId)}>{author}</a> : revealed(author)}</b>
        {woke.map((turn) => (
          <a key={turn.runId} class="muted" href={runLink(turn.runId)}>
            woke {turn.agent}
          </a>
        ))}
        <span class="muted push">
          <When at={createdAt} />
        </span>
        <button class="link" onClick={onReply}>
          Reply
        </button>
      </header>
      <Text text={body} fold={4000} />
      {attachments.map((file) => (
        <code key={file} class="clip">
          {file.split('/').at(-1)}
        </code>
      ))}
      {notWoken.map(({ agent, detail }) => (
        <small key={agent} class="muted">
          {agent ? `Did not wake ${agent}.` : 'Woke nobody.'} {detail}
        </small>
      ))}
    </article>
  )
}
