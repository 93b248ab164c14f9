// How long the console takes to open a run of 10,000 steps, in a browser that has never seen it.
import { execFileSync } from 'node:child_process'
import { chromium } from 'playwright-core'
import type { RunView } from '../../../dist/runtime/views.js'
import { median, target } from '../figures.ts'
import { Instance } from '../instance.ts'
import { startModel } from '../model.ts'

/** Each is six steps. */
const ITERATIONS = 1700

export default async function openingARun(): Promise<void> {
  let asked = 0
  const model = await startModel((request) => {
    const more = request.includes('"tools":') && ++asked < ITERATIONS
    return more
      ? { calls: [{ name: 'log_write', args: { message: `${asked}` } }] }
      : { text: 'Done.' }
  })
  const main = { base_url: model.url, model: 'bench', contextWindow: 20_000 }
  const instance = new Instance({ 'settings.json': { models: { main } } })
  const executablePath =
    process.env.CHROMIUM ?? execFileSync('which', ['chromium']).toString().trim()
  const browser = await chromium.launch({
    executablePath,
    args: ['--disable-background-networking'],
  })
  try {
    await instance.start()
    const task = { input: 'Count.', maxIterations: ITERATIONS }
    const run = await instance.post<RunView>('/agents/worker/tasks?wait=600', task)
    if (run.iterations !== ITERATIONS) throw new Error(JSON.stringify(run))

    const { url, headers } = instance.address
    const secret = JSON.stringify(headers.authorization?.replace('Bearer ', ''))
    const times: number[] = []
    for (let round = 0; round < 7; round++) {
      const page = await browser.newPage()
      await page.addInitScript(
        `if (location.host) localStorage.setItem('console.secret', ${secret})`,
      )
      await page.goto(`${url}/console/#/runs/${run.id}`)
      const loaded = () => page.evaluate<number>('performance.now()')
      await page.waitForSelector('.timeline[aria-busy="false"]')
      times.push(await loaded())
      await page.close()
    }
    target('ms until every step is loaded, median', median(times), { atMost: 1000 })
  } finally {
    await browser.close()
    await instance.remove()
    model.close()
  }
}
