// Words for the agent: the next turn of a chat, or a correction to a run under way.
import { useState } from 'preact/hooks'
import { path, post } from '../data/api.ts'
import type { Run } from '../data/shapes.ts'
import { go, runLink } from '../place.ts'
import { Form, TextBox, type Filled } from '../ui/form.tsx'

export function Composer({ run }: { run: Run }) {
  const [sent, setSent] = useState(false)
  const { id, agent, mode, sessionId, endedAt } = run
  if (endedAt && mode !== 'chat') return null

  async function send({ message, followup }: Filled) {
    setSent(false)
    const next = await (endedAt
      ? post<Run>(path`/agents/${agent}/chat?wait=0`, { message, sessionId })
      : post<Run>(path`/runs/${id}/messages`, { message, followup: followup !== undefined }))
    if (endedAt ?? followup) go(runLink(next.id))
    else setSent(true)
  }
  const label = endedAt ? `Reply to ${agent}` : `Steer ${agent}`
  return (
    <Form send={send}>
      <div class="line bottom">
        <TextBox
          name="message"
          label={label}
          placeholder={`${label}…`}
          rows={1}
          shortcut="m"
          required
        />
        <button class={endedAt ? 'primary' : undefined}>Send</button>
      </div>
      {!endedAt && (
        <div class="line wrap muted">
          <label class="line">
            <input type="checkbox" name="followup" /> Hold it until this run has ended
          </label>
          <span class="push" role="status">
            {sent && 'Sent. It is read before the next model call.'}
          </span>
        </div>
      )}
    </Form>
  )
}
