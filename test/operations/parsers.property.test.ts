import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { Keyring } from '../../src/runtime/keyring.ts'
import { sdkOptions } from '../../src/runtime/telemetry/sdk-options.ts'
import { sandbox } from '../definitions/sandbox.ts'
import { forAll, madeOf } from '../properties.ts'

test("every token in an exporter's headers is a secret, as it is written and as it is sent", async () => {
  const { catalog, project } = sandbox()
  const token = madeOf(...'aZ9+/=,%é_'.split('')).map((middle) => `token-${middle}-secret`)
  const header = fc.tuple(
    token,
    fc.constantFrom('', 'Bearer ', 'Basic%20'),
    fc.constantFrom('', ' '),
  )
  const signal = fc.constantFrom('', 'TRACES_')
  await forAll(fc.array(header, { minLength: 1, maxLength: 3 }), signal, (headers, kind) => {
    const name = `OTEL_EXPORTER_OTLP_${kind}HEADERS`
    project.env[name] = headers
      .map(
        ([value, scheme, gap], at) =>
          `${gap}h${at}${gap}=${gap}${scheme}${encodeURIComponent(value)}${gap}`,
      )
      .join()
    const keyring = new Keyring(catalog)
    const { [name]: passedOn } = keyring.environment()
    delete project.env[name]
    expect(passedOn).toBeUndefined()
    for (const [value] of headers) {
      const shown = keyring.secrets().redact(`${value} ${encodeURIComponent(value)}`)
      expect(shown).toMatch(/^\[REDACTED:\S+\] \[REDACTED:\S+\]$/)
    }
  })
})

test('a tracing limit is the whole number that was given, or else not set', async () => {
  const noise = madeOf('1', '0', '-', '.', ' ', 'e', 'x', 'Infinity')
  await forAll(fc.integer({ min: 1 }), noise, (number, text) => {
    const sizeFrom = (given) => sdkOptions({ OTEL_BSP_MAX_QUEUE_SIZE: given }).batching.maxQueueSize
    expect(sizeFrom(` ${number} `)).toBe(number)
    expect(sizeFrom(text) ?? 1).toSatisfy((size) => Number.isInteger(size) && size >= 1)
  })
})
