import { expect, test } from 'vitest'
import { startApp } from '../support/app.ts'
import { expectText, visit } from './browser.ts'

test('a person opens a channel, talks in it and hands out a task', async () => {
  const app = await startApp({ agents: { bo: {}, cy: {} }, script: () => '<b>Done.</b>' })
  const page = await visit(app, '/channels')
  await page.getByLabel('Name').fill('lobby')
  await page.getByLabel('bo', { exact: true }).check()
  await page.getByLabel('cy', { exact: true }).check()
  await page.getByRole('button', { name: 'Create' }).click()

  const thread = page.getByRole('region', { name: 'Thread' })
  await page.getByLabel('Your name').fill('ada')
  await page.getByLabel('Message').fill('Anyone?')
  await page.getByRole('button', { name: 'Send' }).click()
  await expectText(thread, 'Woke nobody')
  await page.getByLabel('Message').fill('<@bo> hello')
  await page.getByRole('button', { name: 'Send' }).click()
  await expectText(thread, /woke bo.*<b>Done.<\/b>/s)
  await expectText(page.getByRole('region', { name: 'Agents' }), 'responded')

  await page.getByText('New task').click()
  await page.getByLabel('Title').fill('Fix it')
  await page.getByLabel('Assign to').selectOption('cy')
  await page.getByRole('button', { name: 'Add' }).click()
  await expectText(thread, /^cy.*Done/s)
  await page.getByLabel('Status').selectOption('done')
  const [{ id }] = await app.all('/channels')
  await expect.poll(() => app.get(`/channels/${id}/tasks/1`)).toMatchObject({ status: 'done' })
})
