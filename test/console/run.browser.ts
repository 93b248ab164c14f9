import { readFileSync } from 'node:fs'
import { expect, test } from 'vitest'
import { startApp } from '../support/app.ts'
import { call, turns } from '../support/model-server.ts'
import { agentOf, customTool } from '../support/project.ts'
import { gate, never } from '../support/waiting.ts'
import { expectCount, expectText, visit } from './browser.ts'

const look = call('list_dir', { path: '.' })

test('a live task is followed through an approval to its result', async () => {
  const thought = gate()
  const todos = [{ content: 'Say hello', status: 'in_progress' }]
  const app = await startApp({
    settings: { models: { main: { price: { input: 3, output: 15 } } } },
    script: turns(
      () => thought.opened.then(() => call('todo_write', { todos })),
      call('log_write', { message: 'About to speak.' }),
      call('bash', { command: 'echo hello' }),
      'I said hello.',
    ),
  })
  const run = await app.start()
  const page = await visit(app, `/runs/${run.id}`)
  await expectText(page.getByRole('region', { name: 'Now' }), 'Asking the model')

  thought.open()
  await expectText(page.locator('.plan'), 'Say hello')
  await expectText(page.locator('.timeline'), 'for approval of bash')
  await page.getByRole('button', { name: 'Approve' }).click()

  await expectText(page.getByRole('region', { name: 'Result' }), 'I said hello.')
  await expectText(page.locator('.timeline'), /for approval.*bash echo hello.*close/s)
  await expectCount(page.getByRole('img', { name: 'Cost by iteration' }).locator('g'), 4)
  await page.getByRole('link', { name: 'All steps' }).click()
  await expectText(page.locator('.timeline'), 'assemble')
  await page.getByRole('link', { name: 'Log', exact: true }).click()
  await expectText(page.locator('.log-line'), 'About to speak.')
})

test('a run is paused, steered and resumed', async () => {
  const thought = gate()
  const app = await startApp({
    script: turns(
      () => thought.opened.then(() => look),
      ({ last }) => (last.includes('Be brief.') ? 'Briefly.' : 'At length.'),
    ),
  })
  const run = await app.start()
  await app.model.received(1)
  const page = await visit(app, `/runs/${run.id}`)
  await Promise.all([
    page.waitForResponse(/pause/),
    page.getByRole('button', { name: 'Pause' }).click(),
  ])
  thought.open()
  await expectText(page.locator('.need'), 'worker is paused')

  await page.keyboard.press('m')
  await page.keyboard.type('Be brief.')
  await page.getByRole('button', { name: 'Send' }).click()
  await expectText(page.getByRole('status'), 'Sent.')
  await page.getByRole('button', { name: 'Resume' }).click()
  await expectText(page.getByRole('region', { name: 'Result' }), 'Briefly.')
})

test('the timeline shows a crash and a retry', async () => {
  const answers = [never, () => ({ status: 503, body: { error: 'Overloaded' } }), () => 'Done.']
  const app = await startApp({
    settings: { retry: { initialDelayMs: 1 } },
    script: () => answers.shift()!(),
  })
  const run = await app.start()
  await app.model.received(1)
  await app.crash()
  await app.settled(run)

  const page = await visit(app, `/runs/${run.id}`)
  const story = /The process died here.*Overloaded.*attempt 2.*before trying again.*attempt 3/s
  await expectText(page.locator('.timeline'), story)
  await page.getByRole('link', { name: 'Trouble' }).click()
  await expectCount(page.locator('.timeline .row'), 2)
})

test('a sub-agent is in the tree, and its question is answered from its parent', async () => {
  const scripts: Record<string, ReturnType<typeof turns>> = {
    worker: turns(call('agent_spawn', { agent: 'helper', instruction: 'Pick one.' }), 'Picked.'),
    helper: turns(call('ask_user', { question: 'Left or right?' }), 'Left it is.'),
  }
  const app = await startApp({
    agents: { worker: {}, helper: {} },
    script: (request) => scripts[agentOf(request)!](request),
  })
  const page = await visit(app, `/runs/${(await app.start()).id}`)
  const tree = page.getByRole('navigation', { name: 'Related runs' })
  await expectText(tree, /worker.*helper.*needs an answer/s)
  await page.getByLabel('Your answer').fill('Left.')
  await page.getByRole('button', { name: 'Answer' }).click()
  await expectText(page.getByRole('region', { name: 'Result' }), 'Picked.')

  await tree.getByRole('link', { name: /helper/ }).click()
  await expectText(page.getByRole('region', { name: 'Result' }), 'Left it is.')
  await expectText(tree, /worker.*completed.*helper.*completed/s)
})

test('a model call shows its exact request, and why its prefix changed', async () => {
  const app = await startApp({
    files: customTool('weather', 'async () => "Sunny."', { alwaysLoad: false }),
    script: turns(look, call('tool_search', { query: 'weather' }), 'Done.'),
  })
  const page = await visit(app, `/runs/${(await app.task()).id}`)
  const drawer = page.getByRole('dialog')
  await page.locator('.timeline .row.model').nth(1).click()
  await expectText(drawer, 'It extends the request of step 2')
  await drawer.getByRole('link', { name: 'Reply and results' }).click()
  await expectText(drawer, 'Result of tool_search')
  await drawer.getByRole('button', { name: 'Close' }).click()

  await page.getByRole('link', { name: 'new prefix' }).click()
  await expectText(drawer, 'The cached prefix changed. The list of tools changed.')
  await drawer.locator('summary', { hasText: /\d+ tools/ }).click()
  await expectText(drawer, 'The weather tool.')

  await drawer.getByRole('link', { name: 'Exact body' }).click()
  await page.reload()
  const [download] = await Promise.all([
    page.waitForEvent('download'),
    drawer.getByRole('button', { name: 'Download' }).click(),
  ])
  expect(readFileSync(await download.path(), 'utf8')).toBe(app.model.requests[2].raw)
})

test('a failed run is forked from just before its mistake', async () => {
  const app = await startApp({
    script: turns(look, ({ last }) =>
      last.includes('Try harder.') ? 'Managed it.' : call('task_fail', { reason: 'Too hard.' }),
    ),
  })
  const run = await app.task()
  const page = await visit(app, `/runs/${run.id}`)
  await expectText(page.getByRole('region', { name: 'Failure' }), /gave up.*Too hard/s)

  await page.getByRole('link', { name: 'task_fail' }).click()
  await page.getByRole('button', { name: 'Fork from here' }).click()
  await expectText(page.locator('.modal'), 'Fork from step')
  await page.keyboard.type('Try harder.')
  await page.getByRole('button', { name: 'Start the fork' }).click()

  await expectText(page.getByRole('region', { name: 'Result' }), 'Managed it.')
  expect(app.model.requests).toHaveLength(3)
  await expectText(page.locator('.timeline .iteration').first(), /^2$/)
  await page.getByRole('link', { name: 'of the original' }).click()
  await expectText(page.getByRole('dialog'), 'task_fail')
})

test('a run of thousands of steps draws only the rows in view', async () => {
  const iterations = 400
  const app = await startApp({
    files: customTool('count', 'async ({ n }) => `Number ${n}.`'),
    script: ({ turn }) => (turn < iterations ? call('count', { n: turn }) : 'Done.'),
  })
  const run = await app.task('Count.', { maxIterations: iterations + 1 })
  const page = await visit(app, `/runs/${run.id}?show=all`)
  const timeline = page.locator('.timeline')
  await expectText(timeline, /401.*close/s)
  expect(await timeline.locator('.row').count()).toBeLessThan(50)

  await timeline.evaluate((element) => element.scrollTo(0, 0))
  await expectText(timeline.locator('.row').first(), /^1\s+assemble/)

  await page.getByRole('link', { name: 'Transcript' }).click()
  await expectCount(page.locator('.said'), 100)
  await page.getByRole('button', { name: 'Show more' }).click()
  await expectCount(page.locator('.said'), 200)
  await page.getByRole('link', { name: 'Skip to the end' }).click()
  await expectText(page.locator('.said').last(), 'Done.')
})
