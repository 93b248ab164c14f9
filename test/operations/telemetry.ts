import { once } from 'node:events'
import { createServer } from 'node:http'
import { Session } from 'node:inspector'
import type { AddressInfo } from 'node:net'
import { buffer } from 'node:stream/consumers'
import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { startApp, type AppOptions } from '../support/app.ts'
import { call, turns } from '../support/model-server.ts'
import { accessTo } from './fixtures.ts'

/** Asks the debugger, as `require.cache` does not list what was imported as an ES module. */
function isLoaded(name: string) {
  const urls: string[] = []
  const session = new Session()
  session.connect()
  session.on('Debugger.scriptParsed', ({ params }) => urls.push(params.url))
  session.post('Debugger.enable')
  session.disconnect()
  return urls.some((url) => url.includes(name))
}

test('with nothing loaded until a scrape, metrics count from the start, and once however often they are scraped', async () => {
  const usage = { prompt_tokens: 100, completion_tokens: 7 }
  const app = await startApp({ script: () => ({ text: 'Done.', usage }) })
  const { url, secret } = await accessTo(app)
  const scrape = async () => {
    const response = await fetch(`${url}/metrics`, {
      headers: { authorization: `Bearer ${secret}` },
    })
    return (await response.text()).split('\n')
  }
  await app.task()
  expect(['prom-client', '@opentelemetry'].filter(isLoaded)).toEqual([])
  await scrape()
  expect(isLoaded('prom-client')).toBe(true)
  await app.task()
  expect(await scrape()).toEqual(
    expect.arrayContaining([
      'khabot_runs{status="completed"} 2',
      'khabot_runs_needing_person 0',
      'khabot_runs_ended_total{agent="worker",mode="task",status="completed"} 2',
      'khabot_steps_total{step="call-model",outcome="ok"} 2',
      'khabot_tokens_total{agent="worker",model="large",kind="output"} 14',
      'khabot_model_call_seconds_count{model="large"} 1',
    ]),
  )
})

describe('traces', () => {
  const TOKEN = 'collector-token-0123456789'

  /** The exporter reads the process's own variables. */
  async function traced(variables: Record<string, string>, options: AppOptions) {
    const posts: { headers: any; body: Buffer }[] = []
    const receiver = createServer((request, response) => {
      void buffer(request).then(
        (body) => (posts.push({ headers: request.headers, body }), response.end()),
      )
    })
    await once(receiver.listen(0, '127.0.0.1'), 'listening')
    onTestFinished(() => void (receiver.close(), vi.unstubAllEnvs()))
    const env = {
      OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${(receiver.address() as AddressInfo).port}`,
      OTEL_EXPORTER_OTLP_HEADERS: `authorization=Bearer%20${TOKEN}`,
      ...variables,
    }
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value)
    return { posts, app: await startApp({ ...options, env }) }
  }

  test('a run is one trace across a restart, without what was said', async () => {
    const { app, posts } = await traced(
      { OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json' },
      {
        files: { 'private.txt': `Private: ${TOKEN}` },
        script: turns(
          call('read_file', { path: 'private.txt' }),
          call('signal_wait', { name: 'go' }),
          'Private.',
        ),
      },
    )
    const run = await app.waiting(await app.start('Private.'), 'signal')
    await app.restart()
    await app.settled(await app.act(run, 'signals/go', {}))
    await app.restart()

    expect(isLoaded('@opentelemetry/sdk-trace')).toBe(true)
    expect(posts.length).toBeGreaterThanOrEqual(2)
    const spans = posts.flatMap(
      ({ body }) => JSON.parse(String(body)).resourceSpans[0].scopeSpans[0].spans,
    )
    const [root] = spans.splice(
      spans.findIndex((it) => !it.parentSpanId),
      1,
    )
    expect(root).toMatchObject({ name: 'invoke_agent worker' })
    expect(new Set(spans.map((it) => it.spanId)).size).toBe((await app.steps(run)).length)
    expect(new Set(spans.map((it) => it.traceId + it.parentSpanId))).toEqual(
      new Set([root.traceId + root.spanId]),
    )
    expect(spans.map(({ name }) => name)).toContain('execute_tool read_file')
    expect(spans.find(({ name }) => name === 'chat large').attributes).toContainEqual({
      key: 'gen_ai.request.model',
      value: { stringValue: 'large' },
    })
    expect(posts.map(({ body }) => body).join()).not.toMatch(/private/i)

    expect(posts[0].headers.authorization).toBe(`Bearer ${TOKEN}`)
    expect(app.model.requests[1].results[0]).toContain('Private: [REDACTED')
    const { services } = (await app.server()).runtime
    expect(services.environment()).not.toHaveProperty('OTEL_EXPORTER_OTLP_HEADERS')
  })

  test.for([
    ['always_off', '', false],
    ['parentbased_always_off', '', false],
    ['traceidratio', '0', false],
    ['parentbased_traceidratio', '0', false],
    ['parentbased_traceidratio', '', true],
    ['unheard_of', '0', true],
  ] as const)('the sampler %s(%s) sends a run: %s', async ([sampler, ratio, isSent]) => {
    const variables = { OTEL_TRACES_SAMPLER: sampler, OTEL_TRACES_SAMPLER_ARG: ratio }
    const { app, posts } = await traced(variables, {})
    await app.task()
    await app.restart()
    expect(posts.length > 0).toBe(isSent)
  })

  test('the limits on a batch and on a value apply', async () => {
    const variables = {
      OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
      OTEL_BSP_MAX_EXPORT_BATCH_SIZE: '1',
      OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT: '3',
    }
    const { app, posts } = await traced(variables, {})
    await app.task()
    await app.restart()
    const batches = posts.map(
      ({ body }) => JSON.parse(String(body)).resourceSpans[0].scopeSpans[0].spans,
    )
    expect(new Set(batches.map(({ length }) => length))).toEqual(new Set([1]))
    expect(batches.flat().flatMap(({ attributes }) => attributes)).toContainEqual({
      key: 'gen_ai.agent.name',
      value: { stringValue: 'wor' },
    })
  })

  test('they go as protobuf by default, with content if that is asked for', async () => {
    const capture = { OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT: 'true' }
    const { app, posts } = await traced(capture, { script: () => 'The answer.' })
    await app.task('The question.')
    await app.restart()
    expect(posts[0].headers['content-type']).toBe('application/x-protobuf')
    expect(posts.map(({ body }) => body).join()).toMatch(/The question\.[^]*The answer\./)
  })
})
