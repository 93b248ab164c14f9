import { hash } from 'node:crypto'
import { readFileSync } from 'node:fs'
import { fileURLToPath } from 'node:url'
import { describe, expect, test } from 'vitest'
import { Catalog } from '../../../src/definitions/catalog.ts'
import { examine } from '../../../src/runtime/doctor.ts'
import { prompts, received, scripted } from '../../support/acp.ts'
import { startApp, type App, type AppOptions } from '../../support/app.ts'
import { serve } from '../../support/cli.ts'
import { FakeClock } from '../../support/clock.ts'
import { call } from '../../support/model-server.ts'
import { createProject, type Sandbox } from '../../support/project.ts'
import { eventually, isRunning } from '../../support/waiting.ts'

const PNG =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg=='
const attachments = [
  { filename: 'dot.png', contentType: 'image/png', data: PNG },
  { filename: 'notes.txt', contentType: 'text/plain', data: btoa('Some notes') },
]
const NO_MODEL = { '.khabot/settings.json': { server: { port: 0 } } }

const hosting = (more: object = {}, options: AppOptions = {}) =>
  startApp({ agents: { worker: { provider: scripted(), ...more } }, ...options })
const survivors = (app: Sandbox) => received(app).filter(({ pid }) => isRunning(pid))
const hung = (app: Sandbox) => eventually(() => received(app, 'hang').length > 0)
const decisions = (app: Sandbox) => received(app, 'decision').map((it) => it.optionId ?? it.outcome)
const eventsOf = async (app: App, run: { id: string }, type: string) =>
  (await app.events(run)).filter((event) => event.type === type)

async function answer(app: App, run: { id: string }, response: object) {
  const { waiting } = await app.waiting(run, 'approval')
  await app.act(run, 'respond', { waitId: waiting?.id, ...response })
  return waiting
}

describe('a hosted turn', () => {
  test('needs no model, gets its attachments, and its updates become events', async () => {
    const app = await hosting({}, { files: NO_MODEL })
    const run = await app.chat('[[tour]] [[child]] [[say All ]] [[say done.]]', { attachments })
    expect(run).toMatchObject({ output: 'All done.', tokenUsage: { input: 10, output: 5 } })
    expect((await app.steps(run)).map(({ name }) => name)).toEqual([
      'assemble',
      'connect',
      'prompt',
      'close',
    ])

    expect(await eventsOf(app, run, 'text')).toMatchObject([
      { kind: 'reasoning', text: 'Hm.' },
      { kind: 'answer', text: 'Let me look.' },
      { kind: 'answer', text: 'All done.' },
    ])
    const activities = await eventsOf(app, run, 'activity')
    const scout = activities.find(({ kind }) => kind === 'agent')
    expect(activities.toSorted((a, b) => a.label.localeCompare(b.label))).toMatchObject([
      { label: 'Read a', status: 'completed', detail: 'Two lines', paths: ['/a'], parentId: null },
      { label: 'Read b', status: 'failed', kind: 'read', parentId: scout.id },
      { label: 'Scout', status: 'completed' },
    ])
    expect(await eventsOf(app, run, 'plan')).toMatchObject([
      { todos: [{ content: 'Look', status: 'in_progress' }] },
    ])
    expect(await eventsOf(app, run, 'compaction')).toMatchObject([
      { status: 'started', used: 900, window: 1000 },
      { status: 'completed', used: 200, window: 1000 },
    ])

    const [, file, image] = received(app, 'prompt')[0].prompt
    expect(readFileSync(fileURLToPath(file.uri), 'utf8')).toBe('Some notes')
    expect(image).toEqual({ type: 'image', mimeType: 'image/png', data: PNG })
    expect(survivors(app)).toEqual([])

    for (const path of [`/runs/${run.id}/fork`, `/sessions/${run.sessionId}/compact`]) {
      const { status, body } = await app.send('POST', path, {})
      expect([status, body.error.message]).toEqual([400, expect.stringContaining('is hosted')])
    }
  })

  test('a provider that cannot reload or see gets a recap, and images as files', async () => {
    const app = await hosting({ provider: scripted('--plain') })
    const { sessionId } = await app.chat('[[say Teal.]]')
    expect(await app.chat('Again', { sessionId, attachments })).toMatchObject({ output: 'Done.' })
    expect(prompts(app)[1]).toMatch(/You are the worker[^]*> Agent: Teal\.\n\nAgain/)
    const image = received(app, 'prompt')[1].prompt.at(-1)
    expect(readFileSync(fileURLToPath(image.uri), 'base64')).toBe(PNG)
  })

  test('only named credentials reach it, and none is stored', async () => {
    const env = { OPENAI_API_KEY: 'sk-ours-0123456789', THEIRS: 'sk-theirs-0123456789' }
    const own = { NAMED_KEY: '${THEIRS}', PLAIN_KEY: 'sk-written-0123456789' }
    const app = await hosting({ provider: { ...scripted(), env: own } }, { env })
    const run = await app.task('[[env OPENAI_API_KEY]] [[env NAMED_KEY]] [[env PLAIN_KEY]]')
    expect(run.output).toMatch(
      /^OPENAI_API_KEY=unset NAMED_KEY=\[REDACTED:\w+] PLAIN_KEY=\[REDACTED:\w+]$/,
    )
    const tables = ['documents', 'events', 'entries', 'runs']
    const rows = tables.map((it) => app.db().read((sql) => sql.all(`SELECT * FROM ${it}`)))
    expect(JSON.stringify(await Promise.all(rows))).not.toMatch(/sk-(ours|theirs|written)/)
  })

  test('can be a sub-agent and a tick, and each tick starts afresh', async () => {
    const modes = { subagent: {}, daemon: { cron: '0 0 1 1 *' } }
    const spawn = call('agent_spawn', { agent: 'guest', instruction: '[[say 42]]' })
    const app = await startApp({
      agents: { worker: {}, guest: { provider: scripted(), modes } },
      files: { '.khabot/heartbeats/guest.md': '- [[say HEARTBEAT_OK]]' },
      script: ({ messages }) =>
        messages.length === 2 ? spawn : (messages.at(-1)?.content as string),
    })
    expect((await app.task()).output).toContain('42')
    for (const _ of [1, 2]) {
      const tick = await app.settled(await app.post('/daemons/guest/trigger', {}))
      expect(tick.output).toBe('HEARTBEAT_OK')
    }
    expect(received(app, 'new')).toHaveLength(3)
  })

  test("the tokens of each model call are added up, a sub-agent's too", async () => {
    const app = await hosting()
    const { tokenUsage } = await app.task('[[tokens]] [[tokens]] [[say Hi]]')
    expect(tokenUsage).toMatchObject({ input: 154, output: 60, cache: 40 })
  })

  test('a cost cap counts what the provider reports, and fails without it', async () => {
    const app = await hosting()
    const budget = { maxCost: 1 }
    expect((await app.task('[[cost 0.25]] [[say Hi]]', { budget })).tokenUsage.cost).toBe(0.25)
    expect((await app.task('Hi', { budget })).error?.code).toBe('cost_unknown')
  })
})

describe('permission requests', () => {
  test('go through the rules, and otherwise to a person, while the process waits', async () => {
    const permissions = { allow: ['bash(ls *)'], deny: ['bash(rm *)'] }
    const app = await hosting({ provider: scripted('own.js') }, { settings: { permissions } })
    const run = await app.start(
      '[[wrapped ls -l]] [[ask ls; rm x]] [[edit a.js]] [[ask make]] [[edit own.js]]',
    )
    const first = await answer(app, run, { approve: true })
    expect(first?.detail).toMatchObject({ tool: 'bash', arguments: { command: 'make' } })
    const { waiting } = await app.until(run, (it) => it.waiting && it.waiting.id !== first?.id)
    expect(waiting?.detail).toMatchObject({ label: 'Edit own.js' })
    expect((await eventsOf(app, run, 'activity')).at(-1)).toMatchObject({ status: 'waiting' })
    await answer(app, run, { approve: false, message: '[[say I will not.]]' })

    expect(await app.settled(run)).toMatchObject({ output: 'I will not.', iterations: 2 })
    expect(decisions(app)).toEqual([
      'allow_once',
      'reject_once',
      'allow_once',
      'allow_once',
      'reject_once',
    ])
    expect(new Set(received(app).map(({ pid }) => pid)).size).toBe(1)
  })

  test('an approval outlives the process, and answers one identical request', async () => {
    const app = await hosting()
    const run = await app.start('[[wrapped make]] [[wrapped make]]')
    await app.waiting(run, 'approval')
    await app.restart(() => expect(survivors(app)).toEqual([]))
    const first = await answer(app, run, { approve: true })
    await app.until(run, ({ waiting }) => waiting && waiting.id !== first?.id)
    expect(decisions(app).filter((it) => it !== 'cancelled')).toEqual(['allow_once'])
    expect(received(app, 'load')[0].sessionId).toBe(received(app, 'new')[0].sessionId)
    expect(prompts(app)[1]).toMatch(/interrupted[^]*has approved/)
    const statuses = (await eventsOf(app, run, 'activity')).map(({ status }) => status)
    expect(statuses).toEqual(['failed', 'completed', 'waiting'])
  })

  test('a chat message denies the request, and is the next turn', async () => {
    const app = await hosting()
    const run = await app.say('[[ask make]]')
    await app.waiting(run, 'approval')
    const second = await app.chat('[[say Stopped.]]', { sessionId: run.sessionId })
    expect([(await app.settled(run)).output, second.output]).toEqual([
      'make: reject_once',
      'Stopped.',
    ])
  })
})

describe('trouble', () => {
  test('cancel reaches the provider, and leaves no process', async () => {
    const app = await hosting()
    const run = await app.start('[[child]] [[hang]]')
    await hung(app)
    await app.act(run, 'cancel')
    expect((await app.settled(run)).status).toBe('cancelled')
    expect(received(app, 'cancel')).toHaveLength(1)
    expect(survivors(app)).toEqual([])
  })

  test('a provider that exits, prints rubbish or hangs fails only its turn', async () => {
    const clock = new FakeClock()
    const app = await hosting({ providerTimeoutSeconds: 60 }, { clock })
    const { sessionId, error } = await app.chat('[[child]] [[exit]]')
    expect(error).toEqual({
      code: 'provider_failed',
      message: expect.stringMatching(/cheese\s+\[exit code 3/),
    })
    expect((await app.chat('[[child]] [[rubbish]]', { sessionId })).error?.message).toContain(
      'Bad gateway',
    )
    const stuck = await app.say('[[child]] [[hang]]', { sessionId })
    await hung(app)
    clock.advance(60_000)
    expect((await app.settled(stuck)).error?.code).toBe('provider_timeout')
    expect(survivors(app)).toEqual([])
    expect((await app.chat('[[say Back.]]', { sessionId })).output).toBe('Back.')
  })

  test('a run whose time is up stops its turn', async () => {
    const clock = new FakeClock()
    const app = await hosting({}, { clock })
    const run = await app.start('[[hang]]', { maxDurationSeconds: 5 })
    await hung(app)
    clock.advance(5000)
    expect((await app.settled(run)).error?.code).toBe('max_duration')
    expect(survivors(app)).toEqual([])
  })

  test('after a SIGKILL the leftover is ended, the session reloaded and told, and there is one reply', async () => {
    const sandbox = await createProject({ agents: { worker: { provider: scripted() } } })
    const first = await serve(sandbox)
    const run = await first.say('[[child]] [[hang once]] [[say Finished.]]')
    await hung(sandbox)
    await first.kill()
    expect(survivors(sandbox)).not.toEqual([])

    const second = await serve(sandbox)
    expect((await second.settled(run)).output).toBe('Finished.')
    expect(received(sandbox, 'load')).toMatchObject([
      { sessionId: received(sandbox, 'new')[0].sessionId },
    ])
    expect(prompts(sandbox)[1]).toContain('Your turn was interrupted')
    expect((await second.messages(run)).map(({ role }) => role)).toEqual([
      'user',
      'note',
      'assistant',
    ])
    expect(survivors(sandbox)).toEqual([])
  })

  test('doctor starts each provider, and names mistakes in the keys', async () => {
    const { project } = await createProject({
      files: NO_MODEL,
      agents: {
        good: { provider: scripted() },
        missing: { provider: { command: './nowhere' } },
        mixed: { provider: 'claude', model: 'large' },
        misspelt: { provider: 'cluade' },
      },
    })
    const found: Record<string, string> = {}
    for await (const it of examine(new Catalog(project), { offline: false })) {
      found[it.subject] = `${it.status}: ${it.message}`
    }
    expect(found).toMatchObject({
      'provider of good': 'ok: scripted 1.0 answers',
      'provider of missing': expect.stringMatching(/^error.*nowhere/),
      'agent mixed': expect.stringContaining('model does not go with provider'),
      'agent misspelt': expect.stringMatching(/provider.*"claude"/),
      'model main': expect.stringMatching(/^warning/),
    })
  })
})

describe('projections', () => {
  const INSTRUCTIONS = '.khabot/agents/worker/AGENT.md'

  /** The prompts of a chat in which the instructions change before the last turn. */
  async function promptsUnder(projection: string | undefined, turns: number) {
    const app = await hosting({ projection })
    let sessionId
    for (let turn = 1; turn <= turns; turn++) {
      if (turn === turns) app.write({ [INSTRUCTIONS]: 'Speak Latin.' })
      ;({ sessionId } = await app.chat(`Turn ${turn}`, { sessionId }))
    }
    return prompts(app)
  }

  test('session-brief: once, and again when it changes', async () => {
    expect(await promptsUnder(undefined, 3)).toEqual([
      expect.stringMatching(/You are the worker[^]*Turn 1$/),
      'Turn 2',
      expect.stringMatching(/has changed[^]*Speak Latin[^]*Turn 3$/),
    ])
  })

  test('turn-full: all, each turn', async () => {
    const [, second, third] = await promptsUnder('turn-full', 3)
    expect([second, third]).toEqual([
      expect.stringContaining('You are the worker'),
      expect.stringContaining('Speak Latin'),
    ])
  })

  test('turn-thin: one line that names the instructions', async () => {
    expect(await promptsUnder('turn-thin', 2)).toEqual([
      expect.stringMatching(/^Your name is worker.*worker\/AGENT\.md\.\n\nTurn 1$/),
      expect.stringMatching(/^Your brief has changed.*worker\/AGENT\.md\.\n\nTurn 2$/),
    ])
  })

  test('file-brief: a file, named with its hash', async () => {
    const files = (await promptsUnder('file-brief', 2)).map((text) => {
      const [, path, digest] = /is in (\S+) \(SHA-256 (\w+)\).*\n\nTurn \d$/.exec(text) ?? []
      expect(hash('sha256', readFileSync(path))).toBe(digest)
      return readFileSync(path, 'utf8')
    })
    expect(files).toEqual([
      expect.stringContaining('You are the worker'),
      expect.stringContaining('Speak Latin'),
    ])
  })

  test('message-only: no brief, but the way to its channel', async () => {
    const app = await hosting({ projection: 'message-only' })
    await app.chat('Hello')
    const { id } = await app.post('/channels', { name: 'room', agents: ['worker'] })
    await app.post(`/channels/${id}/messages`, { author: 'ann', body: 'Hello' })
    await app.settled((await app.all('/runs?agent=worker'))[0])
    const [alone, inChannel] = prompts(app)
    expect(alone).toBe('Hello')
    expect(inChannel).toContain('gateway file')
    expect(inChannel).not.toContain('You are the worker')
  })
})
