import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { channelSkill } from '../../src/channels/skill.ts'
import { CHANNEL_REFUSALS } from '../../src/runtime/error.ts'
import { applyRetention } from '../../src/runtime/retention/retention.ts'
import { prompts, received, scripted } from '../support/acp.ts'
import { startApp, type App } from '../support/app.ts'
import { cli, MAIN, serve } from '../support/cli.ts'
import { FakeClock } from '../support/clock.ts'
import { call, calls, turns } from '../support/model-server.ts'
import { agentOf, createProject } from '../support/project.ts'
import { eventually, gate, never } from '../support/waiting.ts'
import { gatewayFor, gatewayIn, openRoom } from './room.ts'

const agents = { bo: {}, cy: {} }
const bodies = (messages: any[]) => messages.map(({ body }) => body)

async function refusal(app: App, ...request: Parameters<App['send']>) {
  const { status, body } = await app.send(...request)
  return `${status} ${body.error?.code}`
}

test('an agent whose session was retired is shown what it has already answered', async () => {
  const clock = new FakeClock()
  const app = await startApp({ clock, script: () => 'I have paid.' })
  const room = await openRoom(app, ['worker'])
  await room.wakes('Please pay the invoice.')
  clock.advance(91 * 86_400_000)
  await applyRetention((await app.server()).runtime)
  await room.wakes('Anything left to do?')
  expect(app.model.requests.at(-1).last).toMatch(/pay the invoice.*I have paid.*Anything left/s)
})

describe('who is woken', () => {
  test('those mentioned or replied to, the assignee, and an only agent', async () => {
    const app = await startApp({ agents: { ...agents, outsider: {} } })
    const room = await openRoom(app, ['bo', 'cy'])
    expect(await room.wakes('Morning, bo and <@outsider>. The key is under the mat.')).toEqual([])
    expect((await app.get(room.path)).wokeNobody.reasons).toMatchObject([
      { reason: 'not_addressed' },
    ])
    expect(await room.wakes('<@cy> <@cy> look')).toEqual(['cy'])
    expect(app.model.requests[0].last).toMatch(/under the mat.*ada \(person\).*look$/s)
    const [, asked, answer] = await room.messages()
    expect(answer).toMatchObject({ author: 'cy', body: 'Done.', replyTo: asked.id, woke: [] })
    expect(await room.wakes('And?', { replyTo: answer.id })).toEqual(['cy'])
    expect(app.model.requests[1].last).not.toContain('under the mat')
    expect(await room.wakes('<@bo> too', { replyTo: answer.id })).toEqual(['bo', 'cy'])

    const task = await room.task({ assignee: 'bo', description: 'It leaks.' })
    await room.quiet()
    expect(app.model.requests.at(-1)).toMatchObject({
      turn: 0,
      last: expect.stringContaining('It leaks.'),
    })
    expect(await room.wakes('News?', { taskId: task.id })).toEqual(['bo'])
    expect(bodies(await room.messages(task.id))).toEqual(['Done.', 'News?', 'Done.'])
    expect((await app.get(`${room.path}/tasks/1`)).participants).toEqual(['bo', 'ada'])
    expect(await app.all('/sessions?agent=bo')).toHaveLength(2)
    expect(await room.lastTurn('bo')).toMatchObject({ status: 'responded', posted: true })

    const pair = await openRoom(app, ['bo'])
    expect(await pair.wakes('Hello')).toEqual(['bo'])
    expect(await pair.messages()).toHaveLength(2)
    expect((await app.get(pair.path)).people).toEqual(['ada'])
    expect(app.helper.requests).toEqual([])
  })

  test('two agents that mention each other stop at the hop limit', async () => {
    const app = await startApp({ agents, script: () => '<@bo> <@cy> your turn' })
    const room = await openRoom(app, ['bo', 'cy'])
    const { id } = await room.say('<@bo> begin')
    for (let after = id, over = false; !over;) {
      const last = (await app.get(`${room.path}/messages?after=${after}&wait=3600`)).items.at(-1)
      after = last.id
      over = last.woke.length === 0
    }
    expect(await room.quiet()).toHaveLength(33)
    expect((await app.get(room.path)).wokeNobody.reasons).toMatchObject([
      { agent: 'cy', reason: 'hop_limit' },
    ])
  })

  test('messages that arrive during a turn are all answered', async () => {
    const [first, second] = [gate(), gate()]
    const script = turns(
      () => first.opened.then(() => call('list_dir', { path: '.' })),
      ({ raw }) => second.opened.then(() => `Seen: ${raw.match(/m\d!/g)?.join(' ')}`),
      ({ last }) => `Then: ${last.match(/m\d!/g)?.join(' ')}`,
    )
    const app = await startApp({ agents, script })
    const room = await openRoom(app, ['bo'])
    await room.say('m1!')
    await app.model.received(1)
    await room.say('m2!')
    first.open()
    await app.model.received(2)
    await room.say('m3!')
    await room.say('m4!')
    second.open()
    await room.quiet()
    expect(bodies(await room.messages()).slice(4)).toEqual(['Seen: m1! m2!', 'Then: m3! m4!'])
  })

  test('a question is posted, and only a person wakes the agent that asked it', async () => {
    const asks = turns(
      call('ask_user', { question: 'Which one?' }),
      ({ last }) => `Taking ${/blue/.exec(last)?.[0]}.`,
    )
    const app = await startApp({
      agents,
      script: (request) => (agentOf(request) === 'bo' ? asks(request) : '<@bo> take red'),
    })
    const room = await openRoom(app, ['bo', 'cy'])
    await room.wakes('<@bo> paint it')
    await room.wakes('<@cy> any view?')
    expect(await room.lastTurn('bo')).toMatchObject({ status: 'blocked', detail: 'Which one?' })
    const [, question, , advice] = await room.messages()
    expect(advice).toMatchObject({ woke: [], notWoken: [{ agent: 'bo', reason: 'blocked' }] })
    await room.wakes('blue', { replyTo: question.id })
    expect(bodies(await room.messages()).slice(4)).toEqual(['blue', 'Taking blue.'])
    expect(await room.lastTurn('bo')).toMatchObject({ status: 'superseded', posted: false })
  })

  test('a remark leaves an approval pending, and a failed turn posts nothing', async () => {
    const script = turns(
      call('bash', { command: 'true' }),
      call('task_fail', { reason: 'No luck.' }),
    )
    const app = await startApp({ agents, script })
    const room = await openRoom(app, ['bo'])
    const [{ runId }] = (await room.say('Run it')).woke
    const { waiting } = await app.waiting(runId, 'approval')
    await room.wakes('Nice weather')
    expect(await room.lastTurn('bo')).toMatchObject({ status: 'waiting', detail: 'approval' })
    await app.act(runId, 'respond', { waitId: waiting!.id, approve: false })
    await room.quiet()
    expect(await room.lastTurn('bo')).toMatchObject({ status: 'failed', detail: 'No luck.' })
    expect(await room.messages()).toHaveLength(2)
  })

  test('bad requests change nothing, and a broken agent is explained', async () => {
    const app = await startApp({ agents })
    const room = await openRoom(app, ['bo'])
    const post = (more: object) =>
      refusal(app, 'POST', `${room.path}/messages`, { author: 'eve', body: 'Hi', ...more })
    expect(await post({ author: 'Bo' })).toBe('400 invalid_request')
    expect(await post({ author: 'cy' })).toBe('400 invalid_request')
    expect(await post({ replyTo: 'msg_none' })).toBe('404 not_found')
    expect(await post({ taskId: 'tsk_none' })).toBe('404 not_found')
    expect(await refusal(app, 'POST', '/channels', { name: 'x', agents: ['no'] })).toBe(
      '404 agent_not_found',
    )
    expect(await refusal(app, 'POST', '/channels/none/tasks', { title: 'x' })).toBe('404 not_found')
    expect((await app.get(room.path)).people).toEqual([])
    expect(await room.messages()).toEqual([])
    app.write({ '.khabot/agents/bo/agent.json': '{' })
    expect((await room.say('Hi')).notWoken).toMatchObject([{ reason: 'agent_unavailable' }])
  })
})

describe('threads and tasks', () => {
  test('paging skips nothing when times are equal', async () => {
    const app = await startApp({ agents, clock: new FakeClock() })
    const room = await openRoom(app, ['bo', 'cy'])
    const posted = await Promise.all(Array.from({ length: 11 }, (_, at) => room.say(`m${at}`)))
    const ids = posted.toSorted((a, b) => a.seq - b.seq).map(({ id }) => id)
    expect(new Set(posted.map(({ createdAt }) => createdAt)).size).toBe(1)
    async function pages(query: string, cursor: string, at = ''): Promise<string[][]> {
      const { items, nextCursor } = await app.get(`${room.path}/messages?limit=3${query}${at}`)
      const rest = nextCursor ? await pages(query, cursor, `&${cursor}=${nextCursor}`) : []
      return [items.map(({ id }: any) => id), ...rest]
    }
    expect((await pages('', 'after')).flat()).toEqual(ids)
    expect((await pages('&latest=true', 'before')).reverse().flat()).toEqual(ids)
  })

  test('two agents set different properties at once, and both last', async () => {
    const both = gate()
    const app = await startApp({
      agents,
      async script(request) {
        if (request.turn > 0) return 'Set.'
        await both.opened
        const key = agentOf(request) === 'bo' ? 'link.pr' : 'link.issue'
        return call('channel', { command: 'task set-property', key, value: agentOf(request) })
      },
    })
    const room = await openRoom(app, ['bo', 'cy'])
    const task = await room.task()
    await room.say('<@bo> <@cy> link it', { taskId: task.id })
    await app.model.received(2)
    both.open()
    await room.quiet()
    const path = `${room.path}/tasks/${task.id}`
    expect((await app.get(path)).properties).toEqual({ 'link.pr': 'bo', 'link.issue': 'cy' })
    const left = await app.send('DELETE', `${path}/properties/link.pr`)
    expect(left.body.properties).toEqual({ 'link.issue': 'cy' })
  })

  test.each(['folder', 'worktree'])('isolated work stays in its own %s', async (kind) => {
    const script = turns(call('write_file', { path: 'made', content: 'x' }), 'Made.')
    const app = await startApp({ agents, script, files: { 'repo/kept': 'kept' } })
    const git = (line: string) =>
      execFileSync('git', line.split(' '), { cwd: app.path('repo'), env: app.env })
    const setUp = ['init -q', 'add .', '-c user.name=a -c user.email=a@b commit -qm first']
    if (kind === 'worktree') setUp.forEach(git)
    const room = await openRoom(app, ['bo'], { workspace: 'repo' })
    const path = `${room.path}/tasks/${(await room.task()).id}`
    await app.send('PUT', `${path}/properties/workspace.mode`, { value: 'isolated' })
    await app.send('PATCH', path, { assignee: 'bo' })
    const [run] = await room.quiet()
    const { workspace } = await app.get(`/sessions/${run.sessionId}`)
    expect(readFileSync(join(workspace, 'made'), 'utf8')).toBe('x')
    expect(existsSync(join(workspace, 'kept'))).toBe(kind === 'worktree')
    expect(existsSync(app.path('repo/made'))).toBe(false)
  })

  test('a heartbeat survives a restart, and stops with its task', async () => {
    const clock = new FakeClock()
    const app = await startApp({ agents, clock })
    const room = await openRoom(app, ['bo'])
    const task = await room.task({
      assignee: 'bo',
      heartbeatIntervalMs: 60_000,
      heartbeatPrompt: 'Check CI.',
    })
    await room.quiet()
    await app.crash(() => clock.advance(10 * 60_000))
    await app.model.received(2)
    await room.quiet()
    clock.advance(60_000)
    await app.model.received(3)
    expect(await room.quiet()).toHaveLength(3)
    expect(app.model.requests[2].last).toContain('Check CI.')

    await app.send('PATCH', `${room.path}/tasks/${task.id}`, { status: 'in_review' })
    clock.advance(60_000)
    const unfinished = () =>
      app.db().read((sql) => sql.all('SELECT id FROM runs WHERE ended_at IS NULL'))
    await eventually(async () => (await unfinished()).length === 0)
    expect(await app.all('/runs')).toHaveLength(3)
  })

  test('an agent reads an attachment, hands out a task, and is told of a refusal', async () => {
    const lead = turns(
      ({ last }) => ({
        ...calls(
          ['read_file', { path: /^- (.*notes.txt)$/m.exec(last)![1] }],
          ['channel', { command: 'task create', title: 'Sweep', assignee: 'cy' }],
          ['channel', { command: 'send', body: 'to nobody' }],
          ['channel', { command: 'draft' }],
        ),
        text: 'On it.',
      }),
      ({ results }) => results.join('\n'),
    )
    const app = await startApp({
      agents,
      script: (request) => (agentOf(request) === 'bo' ? lead(request) : 'Swept.'),
    })
    const room = await openRoom(app, ['bo', 'cy'])
    await room.wakes('<@bo> see this', {
      attachments: [{ filename: 'notes.txt', data: btoa('Dusty') }],
    })
    expect((await room.messages())[1].body).toMatch(
      /^Dusty.*"Sweep".*missing_reply_or_mentions.*"draft":"On it."/s,
    )
    expect(bodies(await room.messages('1'))).toEqual(['Swept.'])
  })
})

describe('the gateway', () => {
  /** A turn that stays under way. */
  async function turnIn(app: App, room: Awaited<ReturnType<typeof openRoom>>, more?: object) {
    const [{ runId }] = (await room.say('<@bo> go', more)).woke
    return { runId, ...(await gatewayFor(app, runId)) }
  }

  test('sends are limited, and a refused one uses up nothing', async () => {
    const clock = new FakeClock()
    const app = await startApp({ agents, clock, script: never })
    const room = await openRoom(app, ['bo', 'cy'])
    const first = await turnIn(app, room)
    expect(await first.send('<@cy> one\ntwo')).toBe('400 multiline_message_body_not_allowed')
    expect(await first.send(`<@cy>${' word'.repeat(12)}`)).toBe('400 message_body_too_verbose')
    expect(await first.send(`<@cy> ${'é'.repeat(254)}`)).toBe('400 message_body_too_verbose')
    expect(await first.send('<@bo> <@stranger>')).toBe('400 missing_reply_or_mentions')
    expect(await first.send('<@cy>', { turnExecutionId: 'old' })).toBe(
      '409 stale_turn_execution_id',
    )
    expect(await first.send(`<@cy>${' word'.repeat(11)}`)).toMatchObject({
      woke: [{ agent: 'cy' }],
    })
    expect(await first.send('<@ada> too')).toBe('429 collaboration_quota_exceeded')
    expect((await first.ask('bootstrap')).send.left).toBe(0)

    await app.act(first.runId, 'cancel')
    await app.settled(first.runId)
    const second = await turnIn(app, room)
    expect(await first.ask('whoami')).toBe('401 invalid_token')
    clock.advance(59_999)
    expect(await second.send('<@cy> again')).toBe('429 collaboration_target_cooldown')
    clock.advance(1)
    expect(await second.send('<@cy> again')).toMatchObject({ author: 'bo' })
  })

  test('a token is good for its channel, its thread and nothing else', async () => {
    const app = await startApp({ agents, script: never })
    const [room, other] = [
      await openRoom(app, ['bo', 'cy'], { collaboration: false }),
      await openRoom(app, ['bo']),
    ]
    const task = await room.task()
    await Promise.all(Array.from({ length: 21 }, () => room.say('Chat')))
    const { ask, send, file, credentials } = await turnIn(app, room, { taskId: task.id })
    expect(statSync(file).mode & 0o777).toBe(0o600)
    expect((await fetch(`${credentials.url}/health`)).status).toBe(200)
    const headers = {
      'x-khabot-secret': credentials.token,
      authorization: `Bearer ${credentials.token}`,
    }
    expect(await refusal(app, 'GET', room.path, undefined, headers)).toBe('401 unauthorized')

    const set = (key: string, value = 'x') => ask('task/set-property', { key, value })
    expect(await ask('whoami', {}, { headers: { origin: 'http://localhost' } })).toBe(
      '403 browser_origin_not_allowed',
    )
    expect(await ask('history', {}, { channel: other.id })).toBe('403 channel_mismatch')
    expect(await ask('task/get', { taskId: (await other.task()).id })).toBe('403 channel_mismatch')
    expect(await ask('task/get', { taskId: 'tsk_none' })).toBe('404 not_found')
    for (const answer of [send('<@cy>'), ask('users'), ask('draft')]) {
      expect(await answer).toBe('403 collaboration_not_enabled')
    }
    for (const answer of [ask('task/list'), ask('task/create', { title: 'More' })]) {
      expect(await answer).toBe('400 task_thread_collection_not_allowed')
    }
    expect(await ask('task/update', { status: 'finished' })).toBe('400 invalid_status')
    expect(await set('colour')).toBe('400 unknown_property_key')
    expect(await set('agent.session_id')).toBe('400 unknown_property_key')
    expect(await set('link.pr', 'x'.repeat(8193))).toBe('400 property_value_too_long')
    expect(await set('link.pr', 'x'.repeat(70_000))).toBe('413 request_body_too_large')
    expect(await ask('task/delete-property', { key: 'link.pr' })).toBe('404 property_not_found')
    expect(await set('link.pr', 'x'.repeat(8192))).toMatchObject({ id: task.id, status: 'open' })
    expect((await ask('bootstrap')).commands).not.toContain('send')
    expect((await ask('history', { limit: 50 })).items).toHaveLength(20)
    expect(bodies((await ask('task/history')).items)).toEqual(['<@bo> go'])
  })

  test('the skill has a remedy for every code', () => {
    const skill = channelSkill()
    expect(
      Object.keys(CHANNEL_REFUSALS).filter((code) => !skill.includes(`| \`${code}\``)),
    ).toEqual([])
    expect(skill).toContain('khabot channel --gateway')
  })

  test('after a SIGKILL a hosted turn has a new token, and its reply is posted once', async () => {
    const sandbox = await createProject({ agents: { bo: { provider: scripted() } } })
    const first = await serve(sandbox)
    const { path, say } = await openRoom(first, ['bo'])
    const [{ runId }] = (await say('[[hang once]][[await go]][[tour]][[say Back.]]')).woke
    await eventually(() => received(sandbox, 'hang')[0])
    const old = { authorization: `Bearer ${gatewayIn(prompts(sandbox)[0]).credentials.token}` }
    await first.kill()

    const second = await serve(sandbox)
    const { ask } = gatewayIn(await eventually(() => prompts(sandbox)[1]))
    expect(await ask('whoami')).toMatchObject({ agent: 'bo', turnExecutionId: runId })
    expect(await ask('whoami', {}, { headers: old })).toBe('401 invalid_token')
    sandbox.write({ go: '' })
    await second.settled(runId)
    expect(bodies(await second.all(`${path}/messages`)).slice(1)).toEqual(['Back.'])
    const [{ lastCompaction }] = (await second.get(path)).agentStates
    expect(lastCompaction).toMatchObject({ runId, status: 'completed' })
  })

  test('a hosted agent works on its task through the command line', async () => {
    const app = await startApp({ agents: { bo: { provider: scripted() } } })
    const room = await openRoom(app, ['bo'], { people: ['ada'] })
    const file = `$(echo "$PROMPT" | sed -n 's/^This.*gateway file: //p')`
    const run = (words: string) =>
      `[[sh ${process.execPath} ${MAIN} channel --gateway "${file}" ${words} >/dev/null; echo "exit $?"]]`
    const commands = [
      'task update --status in_review',
      'mention ada have a look',
      'send "<@ada> again"',
      'task set-property colour red',
    ]
    const task = await room.task({
      assignee: 'bo',
      description: `${commands.map(run).join('')}[[await go]]`,
    })
    const prompt = await eventually(() => prompts(app)[0])
    const { credentials } = gatewayIn(prompt)
    expect(prompt).toContain('collaboration_target_cooldown')
    expect(prompt).not.toContain(credentials.token)
    app.write({ 'copy.json': credentials, go: '' })
    await room.quiet()

    const [aside, reply] = bodies(await room.messages(task.id))
    expect(aside).toBe('<@ada> have a look')
    expect(reply).toMatch(
      /^exit 0\nexit 0\n.*collaboration_quota_exceeded.*\nexit 1\n.*unknown_property_key.*\nexit 1$/,
    )
    expect(await app.get(`${room.path}/tasks/${task.id}`)).toMatchObject({
      status: 'in_review',
      properties: { 'agent.session_id': received(app, 'new')[0].sessionId },
    })
    const late = await cli(app, 'channel', '--gateway', 'copy.json', 'whoami', '--json')
    expect([late.code, JSON.parse(late.stdout).error.code]).toEqual([1, 'invalid_token'])
    expect((await cli(app, 'channel', '--gateway', 'copy.json', 'mention', 'ada')).code).toBe(2)
  })
})
