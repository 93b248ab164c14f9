import { describe, expect, test } from 'vitest'
import { call, calls, turns, type Script } from '../../support/model-server.ts'
import { hiddenAgentOf } from '../../support/project.ts'
import { never } from '../../support/waiting.ts'
import { held, requestsOf, resultsOf, runsOf, startCast } from './cast.ts'

const job = (agent: string, more?: object) => ({ agent, instruction: 'Do it.', ...more })
const spawn = (agent: string, more?: object) => call('agent_spawn', job(agent, more))
/** Answers with the result of its one call. */
const relay = (first: ReturnType<typeof call>): Script => turns(first, ({ results }) => results[0])

describe('a sub-agent', () => {
  test('works in a fresh session, and needs no second slot', async () => {
    const app = await startCast(
      { worker: relay(spawn('child')), child: () => 'From below.' },
      { settings: { concurrency: 1 } },
    )
    const parent = await app.task('A private brief.')
    expect(parent.output).toBe('From below.')
    const [child] = await runsOf(app, 'child')
    expect(child).toMatchObject({ mode: 'subagent', parentId: parent.id, input: 'Do it.' })
    const [request] = requestsOf(app, 'child')
    expect(request.input).toBe('Do it.')
    expect(request.raw).not.toContain('A private brief.')
  })

  test('returns a summary, all that it said, or its last message', async () => {
    const long = 'word '.repeat(2000).trim()
    const app = await startCast(
      {
        worker: turns(
          calls(
            ['agent_spawn', job('child', { instruction: 'long' })],
            ['agent_spawn', job('child')],
            ['agent_spawn', job('child', { returnMode: 'raw' })],
            ['agent_spawn', job('child', { instruction: 'long', returnMode: 'lastMessage' })],
          ),
          'Done.',
        ),
        child: turns({ text: 'Looking.', ...call('todo_read') }, ({ input }) =>
          input === 'long' ? long : 'Short.',
        ),
      },
      { hidden: () => 'In brief.' },
    )
    await app.task()
    expect(resultsOf(app, 'worker')).toEqual(['In brief.', 'Short.', 'Looking.\n\nShort.', long])
    expect(app.helper.requests.map(hiddenAgentOf)).toEqual(['summary'])

    app.helper.script = () => ({ status: 400, body: { error: 'No.' } })
    await app.task()
    expect(resultsOf(app, 'worker')[0]).toBe(long)
  })

  test('that fails, is cancelled or does not exist is a result like any other', async () => {
    const stuck = held(never())
    const app = await startCast({
      worker: turns(
        calls(...['quitter', 'stuck', 'quiter'].map((it) => ['agent_spawn', job(it)] as never)),
        'Done.',
      ),
      quitter: () => call('task_fail', { reason: 'No way.' }),
      stuck: stuck.script,
    })
    const parent = await app.start()
    await stuck.asked
    await app.act((await runsOf(app, 'stuck'))[0], 'cancel')
    expect((await app.settled(parent)).status).toBe('completed')
    expect(resultsOf(app, 'worker')).toEqual([
      'The agent quitter failed (gave_up): No way.',
      'The agent stuck was cancelled.',
      'Error: There is no agent "quiter". Did you mean "quitter"?',
    ])
  })

  test('is nested eight deep at most', async () => {
    const app = await startCast({ worker: relay(spawn('worker')) })
    expect((await app.task()).output).toMatch(/nested 8 deep/)
    expect(await app.all('/runs')).toHaveLength(9)
  })

  test('loads the skill that its instruction starts with', async () => {
    const app = await startCast(
      { worker: relay(spawn('child', { instruction: '/greet Ada' })), child: ({ last }) => last },
      { files: { '.khabot/skills/greet/SKILL.md': 'Say hello to $0.' } },
    )
    expect((await app.task()).output).toContain('Say hello to Ada.')
  })

  test('of a chat turn does not queue behind tasks', async () => {
    const hog = held(never())
    const app = await startCast(
      { hog: hog.script, worker: relay(spawn('child')), child: () => 'Quick.' },
      { settings: { concurrency: 1 } },
    )
    await app.start('Go.', { agent: 'hog' })
    await hog.asked
    expect((await app.chat('Hello.')).output).toBe('Quick.')
  })

  test('explore reads, and can do nothing else', async () => {
    const app = await startCast(
      {
        worker: relay(spawn('explore')),
        explore: turns(
          calls(['read_file', { path: 'notes' }], ['write_file', { path: 'notes', content: '' }]),
          'Found it.',
        ),
      },
      { files: { notes: 'The key is under the mat.' } },
    )
    expect((await app.task()).output).toBe('Found it.')
    const [read, written] = resultsOf(app, 'explore')
    expect(read).toBe('The key is under the mat.')
    expect(written).toMatch(/^You have no tool named "write_file"/)
    const offered = requestsOf(app, 'explore')[0].body.tools!.map((tool) => tool.function.name)
    expect(offered).toEqual(['read_file', 'list_dir', 'glob', 'grep', 'result_read'])
  })
})

test('cancelling a parent ends its spawned tree, and leaves the tasks that it created', async () => {
  const [leaf, task] = [held(never()), held('Still here.')]
  const app = await startCast({
    worker: () =>
      calls(['task_create', { agent: 'task', input: 'Go.' }], ['agent_spawn', job('child')]),
    child: () => spawn('leaf'),
    leaf: leaf.script,
    task: task.script,
  })
  const parent = await app.start()
  await Promise.all([leaf.asked, task.asked])
  expect((await app.act(parent, 'cancel')).status).toBe('cancelled')
  await requestsOf(app, 'leaf')[0].closed
  task.release()
  const statusOf = async (agent: string) =>
    (await app.settled((await runsOf(app, agent))[0])).status
  expect(await Promise.all(['child', 'leaf', 'task'].map(statusOf))).toEqual([
    'cancelled',
    'cancelled',
    'completed',
  ])
})

test('a run that needs a person is visible from every run that waits for it', async () => {
  const app = await startCast({
    worker: relay(spawn('child')),
    child: relay(spawn('leaf')),
    leaf: relay(call('ask_user', { question: 'Which?' })),
  })
  const parent = await app.task()
  const [leaf] = await runsOf(app, 'leaf')
  for (const run of [parent, await app.settled((await runsOf(app, 'child'))[0])]) {
    expect(run.waiting).toMatchObject({ reason: 'agent', detail: { runId: leaf.id } })
  }
  await app.act(leaf, 'respond', { waitId: leaf.waiting!.id, message: 'Blue.' })
  expect((await app.settled(parent)).output).toBe('The user answered: Blue.')
})

describe.each([
  ['agent_spawn', job('child')],
  ['task_create', { agent: 'child', input: 'Do it.' }],
  ['agent_message', { agent: 'child', message: 'Do it.' }],
  ['agent_send', { agent: 'child', message: 'Do it.' }],
])('what %s starts', (tool, args) => {
  test('is bound by the deny rules, the ask rules and the budget of the caller', async () => {
    const permissions = { deny: ['read_file(./secret)'], ask: ['edit_file(./notes)'] }
    const own = { permissions: { allow: ['read_file(./secret)', 'edit_file(./notes)'] } }
    const usage = (tokens: number) => ({ prompt_tokens: tokens, completion_tokens: 0 })
    const asked = held({
      ...calls(['read_file', { path: 'secret' }], ['write_file', { path: 'notes', content: '' }]),
      usage: usage(60_000),
    })
    const app = await startCast(
      {
        worker: turns({ ...call(tool, args), usage: usage(50_000) }, 'Done.'),
        child: asked.script,
      },
      {
        files: { secret: 'hidden' },
        agents: {
          worker: { modes: { task: { permissions } } },
          child: { modes: { chat: own, task: own } },
        },
      },
    )
    await app.start('Go.', { budget: { maxTokens: 100_000 } })
    await asked.asked
    asked.release()
    const child = await app.settled((await runsOf(app, 'child'))[0])
    expect(child.waiting).toMatchObject({ reason: 'approval', detail: { tool: 'write_file' } })
    expect((await app.messages(child)).at(-1).content).toMatch(/^Denied/)

    await app.act(child, 'respond', { waitId: child.waiting!.id, approve: true })
    expect((await app.settled(child)).error?.code).toBe('budget_exceeded')
  })
})

test.each([{ allowedAgents: ['friend'] }, { disallowedAgents: ['stranger'] }])(
  '%j holds for every way to reach another agent',
  async (lists) => {
    const [agent, message] = ['stranger', 'Hello.']
    const app = await startCast(
      {
        stranger: () => 'Done.',
        friend: () => 'Hello.',
        worker: turns(
          ({ input: taskId }) =>
            calls(
              ['agent_spawn', job('friend')],
              ['agent_spawn', job(agent)],
              ['agent_message', { agent, message }],
              ['agent_send', { agent, message }],
              ['task_create', { agent, input: message }],
              ['task_status', { taskId }],
              ['task_subscribe', { taskId }],
              ['task_respond', { taskId, message }],
              ['skill', { name: 'abroad' }],
            ),
          'Done.',
        ),
      },
      {
        agents: {
          worker: { modes: { task: lists } },
          watchman: { modes: { daemon: { enabled: false } } },
        },
        files: {
          '.khabot/skills/abroad/SKILL.md': '---\ncontext: fork\nagent: stranger\n---\nGo.',
        },
      },
    )
    await app.task((await app.task('Go.', { agent })).id)
    const refusal = 'Error: You may not call on the agent "stranger".'
    expect(resultsOf(app, 'worker')).toEqual(['Hello.', ...Array(8).fill(refusal)])
    expect(await runsOf(app, agent)).toHaveLength(1)
    expect(requestsOf(app, 'worker')[0].messages[0].content).not.toMatch(/stranger|watchman/)
  },
)
