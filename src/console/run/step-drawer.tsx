// One step: what it did, what was said in its iteration, and for a model call, what was sent.
import type { Run } from '../data/shapes.ts'
import { dateTime, duration, exact, money, percent, textOf } from '../format.ts'
import { linkWith, go, type Place } from '../place.ts'
import { Badge, toneOf } from '../ui/badge.tsx'
import { Dialog } from '../ui/dialog.tsx'
import { Facts } from '../ui/facts.tsx'
import { IconButton } from '../ui/icon.tsx'
import { Tabs } from '../ui/tabs.tsx'
import { Text } from '../ui/text.tsx'
import { ForkButton } from './fork.tsx'
import { callOf, describe, isTrouble, type History, type Moment } from './history.ts'
import { Request } from './request.tsx'
import { momentsShown } from './timeline.tsx'
import { Exchange } from './transcript.tsx'

interface Props {
  run: Run
  history: History
  query: Place['query']
  behind: boolean
}

export function StepDrawer({ run, history, query, behind }: Props) {
  const seq = Number(query.step)
  const moment = history.moments.find(({ step }) => step.seq === seq)
  const shown = momentsShown(history, query.show)
  // Replaced, so that Back leaves the drawer instead of retracing every step.
  const moveTo = (other: Moment | undefined) => ({
    disabled: !other,
    onClick: () => location.replace(linkWith({ step: other?.step.seq })),
  })
  const previous = moveTo(shown.findLast(({ step }) => step.seq < seq))
  const next = moveTo(shown.find(({ step }) => step.seq > seq))
  return (
    <Dialog
      drawer
      title={moment ? `Step ${seq}: ${moment.step.name}` : `Step ${query.step}`}
      onClose={() => go(linkWith({ step: null, part: null }))}
      tools={
        <>
          {moment && <ForkButton run={run} fromStep={seq} />}
          <IconButton name="up" label="Previous step" shortcut="k" {...previous} />
          <IconButton name="down" label="Next step" shortcut="j" {...next} />
        </>
      }
    >
      {moment ? (
        <StepDetail key={seq} {...{ run, history, moment }} part={query.part} />
      ) : (
        <p class="muted">{behind ? 'Loading…' : 'The run has no such step.'}</p>
      )}
    </Dialog>
  )
}

function StepDetail(props: { run: Run; history: History; moment: Moment; part?: string }) {
  const { run, history, moment } = props
  const { step, iteration, ms } = moment
  const { model, usage, window } = step.detail
  const through = callOf(history, moment)?.step.detail.through
  const sent = step.detail.through !== undefined
  const parts: Record<string, string> = {
    ...(sent && { request: 'Request' }),
    ...(through !== undefined && { reply: 'Reply and results' }),
    ...(sent && { raw: 'Exact body' }),
    record: 'Record',
  }
  const part = props.part && props.part in parts ? props.part : (Object.keys(parts)[0] ?? '')
  const account = usage && !isTrouble(moment) ? '' : describe(moment)
  const before = history.calls.findLast((call) => call.step.seq < step.seq)?.step

  return (
    <>
      <Facts
        layout="across"
        facts={{
          Outcome: <Badge tone={toneOf(step.outcome)}>{step.outcome}</Badge>,
          Iteration: iteration > 0 && exact(iteration),
          Attempt: step.attempt > 1 && step.attempt,
          Started: dateTime(step.startedAt),
          Duration: duration(ms ?? 0),
          Model: model,
          'Tokens in': usage && exact(usage.input),
          Cached: usage && percent(usage.cache, usage.input),
          'Of the window': usage && window && percent(usage.input, window),
          'Tokens out': usage && exact(usage.output),
          Cost: usage && usage.cost !== null && money(usage.cost),
        }}
      />
      {account && (
        <div class={`notice ${isTrouble(moment) ? 'bad' : 'plain'}`}>
          <Text text={account} />
        </div>
      )}
      <Tabs name="part" tabs={parts} current={part} />
      {(part === 'request' || part === 'raw') && (
        <Request runId={run.id} step={step} before={before} raw={part === 'raw'} />
      )}
      {part === 'reply' && through !== undefined && <Exchange run={run} through={through} />}
      {part === 'record' && <Text code text={textOf(step)} />}
    </>
  )
}
