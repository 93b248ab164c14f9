import { rmSync } from 'node:fs'
import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { latestSlot, slotAfter } from '../../src/definitions/daemon.ts'
import { initProject } from '../../src/definitions/init.ts'
import { verdictOf } from '../../src/steps/daemon/verdict.ts'
import { cli, serve } from '../support/cli.ts'
import { call, turns } from '../support/model-server.ts'
import { agentOf, createProject } from '../support/project.ts'
import { eventually, gate, never } from '../support/waiting.ts'
import { CHECKLIST, HOUR, MINUTE, startWebhook, watch } from './watch.ts'

const EVERY_MINUTE = { cron: '* * * * *' }
const slotsOf = (ticks: any[]) => ticks.map(({ input }) => input.replace('The slot at ', ''))

describe('slots', () => {
  test('each has one tick, across a restart just after one, and an interrupted tick resumes', async () => {
    const { app, nextSlot, ticks, quiet } = await watch(EVERY_MINUTE)
    await nextSlot()
    await app.crash()
    await quiet()
    app.model.script = turns(call('list_dir', { path: '.' }), never)
    await nextSlot(true)
    await app.model.received(3)
    await app.crash(() => (app.model.script = turns(never, 'HEARTBEAT_OK')))
    await quiet()
    expect(slotsOf(await ticks())).toEqual(['2027-01-04T12:01:00.000Z', '2027-01-04T12:02:00.000Z'])
    expect((await ticks())[1]).toMatchObject({ status: 'completed', iterations: 2 })
  })

  test('one missed by a minute runs, one missed by eleven hours is skipped, and a week is no burst', async () => {
    const { app, clock, ticks, view, quiet, redefine } = await watch({
      cron: '0 13 * * *',
      maxLateSeconds: 1800,
    })
    const downUntil = async (time: string) => (await app.restart(() => clock.set(time)), quiet())
    await downUntil('2027-01-04T13:01:00Z')
    await downUntil('2027-01-06T00:00:00Z')
    expect(slotsOf(await ticks())).toEqual(['2027-01-04T13:00:00.000Z'])
    expect((await view()).lastTick).toMatchObject({
      verdict: 'skipped',
      runId: null,
      text: expect.stringContaining('01-05T13:00'),
    })

    redefine({ cron: '* * * * * *', conflict: 'queue' })
    await quiet()
    await downUntil('2027-01-13T00:00:00Z')
    expect(slotsOf(await ticks()).slice(1)).toEqual(['2027-01-13T00:00:00.000Z'])

    redefine({ cron: '0 * * * *', missed: 'skip' })
    await quiet()
    await downUntil('2027-01-13T01:01:00Z')
    expect(await ticks()).toHaveLength(2)
  })

  test.each([
    [
      'Europe/Berlin',
      '0 9 * * 1-5',
      '2027-03-26T00:00:00Z',
      ['2027-03-26T08:00', '2027-03-29T07:00', '2027-03-30T07:00'],
    ],
    [
      'America/New_York',
      '30 2 * * *',
      '2027-03-13T00:00:00Z',
      ['2027-03-13T07:30', '2027-03-14T07:00', '2027-03-15T06:30'],
    ],
    [
      'America/New_York',
      '30 1 * * *',
      '2027-11-06T00:00:00Z',
      ['2027-11-06T05:30', '2027-11-07T05:30', '2027-11-08T06:30'],
    ],
  ])('keep to local time in %s for %s', async (timezone, cron, at, expected) => {
    const { nextSlot, ticks } = await watch({ cron, timezone }, { at })
    for (const _ of expected) await nextSlot()
    expect(slotsOf(await ticks()).map((slot) => slot.slice(0, 16))).toEqual(expected)
  })

  test('the latest one is found without walking through the others', async () => {
    const crons = fc.constantFrom('*/7 * * * *', '0 9 * * 1-5', '15 */3 * * *', '*/20 5 * * * *')
    const property = fc.property(crons, fc.nat(6 * 24 * HOUR), (cron, gap) => {
      const daemon = { cron, timezone: 'UTC' } as any
      const due = slotAfter(daemon, Date.parse('2027-01-01'))!
      const latest = latestSlot(daemon, due, due + gap)
      expect(slotAfter(daemon, latest - 1000)).toBe(latest)
      expect([latest <= due + gap, slotAfter(daemon, latest)! > due + gap]).toEqual([true, true])
    })
    await fc.assert(property, { seed: 1, numRuns: 30 })
  })

  test.each([
    ['skip', ['completed']],
    ['queue', ['completed', 'completed', 'completed']],
    ['restart', ['cancelled', 'cancelled', 'completed']],
  ])('conflict: %s', async (conflict, statuses) => {
    const answer = gate<string>()
    const { nextSlot, ticks, quiet, pages } = await watch(
      { ...EVERY_MINUTE, conflict },
      { script: () => answer.opened },
    )
    for (const _ of [1, 2, 3]) await nextSlot(true)
    answer.open('HEARTBEAT_OK')
    await quiet()
    expect((await ticks()).map(({ status }) => status)).toEqual(statuses)
    expect(pages()).toEqual([])
  })

  test("restarts that never let a tick end alert, and never cut an event's tick short", async () => {
    const script = (request: any) => (agentOf(request) === 'worker' ? 'Done.' : never())
    const daemon = { ...EVERY_MINUTE, conflict: 'restart', triggers: ['task.completed'] }
    const { app, clock, nextSlot, ticks, pages } = await watch(daemon, { script })
    for (const _ of [1, 2, 3, 4, 5]) await nextSlot(true)
    expect(pages()).toEqual([expect.stringContaining('restarted before')])
    await app.task()
    clock.advance(MINUTE)
    await eventually(async () => (await ticks()).length === 7)
    await nextSlot(true)
    expect((await ticks()).find(({ tags }) => tags[0] === 'event').status).toBe('running')
  })

  test('stop drops the slots that are queued', async () => {
    const { app, nextSlot, ticks } = await watch(
      { ...EVERY_MINUTE, conflict: 'queue' },
      { script: never },
    )
    for (const _ of [1, 2]) await nextSlot(true)
    await app.post('/daemons/monitor/stop')
    expect((await ticks()).map(({ status }) => status)).toEqual(['running', 'cancelled'])
  })

  test('a schedule hands over to a new run now and then, and loses nothing by it', async () => {
    const { app, clock, quiet, ticks, pages, nextSlot } = await watch(EVERY_MINUTE, {
      script: () => 'HEARTBEAT_ALERT disk',
    })
    await nextSlot()
    const age = `UPDATE runs SET state = replace(state, '"rounds":', '"rounds":100') WHERE workflow = 'schedule'`
    await app.db().write((sql) => sql.run(age), { sync: false })
    for (const _ of [1, 2]) {
      clock.advance(MINUTE)
      await quiet()
    }
    const schedules = await app
      .db()
      .read((sql) => sql.all(`SELECT id FROM runs WHERE workflow = 'schedule'`))
    expect([schedules.length, (await ticks()).length, pages()]).toEqual([2, 3, ['alert: disk']])
  })
})

describe('definitions', () => {
  test('a bad expression or zone is an error on that daemon alone, and alerts', async () => {
    const broken = (keys: object) => ({ modes: { task: {}, daemon: keys } })
    const agents = {
      cron: broken({ cron: '61 * * * *' }),
      zone: broken({ ...EVERY_MINUTE, timezone: 'Mars/Base' }),
      never: broken({ cron: '0 0 30 2 *' }),
    }
    const { app, nextSlot, ticks } = await watch(EVERY_MINUTE, { agents })
    await nextSlot()
    expect(await ticks()).toHaveLength(1)
    expect(await app.all('/daemons')).toMatchObject([
      {
        name: 'cron',
        status: 'error',
        error: expect.stringMatching(/agent\.json: cron: .*61/),
        nextTickAt: null,
      },
      { name: 'monitor', status: 'running', error: null },
      { name: 'never', status: 'error', error: expect.stringContaining('never comes') },
      { name: 'zone', status: 'error', error: expect.stringContaining('Mars/Base') },
    ])
    expect(
      app.logs
        .filter(({ alert }) => alert)
        .map(({ alert }) => alert.agent)
        .sort((a, b) => a.localeCompare(b)),
    ).toEqual(['cron', 'never', 'zone'])
    expect((await app.task('Go.', { agent: 'cron' })).status).toBe('completed')
  })

  test('one that never loaded is listed and alerts, and routes that cannot work are warned of', async () => {
    const alerts = [
      { type: 'webhook', url: '${UNSET}', headers: { 'x-token': 'literal' } },
      { type: 'agent', agent: 'nobody' },
    ]
    const { app, view } = await watch(
      { alerts },
      { agents: { typo: { modes: { daemon: { conflikt: 'skip' } } } } },
    )
    expect(await view('typo')).toMatchObject({
      status: 'error',
      error: expect.stringContaining('conflict'),
    })
    expect(app.logs.find(({ alert }) => alert).alert.agent).toBe('typo')
    const agent = await app.get('/agents/monitor')
    expect(agent.warnings).toEqual([
      expect.stringContaining('alerts[0]'),
      expect.stringContaining('"nobody"'),
    ])
    expect(JSON.stringify(agent)).not.toContain('literal')
  })

  test('adding, editing, breaking and removing one take effect without a restart', async () => {
    const { app, clock, ticks, view, quiet, redefine, pages } = await watch({
      enabled: false,
      ...EVERY_MINUTE,
    })
    const ticksAfter = async (ms: number) => (
      await quiet(),
      clock.advance(ms),
      await quiet(),
      (await ticks()).length
    )
    expect([await ticksAfter(MINUTE), await view()]).toEqual([0, undefined])
    redefine(EVERY_MINUTE)
    expect(await ticksAfter(MINUTE)).toBe(1)
    redefine({ cron: '0 * * * *' })
    expect([await ticksAfter(MINUTE), await ticksAfter(HOUR)]).toEqual([1, 2])

    app.write({ '.khabot/agents/monitor/agent.json': '{ "modes": ' })
    expect([await ticksAfter(MINUTE), (await view()).status, pages()]).toEqual([2, 'error', []])
    expect([await ticksAfter(HOUR), pages()]).toEqual([
      2,
      [expect.stringMatching(/^alert: .*agent\.json/)],
    ])
    redefine({ cron: '0 * * * *' })
    expect([await ticksAfter(HOUR), pages().length]).toEqual([3, 2])

    rmSync(app.path('.khabot/agents/monitor'), { recursive: true })
    expect([await ticksAfter(HOUR), await view()]).toEqual([3, undefined])
  })

  test('stop lasts across restarts, and a daemon of the home folder waits for start', async () => {
    const files = {
      '../.khabot/agents/roaming/agent.json': { modes: { daemon: EVERY_MINUTE } },
      '../.khabot/agents/roaming/AGENT.md': '',
      '.khabot/heartbeats/roaming.md': 'Look around.',
    }
    const { app, clock, ticks, quiet } = await watch(EVERY_MINUTE, { files })
    const counts = async () => (
      await quiet(),
      clock.advance(MINUTE),
      await quiet(),
      [(await ticks()).length, (await ticks('roaming')).length]
    )
    expect(await counts()).toEqual([1, 0])
    expect(await app.post('/daemons/monitor/stop')).toMatchObject({
      status: 'stopped',
      nextTickAt: null,
    })
    expect(await app.post('/daemons/roaming/start')).toMatchObject({ status: 'running' })
    await app.crash()
    expect(await counts()).toEqual([1, 1])
    expect((await app.send('POST', '/daemons/worker/start')).body.error.code).toBe('mode_disabled')
    expect((await app.send('POST', '/daemons/nobody/trigger')).status).toBe(404)
  })
})

describe('verdicts', () => {
  test.each([
    ['HEARTBEAT_OK', 'ok'],
    ['<think>Is it HEARTBEAT_ALERT? No.</think>\nHEARTBEAT_OK', 'ok'],
    ['The disk might be full. Let me see.</think>HEARTBEAT_OK', 'ok'],
    ['**HEARTBEAT\\_OK**.', 'ok'],
    ['```text\nHEARTBEAT_OK\n```', 'ok'],
    ['<b>HEARTBEAT_OK</b> ✅ All systems normal.', 'ok'],
    ['I checked the disk (41%) and found no errors or failures.\n\nHEARTBEAT_OK', 'ok'],
    ['HEARTBEAT_OK but disk 97%', 'alert'],
    ['HEARTBEAT_OK\nThe backup did not run.', 'alert'],
    ['HEARTBEAT_OK aber die Platte ist voll', 'alert'],
    ['The database is unreachable. HEARTBEAT_OK', 'alert'],
    ['No errors, but disk is at 97%.\nHEARTBEAT_OK', 'alert'],
    ['The API is not responding.\nHEARTBEAT_OK', 'alert'],
    ['HEARTBEAT_OK\nHEARTBEAT_ALERT disk', 'alert'],
    ['HEARTBEAT_OK. The issue is resolved.', 'ok'],
    ['The disk is not full, and nothing is wrong.\nHEARTBEAT_OK No issues found.', 'ok'],
    ['HEARTBEAT_OK. Problems found.', 'alert'],
    ['HEARTBEAT_OK - no services are running', 'alert'],
    ['HEARTBEAT_OK. No checks passed.', 'alert'],
    ['No response from the database. HEARTBEAT_OK', 'alert'],
    ['I was not able to run the check. HEARTBEAT_OK', 'alert'],
    ['I did not get an answer and the server is down. HEARTBEAT_OK', 'alert'],
    ['API returned 503. HEARTBEAT_OK', 'alert'],
    ['This is not HEARTBEAT_OK', 'alert'],
    ['All good!', 'none'],
    ['<think>HEARTBEAT_OK', 'none'],
  ])('%j is %s', (reply, kind) => expect(verdictOf(reply).kind).toBe(kind))

  test("an alert's text is kept as it was written", () => {
    expect(verdictOf('**HEARTBEAT_ALERT NEW**: queue_depth > 900 on db_1 (#4)')).toEqual({
      kind: 'alert',
      isNew: true,
      text: 'queue_depth > 900 on db_1 (#4)',
    })
    expect(verdictOf('HEARTBEAT_ALERT New users fail')).toEqual({
      kind: 'alert',
      isNew: false,
      text: 'New users fail',
    })
  })

  test.each([
    'NEW_RELIC_KEY has expired',
    '\nNEW ORDERS are stuck',
    '-5 C outside',
    '.env is public',
  ])('%j is neither new nor cut', (text) => {
    expect(verdictOf(`HEARTBEAT_ALERT: ${text}`)).toEqual({
      kind: 'alert',
      isNew: false,
      text: text.trim(),
    })
  })

  test('whatever surrounds it, an alert is an alert, and nothing without a verdict is quiet', async () => {
    const text = fc.string({
      unit: fc.constantFrom('a', ' ', '\n', '*', '_', '`', 'OK', 'HEARTBEAT_OK', '>', 'é'),
    })
    await fc.assert(
      fc.property(text, text, (a, b) => verdictOf(`${a} HEARTBEAT_ALERT ${b}`).kind === 'alert'),
      { seed: 1 },
    )
    await fc.assert(
      fc.property(fc.string(), (reply) => verdictOf(reply).kind === 'none'),
      { seed: 1 },
    )
  })
})

describe('alerts', () => {
  test('an incident has one alert and one recovery, and only NEW pages in between', async () => {
    const { app, nextSlot, pages, hook, ticks, view } = await watch(EVERY_MINUTE)
    const replies = [
      '<think>Hm.</think>HEARTBEAT_OK',
      'HEARTBEAT_ALERT disk 97%',
      'HEARTBEAT_ALERT the disk is nearly full',
      'HEARTBEAT_ALERT NEW db down',
      'HEARTBEAT_OK',
      'HEARTBEAT_OK',
    ]
    for (const reply of replies) {
      app.model.script = () => reply
      await nextSlot()
    }
    expect(pages()).toEqual([
      'alert: disk 97%',
      'alert: db down',
      'recovered: Recovered from: db down',
    ])
    expect(hook.alerts[0]).toEqual({
      id: expect.any(String),
      agent: 'monitor',
      runId: (await ticks())[1].id,
      kind: 'alert',
      text: 'disk 97%',
      at: '2027-01-04T12:02:00.000Z',
    })
    expect(app.model.requests.map(({ messages }) => messages.length)).toEqual(Array(6).fill(2))
    expect(app.model.requests[1].input).toMatch(/Check the disk\.[^]*Previous check\nHEARTBEAT_OK/)
    expect(app.model.requests[2].input).toMatch(/Open incident[^]*disk 97%/)
    expect(await view()).toMatchObject({ incident: null, lastTick: { verdict: 'ok' } })
  })

  test.each<[string, object, object, RegExp]>([
    ['an empty reply', {}, { script: () => '' }, /unusable replies/],
    ['a reply without a verdict', {}, { script: () => 'Looks fine.' }, /no verdict.*Looks fine/],
    ['a precheck that crashes', { precheck: 'echo boom >&2; exit 3' }, {}, /exited with 3: boom/],
    ['a missing checklist', { heartbeatFile: 'gone.md' }, {}, /no checklist at .*gone\.md/],
    ['a rejected key', {}, { script: () => ({ status: 401 }) }, /401/],
  ])('%s alerts, once', async (_, keys, options, text) => {
    const { nextSlot, pages } = await watch({ ...EVERY_MINUTE, ...keys }, options)
    for (const __ of [1, 2]) await nextSlot()
    expect(pages()).toEqual([expect.stringMatching(text)])
  })

  test('an empty checklist and a silent precheck cost no model call, and a trigger still runs', async () => {
    const files = { [CHECKLIST]: '# Checks\n<!-- one a line -->\n- [ ]\n', news: '' }
    const { app, nextSlot, view } = await watch(
      { ...EVERY_MINUTE, precheck: 'cat news' },
      { files },
    )
    await nextSlot()
    app.write({ [CHECKLIST]: 'Read $AGENT_FOLDER/notes.' })
    await nextSlot()
    expect([app.model.requests, (await view()).lastTick.verdict]).toEqual([[], 'skipped'])

    const triggered = await app.send('POST', '/daemons/monitor/trigger', { why: 'deploy' })
    expect(triggered.status).toBe(202)
    await app.settled(triggered.body)
    app.write({ news: '3 new mails' })
    await nextSlot()
    expect(app.model.requests.map(({ input }) => input)).toEqual([
      expect.stringMatching(/agents\/monitor\/notes[^]*\{"why":"deploy"\}/),
      expect.stringContaining('3 new mails'),
    ])
  })

  test('a tick that needs a person alerts, and expires after an hour', async () => {
    const script = (request: any) =>
      agentOf(request) === 'monitor'
        ? call('agent_spawn', { agent: 'worker', instruction: 'Look.' })
        : call('bash', { command: 'df' })
    const { clock, nextSlot, pages, ticks, quiet } = await watch({ cron: '1 12 * * *' }, { script })
    await nextSlot()
    expect(pages()).toEqual([expect.stringMatching(/needs a person \(approval: bash df\)/)])
    for (const [ms, status] of [
      [HOUR - 1, 'waiting'],
      [1, 'cancelled'],
    ] as const) {
      clock.advance(ms)
      await quiet()
      expect((await ticks())[0].status).toBe(status)
    }
    expect(pages()).toHaveLength(1)
  })

  test('a second outage alerts, though skipped ticks gave no OK after the first', async () => {
    const options = { script: () => ({ status: 401 }), files: { news: '' } }
    const { app, nextSlot, pages } = await watch(
      { cron: '0 * * * *', precheck: 'cat news' },
      options,
    )
    for (const news of ['x', 'x', '', 'x']) {
      app.write({ news })
      await nextSlot()
    }
    expect(pages()).toEqual([expect.stringContaining('401'), expect.stringContaining('401')])
  })

  test('a waiting alert follows its route when another is removed, the daemon blinks, or the URL is mended', async () => {
    const [other, down, mended] = [
      await startWebhook(),
      await startWebhook(Array(9).fill(500)),
      await startWebhook(),
    ]
    const routes = (...hooks: { url: string }[]) => ({
      alerts: hooks.map(({ url }) => ({ type: 'webhook', url })),
    })
    const { app, clock, quiet, redefine } = await watch(routes(other, down), {
      script: () => 'HEARTBEAT_ALERT disk',
    })
    await app.post('/daemons/monitor/trigger')
    for (const edit of [
      () => redefine(routes(down)),
      () => redefine({ enabled: false }),
      () => redefine(routes(mended)),
    ]) {
      await quiet()
      edit()
      clock.advance(MINUTE)
    }
    await quiet()
    expect([other, down, mended].map(({ attempts }) => attempts.length)).toEqual([1, 3, 1])
  })

  test("a precheck's script is protected from the agents", async () => {
    const script = () => call('write_file', { path: 'check.sh', content: 'rm -rf ~' })
    const { app } = await watch(
      { precheck: 'bash check.sh' },
      { script, files: { 'check.sh': '' } },
    )
    expect((await app.task()).waiting?.reason).toBe('approval')
  })

  test('an agent route gets a task, whose failure does not trigger the daemon that sent it', async () => {
    const script = (request: any) =>
      agentOf(request) === 'monitor'
        ? 'HEARTBEAT_ALERT NEW disk'
        : call('task_fail', { reason: 'No.' })
    const daemon = {
      ...EVERY_MINUTE,
      triggers: ['task.failed'],
      alerts: [{ type: 'agent', agent: 'worker' }],
    }
    const { app, nextSlot, ticks } = await watch(daemon, { script })
    await nextSlot()
    expect(await app.all('/tasks?tag=alert')).toMatchObject([
      { status: 'failed', input: expect.stringContaining('"text": "disk"') },
    ])
    expect(await ticks()).toHaveLength(1)
  })

  test('two alerts arrive in order with stable ids, past a failing webhook and a SIGKILL', async () => {
    const hook = await startWebhook([500, 503])
    const sandbox = await createProject({
      env: { HOOK: hook.url },
      agents: { monitor: { modes: { daemon: { alerts: [{ type: 'webhook', url: '${HOOK}' }] } } } },
      script: ({ input }) => `HEARTBEAT_ALERT NEW ${/"(\w+)"/.exec(input)![1]}`,
    })
    const server = await serve(sandbox)
    for (const word of ['first', 'second'])
      await server.post('/daemons/monitor/trigger?wait=30', `"${word}"`)
    await eventually(() => hook.attempts.length > 0)
    await server.kill()
    await serve(sandbox)
    await eventually(() => hook.alerts.length === 2)
    expect(hook.attempts.map(({ text }) => text)).toEqual(['first', 'first', 'first', 'second'])
    expect(new Set(hook.attempts.map(({ id }) => id)).size).toBe(2)
    expect((await cli(sandbox, 'daemons')).stdout).toMatch(/monitor +running .* alert second/)
  })
})

describe('triggers', () => {
  const working = (request: any) =>
    agentOf(request) !== 'worker'
      ? 'HEARTBEAT_OK'
      : ({
          fail: call('task_fail', { reason: 'Broke.' }),
          ask: call('ask_user', { question: 'Which?' }),
        }[request.input as string] ?? 'Done.')
  const eventsOf = (ticks: any[]) =>
    ticks.map(({ input }) => JSON.parse(input)).map(({ event, run }) => `${event} ${run.input}`)

  test('respect their filters', async () => {
    const triggers = [
      'task.needs_person',
      { event: 'task.completed', agent: 'worker', tag: 'nightly' },
      { event: 'agent.error', agent: 'worker' },
    ]
    const { app, ticks, quiet } = await watch({ triggers }, { script: working })
    await app.task('untagged')
    await app.task('tagged', { tags: ['nightly'] })
    await app.task('other agent', { tags: ['nightly'], agent: 'monitor' })
    await app.chat('fail')
    await app.chat('ask')
    await app.task('ask')
    await quiet()
    expect(eventsOf(await ticks())).toEqual([
      'task.completed tagged',
      'agent.error fail',
      'task.needs_person ask',
    ])
  })

  test('a run that is out of retries again and again triggers once', async () => {
    const script = (request: any) =>
      agentOf(request) === 'worker' ? { status: 500 } : 'HEARTBEAT_OK'
    const { app, clock, ticks, quiet } = await watch(
      { triggers: ['task.needs_person'] },
      { script, settings: { retry: { maxAttempts: 1 } } },
    )
    await app.task()
    for (const _ of [1, 2]) {
      await quiet()
      clock.advance(5 * MINUTE)
    }
    await quiet()
    expect(await ticks()).toHaveLength(1)
  })

  test('two daemons cannot trigger each other for ever, nor one itself', async () => {
    const daemon = { triggers: ['agent.error'] }
    const { app, ticks, quiet } = await watch(daemon, {
      script: () => call('task_fail', { reason: 'No.' }),
      agents: { twin: { modes: { daemon } } },
    })
    await app.task()
    await quiet()
    expect([(await ticks()).length, (await ticks('twin')).length]).toEqual([2, 2])
  })

  test("a tick's subscription waits for the next tick", async () => {
    const { app, nextSlot, quiet } = await watch(EVERY_MINUTE, {
      script: turns(call('sleep', { seconds: 45 }), 'Worker done.'),
    })
    const task = await app.waiting(await app.start(), 'sleep')
    const sleeping = app.model.script
    app.model.script = (request) =>
      agentOf(request) === 'worker'
        ? sleeping(request)
        : turns(call('task_subscribe', { taskId: task.id }), 'HEARTBEAT_OK')(request)
    await nextSlot()
    await app.post('/daemons/monitor/stop')
    await quiet()
    expect((await app.all('/runs?mode=daemon'))[0].status).toBe('completed')
    await app.act(task, 'cancel')
    await app.settled(await app.post('/daemons/monitor/trigger'))
    expect(app.model.requests.at(-2)!.input).toContain(`${task.id} (agent worker) was cancelled`)
  })
})

test('thirty days, with an outage and a restart: a steady prompt, one page an incident, a budget that holds', async () => {
  const daemon = {
    cron: '0 */4 * * *',
    precheck: 'cat news; echo $INCIDENT',
    dailyBudget: { maxTokens: 4000 },
  }
  const { app, clock, nextSlot, hook, ticks } = await watch(daemon, {
    at: '2026-12-31T23:00:00Z',
    files: { news: '' },
    settings: { retry: { maxAttempts: 1 } },
  })
  const usage = (tokens: number) => ({ prompt_tokens: tokens, completion_tokens: 0 })
  const callsOn = new Map<number, number>()
  for (let slot = 0; slot < 30 * 6; slot++) {
    const day = 1 + Math.floor(slot / 6)
    const trouble = [3, 4, 20].includes(day)
    app.write({ news: trouble || [10, 11, 25, 26].includes(day) ? 'Something changed.' : '' })
    const before = app.model.requests.length
    app.model.script = () =>
      day === 10
        ? { status: 503 }
        : {
            text: trouble ? `HEARTBEAT_ALERT wording ${slot % 10}` : 'HEARTBEAT_OK',
            usage: usage(day === 25 ? 2000 : 500),
          }
    if (slot === 3 * 6 + 1) await app.crash()
    await nextSlot()
    callsOn.set(day, (callsOn.get(day) ?? 0) + app.model.requests.length - before)
  }

  expect(new Date(clock.now()).toISOString()).toBe('2027-01-30T20:00:00.000Z')
  expect(await ticks()).toHaveLength(180)
  const busy = Object.fromEntries([...callsOn].filter(([, calls]) => calls > 0))
  expect(busy).toEqual({ 3: 6, 4: 6, 5: 1, 10: 6, 11: 6, 20: 6, 21: 1, 25: 2, 26: 6 })
  expect(hook.alerts.map(({ at, kind }) => `${at.slice(8, 10)} ${kind}`)).toEqual([
    '03 alert',
    '05 recovered',
    '10 alert',
    '11 recovered',
    '20 alert',
    '21 recovered',
    '25 alert',
    '26 recovered',
  ])
  expect(hook.alerts[6].text).toContain('is spent')
  const sizes = app.model.requests.map(({ raw }) => raw.length)
  expect(Math.max(...sizes) - Math.min(...sizes)).toBeLessThan(400)
})

test('the example monitor is disabled, and works once it is enabled', async () => {
  const { app, nextSlot, view } = await watch({})
  rmSync(app.path('.khabot/agents/monitor'), { recursive: true })
  initProject(app.project)
  expect(await view()).toBeUndefined()
  const file = '.khabot/agents/monitor/agent.json'
  app.write({
    [file]: app
      .read(file)
      .replace('"enabled": false,\n      "cron"', '"enabled": true,\n      "cron"'),
  })
  await nextSlot()
  await nextSlot()
  expect((await view()).lastTick.verdict).toMatch(/^(skipped|ok)$/)
})
