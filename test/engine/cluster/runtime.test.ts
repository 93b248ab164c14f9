// The SQL above the engine, on PostgreSQL: that of the API's use cases and of the agent's steps.
import { expect, test } from 'vitest'
import { startApp } from '../../support/app.ts'
import { call } from '../../support/model-server.ts'

const ids = (items: { id: string }[]) => items.map(({ id }) => id)

test('agents work together, and their runs are listed, read and deleted', async () => {
  const app = await startApp({
    script({ turn, raw }) {
      if (!raw.includes('Lead the work')) return 'Helped\0.'
      const spawn = { agent: 'worker', instruction: 'Help.', returnMode: 'raw' }
      const letter = { agent: 'worker', message: 'Hello.' }
      return [call('agent_spawn', spawn), call('agent_message', letter), 'Led.'][turn]
    },
  })
  const create = () =>
    app.send(
      'POST',
      '/agents/worker/tasks',
      { input: 'Lead the work', tags: ['t'], priority: -3 },
      { 'idempotency-key': 'same' },
    )
  const [first, second] = await Promise.all([create(), create()])
  expect(second.body.id).toBe(first.body.id)
  const run = await app.settled(first.body)
  expect(run).toMatchObject({ status: 'completed', output: 'Led.', priority: -3 })

  const children = await app.all(`/runs?parentId=${run.id}`)
  expect(children.map(({ output }) => output)).toEqual(['Helped\0.', 'Helped\0.'])
  const filters = `tag=t&status=completed&agent=worker&mode=task&sessionId=${run.sessionId}`
  expect(ids(await app.all(`/runs?${filters}`))).toEqual([run.id])
  expect(ids((await app.get(`/runs?cursor=${children[1].id}`)).items)).toEqual([run.id])
  expect((await app.get('/status')).runs).toMatchObject({ completed: 3 })
  expect(await app.get(`/runs/${run.id}/steps/1`)).toEqual((await app.steps(run))[0])
  expect(await app.events(run)).toContainEqual(expect.objectContaining({ text: 'Led.' }))
  expect((await app.messages(run)).filter(({ role }) => role === 'tool')).toMatchObject([
    { content: expect.stringContaining('Helped') },
    { content: expect.stringContaining('Helped') },
  ])

  const sessions = await app.get('/sessions?agent=worker&mode=task&cursor=z')
  expect(ids(sessions.items)).toEqual([run.sessionId])
  await app.send('DELETE', `/sessions/${run.sessionId}`)
  expect(ids(await app.all('/runs'))).toEqual(ids(children))
})
