import { execFileSync } from 'node:child_process'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { Invocation } from '../../src/cli/invocation.ts'
import { safe, shellQuote } from '../../src/cli/terminal.ts'
import { forAll, madeOf } from '../properties.ts'

const commanding = madeOf(...'a\t\n\r\0\x1b\x7f\x9b\u202e\u2066é"\\'.split(''), '🌍', '[2J')

test('nothing that is printed commands a terminal, and JSON keeps its value', async () => {
  await forAll(commanding, (text) => {
    expect(safe(text)).toMatch(/^[\t\n -~é🌍]*$/u)
    expect(safe(safe(text))).toBe(safe(text))
    expect(JSON.parse(safe(JSON.stringify({ text }, null, 2)))).toEqual({ text })
  })
})

test('a shell reads quoted words back as they were', async () => {
  const word = madeOf(...'a \n\'"\\$`*~#!;&|(){}=-é'.split(''))
  const words = await fc.sample(word, { seed: 1, numRuns: 500 })
  const script = `printf '%s\\0' ${words.map(shellQuote).join(' ')}`
  const printed = execFileSync('bash', ['--norc', '-c', script], { encoding: 'utf8', env: {} })
  expect(printed.split('\0').slice(0, -1)).toEqual(words)
})

test('a text arrives whole as an argument or an option, even if it starts like a list', async () => {
  const command = { takes: '<run> [message…]', options: { note: { type: 'string' } } }
  const start = fc.constantFrom('a', '- ', '-5 ', '--help ', '---\n')
  const text = fc.tuple(start, madeOf('a', ' ', '-', '=', '\n')).map((parts) => parts.join(''))
  await forAll(text, text, fc.boolean(), (word, note, attached) => {
    const option = attached ? [`--note=${note}`] : ['--note', note]
    const invocation = new Invocation('deny', command, ['run', ...option, word])
    expect([invocation.words, invocation.text('note')]).toEqual([['run', word], note])
  })
})
