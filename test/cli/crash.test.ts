// Real processes, and real SIGKILLs.
import { cpSync, existsSync, readdirSync, renameSync } from 'node:fs'
import { basename, dirname, join } from 'node:path'
import { setTimeout as delay } from 'node:timers/promises'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { findProject } from '../../src/definitions/project.ts'
import { openRoom } from '../channels/room.ts'
import { cli, launch, serve } from '../support/cli.ts'
import { onCluster } from '../support/cluster.ts'
import { call, turns, withoutNotes } from '../support/model-server.ts'
import { createProject, customTool } from '../support/project.ts'
import { eventually, fileText, isRunning, never } from '../support/waiting.ts'

const bashAllowed = { permissions: { allow: ['bash'] } }
const ONLY_FILES_ARE_ADOPTED = '--adopt takes over a SQLite file'

test('20 tasks append their lines once each, through SIGKILLs at random moments', async () => {
  const [TASKS, LINES] = [20, 4]
  const names = Array.from({ length: TASKS }, (_, task) => `task${task}`)
  let replies = 0
  const sandbox = await createProject({
    settings: bashAllowed,
    files: { shared: 'END' },
    script({ input, turn }) {
      // Each reply is unique, so a request shows which of them were committed.
      const text = `reply ${++replies}`
      const line = `${input} ${turn}`
      if (turn === LINES) return text
      const edit = call('edit_file', {
        path: 'shared',
        old_string: 'END',
        new_string: `${line}\nEND`,
      })
      return {
        text,
        ...(turn === 1 ? call('bash', { command: `echo ${line} >> ${input}` }) : edit),
      }
    },
  })
  let server = await serve(sandbox)
  const runs = await Promise.all(names.map((name) => server.start(name)))
  async function resumeParked() {
    for (const run of await server.all('/runs?status=waiting')) await server.act(run, 'resume')
  }

  const committedAt: { requests: number; iterations: Map<string, number> }[] = []
  for (const more of await fc.sample(fc.integer({ min: 1, max: 16 }), { seed: 7, numRuns: 5 })) {
    const enough = sandbox.model.received(sandbox.model.requests.length + more).then(() => true)
    // A node gets its runs back only after Temporal's time-out, so they may park long after its start.
    while (!(await Promise.race([enough, delay(1000)]))) await resumeParked()
    const listed = await server.all('/runs')
    await server.kill()
    const iterations = new Map<string, number>(listed.map((run) => [run.input, run.iterations]))
    committedAt.push({ requests: sandbox.model.requests.length, iterations })
    server = await serve(sandbox)
    await resumeParked()
    if (sandbox.model.requests.length > TASKS * LINES) break
  }
  for (const run of runs) {
    while ((await server.settled(run)).waiting?.reason === 'crash_loop')
      await server.act(run, 'resume')
    expect((await server.settled(run)).status).toBe('completed')
  }

  const expected = names.flatMap((name) => [0, 2, 3].map((turn) => `${name} ${turn}`))
  expect(sandbox.read('shared').split('\n').sort()).toEqual([...expected, 'END'].sort())
  for (const name of names) expect(sandbox.read(name)).toBe(`${name} 1\n`)
  expect(committedAt.length).toBeGreaterThan(1)
  for (const { requests, iterations } of committedAt) {
    const repeated = sandbox.model.requests
      .slice(requests)
      .filter(({ input, turn }) => turn < iterations.get(input)!)
    expect(repeated).toEqual([])
  }
  // A reply that any request was built on is in every later request of its task.
  for (const name of names) {
    const histories = sandbox.model.requests
      .filter(({ input }) => input === name)
      .map(({ raw }) => raw.match(/reply \d+"/g)?.join() ?? '')
    for (const [at, history] of histories.slice(1).entries())
      expect(history.startsWith(histories[at])).toBe(true)
  }
})

test('a command outlives the server: one execution, with its real output and exit code', async () => {
  const command = 'echo x >> executions; sleep 3; echo done; exit 7'
  const sandbox = await createProject({
    settings: bashAllowed,
    script: turns(call('bash', { command }), 'Noted.'),
  })
  const first = await serve(sandbox)
  const run = await first.start()
  await fileText(sandbox.path('executions'))
  await first.kill()

  const second = await serve(sandbox)
  expect((await second.settled(run)).status).toBe('completed')
  expect(sandbox.model.requests[1].results.map(withoutNotes)).toEqual(['done\nExit code: 7'])
  expect(sandbox.read('executions')).toBe('x\n')
  await eventually(() => !existsSync(join(sandbox.project.instance, 'spool', run.id)))
})

test('a time-out holds while the server is down', async () => {
  const args = { command: 'echo $$ > pid; sleep 600', timeoutSeconds: 1 }
  const sandbox = await createProject({
    settings: bashAllowed,
    script: turns(call('bash', args), 'Noted.'),
  })
  const first = await serve(sandbox)
  const run = await first.start()
  const pid = await fileText(sandbox.path('pid'))
  await first.kill()
  await eventually(() => !isRunning(pid))

  await (await serve(sandbox)).settled(run)
  expect(sandbox.model.requests[1].results[0]).toMatch(/timed out/i)
})

test('a command that a killed `run` left behind is ended by `cancel`, with no server', async () => {
  const script = turns(call('bash', { command: 'sleep 600 & echo $! > pid; wait' }))
  const sandbox = await createProject({ settings: bashAllowed, script })
  const running = launch(sandbox, ['run', 'worker', 'Go.'])
  const [id] = await running.prints('stderr', /run_\w+/)
  const pid = await fileText(sandbox.path('pid'))
  await running.kill()
  expect(isRunning(pid)).toBe(true)
  expect(await cli(sandbox, 'cancel', id)).toMatchObject({
    code: 0,
    stdout: `${id} is cancelled.\n`,
  })
  await eventually(() => !isRunning(pid))
})

test('each replay policy of a custom tool does what it says under SIGKILL', async () => {
  // Hangs the first time, after its effect.
  const source = (name: string) => `async (_, { workspace, idempotencyKey }) => {
    const fs = require('fs'), file = workspace + '/${name}'
    const again = fs.existsSync(file)
    fs.appendFileSync(file, idempotencyKey + '\\n')
    return again ? 'second time' : new Promise(() => {})
  }`
  const policies = ['repeat', 'keyed', 'once']
  const sandbox = await createProject({
    files: Object.assign(
      {},
      ...policies.map((replay) => customTool(replay, source(replay), { replay })),
    ),
    script: turns(
      ({ input }) => call(input),
      ({ results }) => withoutNotes(results[0]),
    ),
  })
  const first = await serve(sandbox)
  const runs = await Promise.all(policies.map((policy) => first.start(policy)))
  const keys = await Promise.all(policies.map((policy) => fileText(sandbox.path(policy))))
  await first.kill()

  const outputs = (await Promise.all(runs.map((await serve(sandbox)).settled))).map(
    ({ output }) => output,
  )
  expect(outputs).toEqual([
    'second time',
    'second time',
    expect.stringContaining('outcome is unknown'),
  ])
  expect(policies.map(sandbox.read)).toEqual([keys[0].repeat(2), keys[1].repeat(2), keys[2]])
})

test('with no server, a command advances only the run that it is asked about', async () => {
  const sandbox = await createProject({ script: never })
  const server = await serve(sandbox)
  const [one, other] = [await server.start('one'), await server.start('other')]
  await sandbox.model.received(2)
  await server.kill()

  sandbox.model.script = ({ input }) => `Did ${input}.`
  expect(await cli(sandbox, 'resume', one.id)).toMatchObject({ code: 0, stdout: 'Did one.\n' })
  expect(sandbox.model.requests).toHaveLength(3)
  expect(await cli(sandbox, 'resume', '--all')).toMatchObject({
    code: 0,
    stdout: `${other.id} completed\n`,
  })
})

test('a full disk gives errors, and loses nothing that was acknowledged', async ({ skip }) => {
  skip(onCluster, 'a node’s disk holds no state: see engine/cluster/outages.test.ts')
  const sandbox = await createProject()
  // No file may grow past 1 MB, which to SQLite is what a full disk is.
  const full = await serve(sandbox, [], { via: ['bash', '-c', 'ulimit -f 1024; exec "$@"', '-'] })
  const acknowledged: string[] = []
  const send = () => full.send('POST', '/agents/worker/tasks', { input: 'x'.repeat(20_000) })
  let reply = await send()
  for (; reply.status === 202; reply = await send()) acknowledged.push(reply.body.id)
  expect([reply.status, reply.body.error.code]).toEqual([503, 'storage_failed'])
  expect(acknowledged.length).toBeGreaterThan(0)
  expect((await full.get('/health')).status).toBe('ok')
  await full.kill()

  const roomy = await serve(sandbox)
  expect((await roomy.all('/runs')).map(({ id }) => id).reverse()).toEqual(acknowledged)
  for (const id of acknowledged) expect((await roomy.settled(id)).status).toBe('completed')
})

test('a project that has moved is named at the start, and --adopt takes its runs over', async ({
  skip,
}) => {
  skip(onCluster, ONLY_FILES_ARE_ADOPTED)
  const sandbox = await createProject({
    script: never,
    agents: { worker: {}, watcher: { modes: { daemon: { triggers: ['task.needs_person'] } } } },
    files: { notes: 'moved along' },
  })
  const before = await serve(sandbox)
  const run = await before.start()
  const room = await openRoom(before, ['worker'])
  const task = await room.task()
  await before.send('PUT', `${room.path}/tasks/1/properties/workspace.mode`, { value: 'isolated' })
  const [turn] = (await room.say('Go.', { taskId: task.id })).woke
  await before.kill()
  const root = join(sandbox.user, 'renamed')
  renameSync(sandbox.root, root)
  const moved = { root, env: sandbox.env, project: findProject({ cwd: root, env: sandbox.env }) }

  const empty = await serve(moved)
  const [, name] = await empty.prints('stderr', /stop this server .* --adopt (\S+)/)
  expect(name).toBe(basename(sandbox.project.instance))
  // A tick is no reason to refuse: the server that gives the hint may have made it by itself.
  sandbox.model.script = () => 'HEARTBEAT_OK'
  await empty.settled(await empty.post('/daemons/watcher/trigger'))
  expect(await cli(moved, 'start', '--adopt', name)).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/already running.*Stop it first: khabot stop/),
  })
  await empty.kill('SIGTERM')

  sandbox.model.script = turns(call('read_file', { path: 'notes' }), ({ last }) => last)
  const after = await serve(moved, ['--adopt', name])
  expect((await after.settled(run)).output).toBe('moved along')
  const { instance } = moved.project
  const { sessionId } = await after.settled(turn.runId)
  expect([await after.get(room.path), await after.get(`/sessions/${sessionId}`)]).toMatchObject([
    { workspace: root },
    { workspace: join(instance, 'workspaces', task.id) },
  ])
  const [own, aside] = readdirSync(dirname(instance)).sort()
  expect([own, aside]).toEqual([basename(instance), expect.stringMatching(/\.replaced-\d+$/)])
  expect(readdirSync(join(dirname(instance), aside))).toContain('data.db')
})

test('--adopt also mends a database that moved along with its project', async ({ skip }) => {
  skip(onCluster, ONLY_FILES_ARE_ADOPTED)
  const sandbox = await createProject({
    settings: { storage: { path: 'state/runs.db' } },
    script: turns(call('ask_user', { question: 'Now?' })),
  })
  const { sessionId } = JSON.parse((await cli(sandbox, 'run', 'worker', 'x', '--json')).stdout)
  const root = join(sandbox.user, 'renamed')
  renameSync(sandbox.root, root)
  const moved = { root, env: sandbox.env, project: findProject({ cwd: root, env: sandbox.env }) }
  const server = await serve(moved, ['--adopt', basename(sandbox.project.instance)])
  expect((await server.get(`/sessions/${sessionId}`)).workspace).toBe(root)
})

test.for([
  { home: 'is inside the project, and moves with it', from: 'project', to: 'renamed' },
  { home: 'is inside the old place, and stays', from: '.', to: 'project' },
])(
  '--adopt finds a workspace in the instance if the home $home',
  async ({ from, to }, { skip }) => {
    skip(onCluster, ONLY_FILES_ARE_ADOPTED)
    const sandbox = await createProject()
    const placeAt = (folder: string) => {
      const root = join(sandbox.user, folder)
      const env = { ...sandbox.env, KHABOT_HOME: join(from === '.' ? sandbox.user : root, 'home') }
      return { root, env, project: findProject({ cwd: root, env, project: '.' }) }
    }
    const old = placeAt(from)
    cpSync(sandbox.project.folder, old.project.home, { recursive: true })
    const before = await serve(old)
    const room = await openRoom(before, ['worker'])
    const task = await room.task()
    await before.send('PUT', `${room.path}/tasks/1/properties/workspace.mode`, {
      value: 'isolated',
    })
    const [turn] = (await room.say('Go.', { taskId: task.id })).woke
    const { sessionId } = await before.settled(turn.runId)
    await before.kill()
    if (from !== '.') renameSync(old.root, join(sandbox.user, to))

    const moved = placeAt(to)
    const after = await serve(moved, ['--adopt', basename(old.project.instance)])
    expect([await after.get(room.path), await after.get(`/sessions/${sessionId}`)]).toMatchObject([
      { workspace: moved.root },
      { workspace: join(moved.project.instance, 'workspaces', task.id) },
    ])
  },
)
