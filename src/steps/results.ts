// Turns what calls came to into entries and events. Every result passes through here, so this is
// where secrets are taken out and long texts are cut.
import { append, type Body, type Result } from '../context/entries.ts'
import { excerpt } from '../context/excerpt.ts'
import { toDocument } from '../engine/documents.ts'
import type { Effect } from '../engine/workflow.ts'
import type { Output } from '../tools/tool.ts'
import { activity } from './activity.ts'
import { fingerprint, type Requested } from './calls.ts'
import type { Frame } from './frame.ts'
import { resultLimitOf } from './window.ts'

const MAX_STORED_CHARS = 64 * 2 ** 20

type Extras = Pick<Result, 'said' | 'settles'> & Pick<Body<'pending'>, 'args'>

export class Results {
  readonly effects: Effect[] = []
  readonly #frame: Frame
  readonly #limit: number

  /** Make it before running anything: it reads the settings, which can fail. */
  constructor(frame: Frame, limit = resultLimitOf(frame)) {
    this.#frame = frame
    this.#limit = limit
  }

  add(call: Requested, output: Output, { said, settles, args }: Extras = {}): void {
    const { index, name: tool } = call
    const { pending, images, failed, skill } = output
    this.effects.push(...(output.effects ?? []))
    if (pending) {
      const subagent = 'runId' in pending ? pending : undefined
      this.effects.push(
        append('pending', { index, tool, pending, args }),
        activity(call, 'waiting', '', subagent),
      )
      return
    }

    const all = excerpt(this.#frame.services.secrets().redact(output.text), MAX_STORED_CHARS)
    const text = excerpt(all, this.#limit, this.#nextSeq())
    const whole = text === all ? undefined : toDocument(all)
    if (whole) this.effects.push({ kind: 'store', document: whole })
    const unknown = output.unknown ? fingerprint(call) : undefined
    const awaited = this.#frame.transcript.current?.pending.get(index)?.pending
    this.effects.push(
      append('result', {
        index,
        tool,
        text,
        whole: whole?.hash,
        images,
        failed,
        unknown,
        skill,
        said,
        settles,
      }),
      activity(
        call,
        failed ? 'failed' : 'completed',
        text,
        awaited && 'runId' in awaited ? awaited : undefined,
      ),
    )
  }

  #nextSeq(): number {
    const appended = this.effects.filter(({ kind }) => kind === 'append').length
    return this.#frame.context.journal.length + appended + 1
  }
}
