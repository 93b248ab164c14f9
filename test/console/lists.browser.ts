import { expect, test } from 'vitest'
import { startApp } from '../support/app.ts'
import { call, turns } from '../support/model-server.ts'
import { never } from '../support/waiting.ts'
import { expectCount, expectText, visit } from './browser.ts'

test('the list is live, and its filters and pages are in the link', async () => {
  const app = await startApp({
    agents: { worker: {}, other: {} },
    script: ({ input }) =>
      input.includes('Fail') ? call('task_fail', { reason: 'No way.' }) : 'Done.',
  })
  const page = await visit(app)
  const rows = page.locator('a.row')
  await expectText(page.getByRole('main'), 'No runs yet')
  await app.task('Fail at this.', { agent: 'other', tags: ['nightly'] })
  await expectText(rows, /failed.*Fail at this.*No way/s)

  await Promise.all(Array.from({ length: 50 }, (_, index) => app.task(`Job ${index}`)))
  await expectCount(rows.filter({ hasText: 'Job' }), 50)
  await page.getByRole('link', { name: 'Older' }).click()
  await expectCount(rows, 1)
  await page.getByRole('link', { name: 'Failed', exact: true }).click()
  await page.getByLabel('agent').selectOption('other')
  await page.getByLabel('tag').fill('nightly')
  await page.keyboard.press('Enter')
  await expect.poll(() => page.url()).toMatch(/#\/runs\?status=failed&agent=other&tag=nightly$/)
  await page.reload()
  await expectText(rows, 'Fail at this.')

  await page.getByLabel('mode').selectOption('chat')
  await expectText(page.getByRole('main'), 'No run matches')
})

test('approvals and questions are on top, and are answered in place', async () => {
  const echo = (word: string) => call('bash', { command: `echo ${word}` })
  const app = await startApp({
    script: turns(
      echo('one'),
      echo('two'),
      echo('three'),
      echo('three'),
      call('ask_user', { question: 'Which colour?' }),
      'Done.',
    ),
  })
  const run = await app.start()
  const page = await visit(app)
  const needs = page.getByRole('region', { name: 'Needs a person' })

  await expectText(needs, 'echo one')
  await needs.getByRole('button', { name: 'Approve' }).click()
  await expectText(needs, 'echo two')
  await needs.getByLabel('Note').fill('Not that one.')
  await page.keyboard.press('Enter')
  await needs.getByRole('button', { name: 'Deny' }).click()
  await expectText(needs, 'echo three')
  await needs.getByRole('button', { name: 'in this session' }).click()
  await needs.getByLabel('Your answer').fill('Green.')
  await page.keyboard.press('Control+Enter')

  await expectText(page.locator('a.row'), 'completed')
  await expectCount(needs, 0)
  const results = (await app.messages(run)).filter(({ role }) => role === 'tool')
  expect(results.map(({ content }) => content)).toEqual(
    ['one', 'denied this call. The user said: Not that one.', 'three', 'three', 'Green.'].map(
      (text) => expect.stringContaining(text),
    ),
  )
})

test('an agent is given a task with options, and a broken one says what is wrong', async () => {
  const app = await startApp({ agents: { broken: { modez: {} }, worker: {} } })
  const page = await visit(app, '/agents/broken')
  await expectText(page.getByRole('alert'), 'modez')

  await page.getByRole('link', { name: /^worker/ }).click()
  await page.getByLabel('What is to be done').fill('Tidy up.')
  await page.getByText('Options').click()
  await page.getByLabel('Tags').fill('one, two')
  await page.getByLabel('Workspace').fill('nowhere')
  await page.getByRole('button', { name: 'Start the task' }).click()
  await expectText(page.getByRole('alert'), 'is not a folder')

  await page.getByLabel('Workspace').fill('')
  await page.getByRole('button', { name: 'Start the task' }).click()
  await expectText(page.getByRole('region', { name: 'Result' }), 'Done.')
  expect((await app.get('/runs')).items).toMatchObject([
    { input: 'Tidy up.', tags: ['one', 'two'] },
  ])
})

test('a chat goes on in its session', async () => {
  const app = await startApp({ script: turns('Hello to you.', 'Goodbye.') })
  const page = await visit(app, '/agents')
  await page.getByRole('button', { name: 'Chat', exact: true }).click()
  await page.getByLabel('Your first message').fill('Hello.')
  await page.keyboard.press('Control+Enter')
  await page.getByLabel('Reply to worker').fill('Bye.')
  await page.getByRole('button', { name: 'Send' }).click()

  await expect
    .poll(() => page.locator('.said .text').allInnerTexts())
    .toEqual(['Hello.', 'Hello to you.', 'Bye.', 'Goodbye.'])
})

test('a daemon is triggered, shows its incident and its ticks, and is stopped', async () => {
  const verdicts = ['HEARTBEAT_OK', 'HEARTBEAT_ALERT The disk is full.']
  const app = await startApp({
    agents: { watcher: { modes: { daemon: { cron: '0 0 29 2 *' } } } },
    files: { '.khabot/heartbeats/watcher.md': '- Is the disk full?' },
    script: () => verdicts.shift()!,
  })
  const page = await visit(app, '/daemons')
  const card = page.getByRole('region', { name: 'watcher' })
  await expectText(card, 'It has not ticked yet')

  await card.getByRole('button', { name: 'Tick now' }).click()
  await expectCount(card.locator('.ticks .good'), 1)
  await card.getByRole('button', { name: 'Tick now' }).click()
  await expectCount(card.locator('.ticks .bad'), 1)
  await expectText(card, /Incident.*The disk is full/s)

  await card.getByRole('button', { name: 'Stop' }).click()
  await expectText(card, 'stopped')
  await card.getByRole('button', { name: 'Start' }).click()
  await expectText(card, 'running')
  await card.locator('.ticks .bad').click()
  await expectText(page.getByRole('region', { name: 'Result' }), 'The disk is full.')
})

test('the keyboard reaches a step, and the theme is remembered', async () => {
  const app = await startApp()
  await app.task('The older one.')
  await app.task('The newer one.')
  const page = await visit(app, '/daemons', { colorScheme: 'light' })
  const press = async (...keys: string[]) => {
    for (const key of keys) await page.keyboard.press(key)
  }
  await expectText(page.getByRole('main'), 'No daemons yet')
  await press('r')
  await expectCount(page.locator('a.row'), 2)
  await press('j', 'j', 'Enter')
  await expectText(page.locator('.timeline'), 'close')
  await expectText(page.getByRole('heading', { level: 1 }), 'The older one.')
  await press('j', 'Enter')
  await expectText(page.getByRole('dialog'), 'Step 2: call-model')
  await press('j')
  await expectText(page.getByRole('dialog'), 'Step 3: close')
  await press('Escape')
  await expectCount(page.locator('dialog'), 0)

  const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor')
  const light = await background()
  await press('t')
  await page.reload()
  await expect.poll(background).not.toBe(light)
})

test('no page is wider than a phone', async () => {
  const long = 'unbroken'.repeat(40)
  const app = await startApp({ script: turns(call('bash', { command: `echo ${long}` })) })
  const run = await app.task(long, { tags: ['nightly'] })
  const page = await visit(app, '/runs', { viewport: { width: 360, height: 700 } })
  const places = {
    '/runs': '.need',
    [`/runs/${run.id}`]: '.timeline',
    [`/runs/${run.id}?tab=transcript`]: '.said',
    '/agents': '.runs',
    '/daemons': '.empty',
  }
  for (const [place, content] of Object.entries(places)) {
    await page.goto(page.url().replace(/#.*/, `#${place}`))
    await page.locator(content).first().waitFor()
    const spill = await page.evaluate('document.documentElement.scrollWidth > innerWidth')
    expect({ place, spill }).toEqual({ place, spill: false })
  }
})

test('with more tabs than the browser has connections, a click still gets through', async () => {
  const app = await startApp({ script: never })
  const run = await app.start()
  const page = await visit(app, `/runs/${run.id}`)
  for (let count = 0; count < 7; count++) {
    const tab = await page.context().newPage()
    await tab.goto(page.url())
    await expectText(tab.getByRole('region', { name: 'Now' }), 'Asking the model')
  }
  await page.bringToFront()
  await page.getByRole('button', { name: 'Cancel' }).click()
  await page.getByRole('button', { name: 'Cancel the run' }).click()
  await expectText(page.locator('.run-header'), 'cancelled')
})
