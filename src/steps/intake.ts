// Moves mail into the transcript. It happens between iterations only, so that no message ever comes
// between a call and its result.
import { append } from '../context/entries.ts'
import { excerpt } from '../context/excerpt.ts'
import { readRun } from '../engine/records.ts'
import type { Effect } from '../engine/workflow.ts'
import type { Frame } from './frame.ts'
import { consume, mailFor, send, sessionMail, type Mail } from './mail.ts'
import { invokeSkill, type Invoked } from './skills.ts'
import { describeTask } from './task-report.ts'
import { resultLimitOf } from './window.ts'

export interface Intake {
  effects: Effect[]
  /** How much text was taken in. */
  chars: number
  hops: number
  skills: Invoked[]
  /** The run that took this one's own message in, while it was still queued. */
  takenBy?: string
}

export async function takeMail(frame: Frame): Promise<Intake> {
  const { state, context } = frame
  const { id, sessionId } = context.run
  const intake: Intake = { effects: [], chars: 0, hops: 0, skills: [] }
  const mail = await mailFor(context, 'taken', 'notice', 'nudge', 'interjection')
  if (state.begun && mail.length === 0) return intake
  const takenBy = mail.find((signal) => signal.name === 'taken')?.payload.runId
  if (takenBy) return { ...intake, takenBy }

  const inputs = new Map((await sessionMail(context, 'input')).map((input) => [input.runId, input]))
  const take = (runId: string) => {
    // The input is gone if its run was cancelled while queued.
    const input = inputs.get(runId)
    if (!input) return
    const { hops, letter, ...message } = input.payload
    const opens = runId === id && !letter
    intake.effects.push(consume(input), append('user', { ...message, input: opens }))
    if (runId !== id) intake.effects.push(send({ sessionId, runId }, 'taken', { runId: id }))
    const skill = invokeSkill(frame, message)
    if (skill) intake.skills.push(skill)
    intake.effects.push(...(skill?.effects ?? []))
    intake.chars += message.text.length + 1
    intake.hops = Math.max(intake.hops, hops)
  }

  intake.effects.push(...mail.map(consume))
  for (const notice of mail.filter((signal) => signal.name === 'notice')) {
    const text = await noticeText(frame, notice)
    if (text) intake.effects.push(append('note', { text }))
    intake.chars += text?.length ?? 0
  }
  take(id)
  for (const { name, payload } of mail) if (name !== 'notice') take(payload.runId)
  return intake
}

/** Nothing, for a question that has been answered in the meantime. */
async function noticeText(frame: Frame, { payload }: Mail<'notice'>): Promise<string | undefined> {
  const task = await frame.context.read((sql) => readRun(sql, payload.runId))
  if (!task) return `The task ${payload.runId} has ended, and has since been deleted.`
  if (payload.waitId !== undefined && task.waiting?.id !== payload.waitId) return undefined
  const report = describeTask(task)
  const shown = excerpt(report, resultLimitOf(frame))
  return shown === report ? report : `${shown}\ntask_status gives all of it.`
}
