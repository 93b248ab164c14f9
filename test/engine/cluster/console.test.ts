import { expect, test } from 'vitest'
import { newProfile } from '../../console/browser.ts'
import { call, turns } from '../../support/model-server.ts'
import { gate } from '../../support/waiting.ts'
import { createCluster } from './nodes.ts'

test('the console of one node follows and approves a task of the other', async () => {
  const thought = gate()
  const cluster = await createCluster({
    workspace: 'local',
    script: turns(
      () => thought.opened.then(() => call('bash', { command: 'echo $NODE_NAME' })),
      ({ last }) => `I ran on ${last}`,
    ),
  })
  const [a, b] = await Promise.all([cluster.node('a'), cluster.node('b')])
  const run = await a.start('Say where you are.')
  const page = await (await newProfile()).newPage()
  page.setDefaultTimeout(60_000)
  const shown = (name: string, text: string) =>
    page.getByRole('region', { name }).filter({ hasText: text }).waitFor()
  await page.goto(`${b.url}/console/#secret=${b.secret}`)
  await page.goto(`${b.url}/console/#/runs`)
  await page.locator(`a[href$="${run.id}"]`).first().click()
  await shown('Now', 'Asking the model')

  thought.open()
  await page.getByRole('button', { name: 'Approve' }).click()
  await shown('Result', 'I ran on a')
  expect(await a.get(`/runs/${run.id}`)).toMatchObject({ status: 'completed' })
})
