import { expect, test } from 'vitest'
import { startApp } from '../support/app.ts'
import { cli, serve } from '../support/cli.ts'
import { call, turns } from '../support/model-server.ts'
import { createProject, customTool } from '../support/project.ts'
import { addressOf, expectCount, expectText, newProfile, visit } from './browser.ts'

test('the files need no secret, come under a strict policy, and are all that is served', async () => {
  const { home } = await addressOf(await startApp())
  for (const url of [home, home.slice(0, -1)]) {
    const response = await fetch(url, { redirect: 'manual' })
    expect(response.status).toBe(200)
    const policy = response.headers.get('content-security-policy')
    expect(policy).toContain("default-src 'none'")
    expect(policy).toContain("frame-ancestors 'none'")
    expect(policy).not.toMatch(/unsafe|data:|\*/)
    expect(await response.text()).not.toMatch(/<style|style=|<script(?![^>]* src=)/)
  }
  for (const file of ['missing.js', '..%2findex.js', 'assets/..%2f..%2findex.js', '%']) {
    expect([file, (await fetch(home + file)).status]).toEqual([file, 404])
  }
  expect((await fetch(new URL('/runs', home))).status).toBe(401)
})

test('the command’s link signs in, and the secret is in no request’s address and no log', async () => {
  const sandbox = await createProject({ env: { KHABOT_SECRET: 'a secret+with&odd#signs%' } })
  const refused = await cli(sandbox, 'console')
  expect(refused).toMatchObject({ code: 1, stdout: '' })
  expect(refused.stderr).toContain('khabot start')

  const server = await serve(sandbox)
  const { stdout } = await cli(sandbox, 'console')
  const page = await (await newProfile()).newPage()
  const asked: string[] = []
  page.on('request', (request) => asked.push(request.url().split('#')[0]))
  await page.goto(stdout.trim())

  await expectText(page.getByRole('main'), 'No runs yet')
  expect(page.url()).toBe(`${server.url}/console/#/runs`)
  expect([...asked, server.output.stdout, server.output.stderr].join()).not.toContain('odd')
})

test('a shared link asks for the secret, and then leads to its page', async () => {
  const app = await startApp()
  const run = await app.task('Count the stars.')
  const { home, secret } = await addressOf(app)
  const page = await (await newProfile()).newPage()
  await page.goto(`${home}#/runs/${run.id}?tab=transcript`)

  await page.getByLabel('Secret').fill('wrong')
  await page.keyboard.press('Enter')
  await expectText(page.getByRole('alert'), 'not this server’s secret')
  await page.getByLabel('Secret').fill(secret)
  await page.keyboard.press('Enter')
  await expectText(page.locator('.said.user'), 'Count the stars.')

  await page.getByRole('button', { name: 'Sign out' }).click()
  await expectText(page.getByRole('heading'), 'Sign in to khabot')
  expect(await page.evaluate('JSON.stringify(localStorage)')).not.toContain(secret)

  await page.goto(`${home}#secret=outdated`)
  await expect.poll(() => page.evaluate('localStorage.length')).toBe(0)
  await expectText(page.getByRole('heading'), 'Sign in to khabot')
})

test('markup from a person, a model or a tool stays text', async () => {
  const markup = '<img src=x onerror="document.title=1"><script>document.title=1</script>'
  const app = await startApp({
    files: customTool('page', `async () => ${JSON.stringify(`${markup}\u202e`)}`),
    script: turns({ ...call('page'), text: markup }, markup),
  })
  const run = await app.task(markup)
  const page = await visit(app)
  await page.getByRole('link', { name: markup }).click()
  await page.getByRole('link', { name: 'Transcript' }).click()

  await expectText(page.getByRole('heading', { level: 1 }), markup)
  await expectText(page.getByRole('region', { name: 'Result' }), markup)
  await expectText(page.locator('.said.tool'), `${markup}\\u202e`)
  await expectCount(page.locator('main img, main script'), 0)
  expect(page.url()).toContain(run.id)
})

test('a missing run, a missing page and a lost server are each explained', async () => {
  const app = await startApp()
  const page = await visit(app, '/runs/no%2Fsuch%')
  await expectText(page.getByRole('alert'), 'There is no run')
  await page.goto(page.url().replace(/#.*/, '#/nowhere'))
  await expectText(page.getByRole('main'), 'There is no such page')

  await page.getByRole('link', { name: 'See the runs' }).click()
  await page.context().setOffline(true)
  await expectText(page.getByRole('status'), 'The server does not answer')
  await app.task('Made meanwhile.')
  await page.context().setOffline(false)
  await expectText(page.locator('a.row'), 'Made meanwhile.')
  await expectCount(page.getByRole('status'), 0)
})
