// A run that needs a person, with the means to answer it.
import { path, post } from '../data/api.ts'
import type { Run, Wait } from '../data/shapes.ts'
import { titleOf } from '../format.ts'
import { runLink } from '../place.ts'
import { RunBadge } from './badge.tsx'
import { Form, TextBox, type Filled } from './form.tsx'
import { Arguments, revealed, Text, When } from './text.tsx'

interface Props {
  run: Run
  wait: Wait
}

/** `named` is for any place but the run's own page. */
export function Need({ run, named = false }: { run: Run; named?: boolean }) {
  const wait = run.waiting
  if (!wait) return null
  const Answer = { approval: Approval, question: Question }[wait.reason] ?? Resumption
  return (
    <article class="card need stack">
      {named && (
        <header class="line">
          <RunBadge run={run} />
          <a class="clip" href={runLink(run.id)}>
            {titleOf(run)}
          </a>
          <span class="muted push">
            <When at={run.createdAt} />
          </span>
        </header>
      )}
      {/* Words that were typed for one wait are never sent to the next. */}
      <Answer key={wait.id} run={run} wait={wait} />
    </article>
  )
}

function respond({ run, wait }: Props, answer: object) {
  return post(path`/runs/${run.id}/respond`, { waitId: wait.id, ...answer })
}

function Approval(props: Props) {
  const { tool, arguments: args, reason = '', suggestions = [] } = props.wait.detail
  const send = ({ choice, message }: Filled) =>
    respond(props, {
      approve: choice === 'approve' || choice === 'always',
      allow: choice === 'always' ? suggestions : undefined,
      message,
    })
  return (
    <Form send={send}>
      <p>
        <b>{props.run.agent}</b> wants to call <code>{tool}</code>.{' '}
        <span class="muted">
          {revealed(reason)
            .split(/`([^`]*)`/)
            .map((part, index) => (index % 2 ? <code key={index}>{part}</code> : part))}
          .
        </span>
      </p>
      {/* Never folded: all of it is what is approved. */}
      <Arguments value={args} fold={Infinity} />
      <div class="line wrap">
        <input
          class="grow"
          name="message"
          aria-label="Note"
          placeholder="A note for the agent, if you like"
          // Enter would press the first button, and a note is as likely to go with a refusal.
          onKeyDown={(event) => event.key === 'Enter' && event.preventDefault()}
        />
        <button class="primary" name="choice" value="approve">
          Approve
        </button>
        {suggestions.length > 0 && (
          <button class="long" name="choice" value="always">
            Allow <code>{revealed(suggestions.join(', '))}</code> in this session
          </button>
        )}
        <button class="danger" name="choice" value="deny">
          Deny
        </button>
      </div>
    </Form>
  )
}

function Question(props: Props) {
  return (
    <Form send={({ message }) => respond(props, { message })}>
      <p>
        <b>{props.run.agent}</b> asks:
      </p>
      <Text text={props.wait.detail.question ?? ''} />
      <div class="line bottom">
        <TextBox name="message" label="Your answer" placeholder="Your answer" rows={1} required />
        <button class="primary">Answer</button>
      </div>
    </Form>
  )
}

function Resumption({ run, wait: { reason, detail, until } }: Props) {
  const why = {
    retries_exhausted: 'could not go on',
    crash_loop: `was interrupted three times in a row at the step ${detail.step}`,
  }[reason]
  return (
    <Form send={() => post(path`/runs/${run.id}/resume`)}>
      <div class="line">
        <p class="grow">
          <b>{run.agent}</b> {why ?? 'is paused'}.{' '}
          {until && (
            <span class="muted">
              It tries again by itself <When at={until} />.
            </span>
          )}
        </p>
        <button class="primary">Resume</button>
      </div>
      {detail.error && <Text code text={detail.error} />}
    </Form>
  )
}
