// All that was said in a run's session, a page at a time.
import { useState } from 'preact/hooks'
import { path } from '../data/api.ts'
import { asList, useFeed } from '../data/feed.ts'
import type { Message, Run } from '../data/shapes.ts'
import { clockTime, counted, dateTime } from '../format.ts'
import { linkWith } from '../place.ts'
import { Badge } from '../ui/badge.tsx'
import { Loaded } from '../ui/notices.tsx'
import { Arguments, Text } from '../ui/text.tsx'
import type { Call } from './history.ts'

const PAGE_SIZE = 100

function useMessages(run: Run, after: number, mostPages: number) {
  const reading = { ...asList<Message>(), after, pageSize: PAGE_SIZE, mostPages }
  return useFeed(run, path`/sessions/${run.sessionId}/messages`, reading)
}

/** Where to start, so that the call's reply is on the first page, with some of what led to it. */
function leadingTo(call: Call | undefined): number {
  return Math.max(0, (call?.step.detail.through ?? 0) - PAGE_SIZE / 2)
}

export function Transcript(props: { run: Run; calls: Call[]; after?: string }) {
  const { run, calls } = props
  const after = props.after ? Number(props.after) : leadingTo(calls[0])
  const [pages, setPages] = useState(1)
  const live = useMessages(run, after, pages)
  // A daemon's ticks share a session, but none of them sees another's words.
  const alone = run.mode === 'daemon'
  return (
    <Loaded live={live}>
      {({ sum: read, behind }) => {
        const messages = alone ? read.filter(({ runId }) => runId === run.id) : read
        const earlier = after > 0 && messages[0] === read[0]
        const later = behind && messages.at(-1) === read.at(-1)
        return (
          <div class="padded stack">
            {earlier && (
              <a class="button" href={linkWith({ after: Math.max(0, after - PAGE_SIZE) })}>
                Earlier
              </a>
            )}
            {messages.length === 0 && <p class="muted">Nothing has been said.</p>}
            {messages.map((message) => (
              <Said key={message.seq} message={message} agent={run.agent} />
            ))}
            {later && (
              <div class="line">
                <button class="grow" onClick={() => setPages(pages + 1)}>
                  Show more
                </button>
                <a class="button" href={linkWith({ after: leadingTo(calls.at(-1)) })}>
                  Skip to the end
                </a>
              </div>
            )}
          </div>
        )
      }}
    </Loaded>
  )
}

/** The reply to one model call, and what came of it before the next. */
export function Exchange({ run, through }: { run: Run; through: number }) {
  return (
    <Loaded live={useMessages(run, through, 1)}>
      {({ sum: messages }) => {
        const next = messages.filter(({ role }) => role === 'assistant')[1]?.seq ?? Infinity
        return messages
          .filter(({ seq, runId }) => seq < next && runId === run.id)
          .map((message) => <Said key={message.seq} message={message} agent={run.agent} />)
      }}
    </Loaded>
  )
}

function Said({ message, agent }: { message: Message; agent: string }) {
  const { role, at, content, from, tool, failed, reasoning, toolCalls, images } = message
  const speaker = {
    user: from ?? 'User',
    assistant: agent,
    tool: `Result of ${tool}`,
    note: 'Note from the runtime',
    summary: 'Summary, written at a compaction',
  }[role]
  return (
    <article class={`said ${role}`}>
      <header class="line">
        <b class="clip">{speaker}</b>
        {failed && <Badge tone="bad">failed</Badge>}
        {images ? <Badge tone="plain">{counted(images, 'image')}</Badge> : null}
        <time class="muted push" dateTime={at} title={dateTime(at)}>
          {clockTime(at)}
        </time>
      </header>
      {reasoning && (
        <details>
          <summary>Reasoning</summary>
          <Text text={reasoning} />
        </details>
      )}
      {content && (
        <Text text={content} code={role === 'tool'} fold={role === 'tool' ? 800 : 4000} />
      )}
      {toolCalls?.map((call, index) => (
        <div key={index} class="call">
          <code>{call.name}</code>
          <Arguments value={parsed(call.arguments)} fold={400} />
        </div>
      ))}
    </article>
  )
}

/** A model's arguments need not be JSON. */
function parsed(text: string): unknown {
  try {
    return JSON.parse(text)
  } catch {
    return text
  }
}
