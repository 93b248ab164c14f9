import { expect } from 'vitest'
import { prompts, received, scripted } from '../support/acp.ts'
import type { App } from '../support/app.ts'
import { sweep } from '../support/sweep.ts'
import { isRunning } from '../support/waiting.ts'

async function play(app: App) {
  const started = await app.start('[[ask make]]')
  const approved = new Set<string>()
  let run = await app.settled(started)
  for (; run.waiting; run = await app.settled(run)) {
    approved.add(run.waiting.id)
    await app.send('POST', `/runs/${run.id}/respond`, { waitId: run.waiting.id, approve: true })
  }

  expect(run.output).toBe('make: allow_once')
  const replies = (await app.messages(run)).filter(({ role }) => role === 'assistant')
  expect(replies).toHaveLength(1)
  // No approval is used twice, no prompt is repeated in silence, and all went to one session.
  const allowed = received(app, 'decision').filter(({ optionId }) => optionId === 'allow_once')
  expect(allowed.length).toBeLessThanOrEqual(approved.size)
  for (const text of prompts(app).slice(1)) expect(text).toContain('was interrupted')
  expect(new Set(received(app, 'prompt').map(({ sessionId }) => sessionId)).size).toBe(1)
  expect(received(app).filter(({ pid }) => isRunning(pid))).toEqual([])
}

await sweep('a hosted turn with an approval', {
  commits: 12,
  options: () => ({ agents: { worker: { provider: scripted() } } }),
  play,
})
