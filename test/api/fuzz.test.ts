// Generated requests to every route: whatever comes in, the answer is never a 500.
import { readFileSync } from 'node:fs'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import type { Route } from '../../src/api/route.ts'
import { routes } from '../../src/api/routes/index.ts'
import { startApp, type App } from '../support/app.ts'
import { call } from '../support/model-server.ts'
import { paramsIn, requestsTo, type Drawn } from './fuzz-requests.ts'

const SEED = Number(process.env.FUZZ_SEED ?? 1)
const ROUNDS = Number(process.env.FUZZ_ROUNDS ?? 6)
const PATIENCE_MS = 20_000

const table = routes.filter(({ path }) => path !== '/shutdown')

/** A lone surrogate has no UTF-8 form, so it goes as the bytes that a careless client would send. */
function escaped(text: string): string {
  return Array.from(text, (it) => (/\p{Cs}/u.test(it) ? '%ED%A0%80' : encodeURIComponent(it))).join(
    '',
  )
}

/**
 * A parameter that is a number picks from the list which the path up to there gives. What it picks
 * comes back too, so that the body can refer to it.
 */
async function fill(app: App, route: Route, params: (string | number)[]) {
  let path = ''
  let picked: any
  for (const [at, segment] of route.path.split('/').slice(1).entries()) {
    let param = segment.startsWith(':') ? params[at % params.length] : segment
    if (typeof param === 'number') {
      const { items = [] } = (await app.send('GET', path)).body
      picked = items[param % items.length]
      param = String(picked?.id ?? picked?.seq ?? picked?.name ?? 'link.pr')
    }
    path += `/${escaped(param)}`
  }
  return { path, picked }
}

async function send(app: App, { method }: Route, path: string, { query, headers, body }: Drawn) {
  const { url, secretFile } = (await app.server()).presence
  const target = `${path}?${query.map((pair) => pair.map(escaped).join('=')).join('&')}`
  const response = await fetch(url + target, {
    method,
    headers: { 'x-khabot-secret': readFileSync(secretFile, 'utf8'), ...headers },
    body: method === 'GET' ? undefined : body,
    signal: AbortSignal.timeout(PATIENCE_MS),
  })
  await response.arrayBuffer()
  return { status: response.status, request: `${method} ${target} ${body ?? ''}` }
}

test('no generated request gets a 500', async () => {
  const app = await startApp({
    agents: { worker: { modes: { chat: {}, task: {}, daemon: {} } } },
    files: { '.khabot/heartbeats/worker.md': '- Look around.' },
    // Most runs wait for an answer, so that there is something to steer.
    script: ({ input, turn }) =>
      input !== 'Hello.' && turn === 0 ? call('ask_user', { question: 'And?' }) : 'HEARTBEAT_OK',
  })
  const { sessionId } = await app.chat('Hello.')
  await app.post('/channels', { name: 'general', agents: ['worker'] })

  let draws = SEED * 1e6
  const draw = async <T>(arbitrary: fc.Arbitrary<T>) =>
    (await fc.sample(arbitrary, { seed: ++draws, numRuns: 1, unbiased: true }))[0]
  const faults: string[] = []
  const succeeded = new Set<Route>()
  for (let round = 0; round < ROUNDS; round++) {
    await app.task()
    for (const route of await draw(fc.shuffledSubarray(table, { minLength: table.length }))) {
      const world = { known: sessionId, folder: app.root, url: app.model.url }
      const { path, picked } = await fill(app, route, await draw(paramsIn(world)))
      const drawn = await draw(
        requestsTo(route, { ...world, known: picked?.waiting?.id ?? sessionId }),
      )
      const { status, request } = await send(app, route, path, drawn)
      if (status >= 500) faults.push(`${status} for ${request}`)
      if (status < 300) succeeded.add(route)
    }
  }

  expect(faults).toEqual([])
  // Requests that are all turned away at the door would prove little.
  expect(succeeded.size).toBeGreaterThan(table.length * 0.6)
})
