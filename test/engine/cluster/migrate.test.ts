import { existsSync } from 'node:fs'
import { join } from 'node:path'
import { expect, test } from 'vitest'
import { cli, serve } from '../../support/cli.ts'
import { clusterFor } from '../../support/cluster.ts'
import { call } from '../../support/model-server.ts'
import { createProject } from '../../support/project.ts'
import { fileText } from '../../support/waiting.ts'

const command = 'echo $$ >> started; until [ -e released ]; do sleep 0.05; done; echo collected'

test('an instance moves in with its history, its memory and its waiting runs, which then finish', async () => {
  const first: Record<string, ReturnType<typeof call>> = {
    Listen: call('signal_wait', { name: 'go' }),
    Sleep: call('sleep', { seconds: 5 }),
    Ask: call('bash', { command: 'echo approved' }),
    Run: call('bash', { command }),
    Delegate: call('agent_spawn', { agent: 'worker', instruction: 'Job: Listen' }),
  }
  const sandbox = await createProject({
    cluster: false,
    script: ({ raw, turn }) => {
      const job = /Job: (\w+)/.exec(raw)![1]
      if (job === 'Recall') return raw.includes('Tea at five') ? 'Known.' : 'No.'
      if (job === 'Long') return turn < 30 ? call('todo_read', {}) : 'Done\0.'
      return turn === 0 ? first[job] : 'Done.'
    },
    files: { '.khabot/memory/agents/worker/MEMORY.md': '- Tea at five.\n' },
  })
  const old = await serve(sandbox)
  const history = await old.task('Job: Long')
  const steps = await old.steps(history)
  const listening = await old.waiting(await old.start('Job: Listen'), 'signal')
  const asking = await old.task('Job: Ask')
  const parent = await old.waiting(await old.start('Job: Delegate'), 'agent')
  const running = await old.start('Job: Run', { allow: ['bash'] })
  const started = await fileText(sandbox.path('started'))
  const sleeping = await old.waiting(await old.start('Job: Sleep'), 'sleep')

  expect(await cli(sandbox, 'cluster', 'migrate')).toMatchObject({ code: 2 })
  sandbox.configure({ cluster: await clusterFor(sandbox.project) })
  expect((await cli(sandbox, 'cluster', 'migrate')).stderr).toContain('server first')
  await old.kill()
  sandbox.write({ released: '' })
  const { stdout } = await cli(sandbox, 'cluster', 'migrate', '--json')
  expect(JSON.parse(stdout)).toMatchObject({ memoryFiles: 1, runs: 7 })
  expect(existsSync(join(sandbox.project.instance, 'data.db'))).toBe(false)

  const node = await serve(sandbox)
  expect(await node.get(`/runs/${history.id}`)).toEqual(history)
  expect(await node.steps(history)).toEqual(steps)
  const [child] = await node.all(`/runs?parentId=${parent.id}`)
  for (const run of [listening, child]) await node.act(run, 'signals/go', {})
  await node.act(asking, 'respond', { waitId: asking.waiting!.id, approve: true })
  for (const run of [listening, asking, parent, running, sleeping]) {
    expect(await node.settled(run)).toMatchObject({ output: 'Done.' })
  }
  expect(JSON.stringify(await node.messages(running))).toContain('"collected\\n"')
  expect(sandbox.read('started')).toBe(started)
  expect(await node.task('Job: Recall')).toMatchObject({ output: 'Known.' })
})

test('a cluster that has work of its own is left as it is, and so is the instance', async () => {
  const sandbox = await createProject({ cluster: false })
  await cli(sandbox, 'run', 'worker', 'On SQLite.')
  sandbox.configure({ cluster: await clusterFor(sandbox.project) })
  const node = await serve(sandbox)
  await node.prints('stderr', /cluster migrate/)
  await node.task()
  await node.kill('SIGTERM')

  const refused = await cli(sandbox, 'cluster', 'migrate')
  expect(refused).toMatchObject({ code: 2, stderr: expect.stringContaining('already has') })
  sandbox.configure({})
  expect((await cli(sandbox, 'runs')).stdout).toContain('On SQLite.')
})
