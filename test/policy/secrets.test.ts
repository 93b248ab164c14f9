import { expect, test } from 'vitest'
import { Secrets } from '../../src/policy/secrets.ts'

const key = 'sk-"quoted" $& /key+0123'
const other = 'another-secret-value'
const secrets = new Secrets([key, other, 'none'])
const spellings = [
  key,
  JSON.stringify(key),
  encodeURIComponent(key),
  new URLSearchParams({ key }),
].join('\n')

test('hides every spelling of a secret, and no short stand-in', () => {
  expect(secrets.redact(spellings)).not.toMatch(/quoted|0123/)
  expect(secrets.redact('none of it')).toBe('none of it')
})

test('a placeholder depends on its secret alone', () => {
  expect(new Secrets([other]).redact(other)).toBe(secrets.redact(other))
  expect(secrets.redact(other)).not.toBe(secrets.redact(key))
})

test('a secret that contains another is hidden whole', () => {
  expect(new Secrets([other, `${other}-tail`]).redact(`${other}-tail`)).not.toContain('tail')
})

test('a file that was read redacted is rewritten with its real bytes', () => {
  expect(secrets.restore(`${secrets.redact(spellings)}\nmore`, spellings)).toBe(
    `${spellings}\nmore`,
  )
})

test('a placeholder plants no secret that the file did not hold', () => {
  const text = secrets.redact(`${key} ${other}`)
  expect(secrets.restore(text, other)).toBe(`${secrets.redact(key)} ${other}`)
})

test('child processes get no variable that holds a secret', () => {
  const env = {
    KEY: key,
    URL: `db://u:${encodeURIComponent(key)}@host`,
    MODE: 'none',
    UNSET: undefined,
  }
  expect(secrets.environment(env)).toStrictEqual({ MODE: 'none' })
})
