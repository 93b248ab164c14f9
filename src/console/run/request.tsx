// What a model was sent, and where that parts from the request before it.
import { useState } from 'preact/hooks'
import { getText, path } from '../data/api.ts'
import { PACE, useLive } from '../data/live.ts'
import type { Step } from '../data/shapes.ts'
import { counted, headline, rounded, textOf } from '../format.ts'
import { Badge } from '../ui/badge.tsx'
import { Loaded } from '../ui/notices.tsx'
import { Text } from '../ui/text.tsx'

const REASONS: Partial<Record<string, string>> = {
  mask: 'Old tool results were hidden to save room.',
  compaction: 'The earlier transcript was replaced by a summary.',
  tools: 'The list of tools changed.',
  prompt: 'The system prompt was rebuilt.',
  model: 'It went to another model.',
  images: 'Images that the provider refused were left out.',
}

/** Of the messages that the request before had too, so many are listed at first. */
const KNOWN_SHOWN = 6

interface WireMessage {
  role: string
  content?: unknown
  tool_calls?: { function: { name: string; arguments: string } }[] | null
}

interface Body {
  messages: WireMessage[]
  tools?: { function: { name: string } }[]
}

interface Props {
  runId: string
  step: Step
  /** The run's answered call before this one. */
  before: Step | undefined
  raw: boolean
}

export function Request({ runId, step, before, raw }: Props) {
  const live = useLive({
    key: `${runId} ${step.seq}`,
    async load(signal) {
      const sentBy = ({ seq }: Step) => getText(path`/runs/${runId}/steps/${seq}/request`, signal)
      const [text, earlier] = await Promise.all([sentBy(step), before && sentBy(before)])
      const read = (json: string) => JSON.parse(json) as Body
      return { text, body: read(text), previous: earlier ? read(earlier) : undefined }
    },
    pause: () => PACE.never,
  })
  return (
    <Loaded live={live}>
      {({ text, body, previous }) =>
        raw ? (
          <ExactBody text={text} name={`${runId}-${step.seq}.json`} />
        ) : (
          <>
            <Prefix step={step} before={before} />
            <Parts body={body} previous={previous} />
          </>
        )
      }
    </Loaded>
  )
}

function Prefix({ step: { detail }, before }: Pick<Props, 'step' | 'before'>) {
  if (detail.changed) {
    return (
      <p class="notice warn">
        <b>The cached prefix changed.</b>{' '}
        {detail.changed.map((reason) => REASONS[reason] ?? reason).join(' ')}
      </p>
    )
  }
  if (!before) return null
  return (
    <p class="notice good">
      It extends the request of step {before.seq} byte for byte, so a provider can serve that part
      from its cache.
    </p>
  )
}

const same = (a: unknown, b: unknown) => JSON.stringify(a) === JSON.stringify(b)

function Parts({
  body: { messages, tools, ...settings },
  previous,
}: {
  body: Body
  previous?: Body
}) {
  const [all, setAll] = useState(false)
  const markOf = (index: number) => {
    if (!previous || same(messages[index], previous.messages[index])) return undefined
    return index < previous.messages.length ? 'changed' : 'new'
  }
  const firstMarked = messages.findIndex((_, index) => markOf(index))
  const known = firstMarked < 0 ? messages.length : firstMarked
  // The system prompt and the input always show.
  const skipped = all || known < 2 * KNOWN_SHOWN ? 0 : known - KNOWN_SHOWN - 2
  const parts = messages.map((message, index) => (
    <Part key={index} name={message.role} text={textOfMessage(message)} mark={markOf(index)} />
  ))
  return (
    <div class="card flush parts">
      <Part name="settings" text={textOf(settings)} />
      {tools && (
        <Part
          name={counted(tools.length, 'tool')}
          gist={tools.map((tool) => tool.function.name).join(', ')}
          text={textOf(tools)}
          mark={previous && !same(tools, previous.tools) ? 'changed' : undefined}
        />
      )}
      {parts.slice(0, 2)}
      {skipped > 0 && (
        <button class="link" onClick={() => setAll(true)}>
          Show {counted(skipped, 'more message')}
        </button>
      )}
      {parts.slice(2 + skipped)}
    </div>
  )
}

function textOfMessage({ content, tool_calls: calls }: WireMessage): string {
  const called = (calls ?? []).map((call) => `${call.function.name} ${call.function.arguments}`)
  return [textOf(content ?? ''), ...called].filter(Boolean).join('\n\n')
}

function Part(props: { name: string; text: string; gist?: string; mark?: 'new' | 'changed' }) {
  const { name, text, gist = text, mark } = props
  const [open, setOpen] = useState(false)
  return (
    <details onToggle={({ currentTarget }) => setOpen(currentTarget.open)}>
      <summary class="line">
        <b>{name}</b>
        <span class="clip muted grow">{headline(gist)}</span>
        {mark && <Badge tone={mark === 'new' ? 'model' : 'warn'}>{mark}</Badge>}
        <small class="end" title="Characters">
          {rounded(text.length)}
        </small>
      </summary>
      {open && <Text code text={text} fold={20_000} />}
    </details>
  )
}

function ExactBody({ text, name }: { text: string; name: string }) {
  const body = new Blob([text], { type: 'application/json' })
  function download() {
    const link = document.createElement('a')
    link.href = URL.createObjectURL(body)
    link.download = name
    link.click()
    URL.revokeObjectURL(link.href)
  }
  return (
    <>
      <div class="line">
        <span class="muted">{counted(body.size, 'byte')}, as sent</span>
        <button class="push" onClick={download}>
          Download
        </button>
      </div>
      <Text code text={text} fold={50_000} />
    </>
  )
}
