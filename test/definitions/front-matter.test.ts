import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { stringify } from 'yaml'
import { DefinitionError } from '../../src/definitions/error.ts'
import { FrontMatter } from '../../src/definitions/front-matter.ts'
import { failure } from './sandbox.ts'

function page(header: string): FrontMatter {
  return new FrontMatter(`---\n${header}\n---\nBody.`, 'a.md')
}

test.for([
  ['description: Use when: it rains', 'Use when: it rains'],
  ['description: [city] | [lat] [lon]', '[city] | [lat] [lon]'],
  ['description: [city]', '[city]'],
  ['description: Closes #12 # a comment', 'Closes #12'],
  ['description: one\n  two: three', 'one two: three'],
  ['description: |\n  one\n  model: two', 'one\nmodel: two'],
  ['description: "Quick" and "dirty"', '"Quick" and "dirty"'],
  ['description: "C:\\work"', 'C:\\work'],
  ['Description:tight', 'tight'],
  ['description: See\nhttps://example.com', 'See https://example.com'],
  ['description: So:\n<example>\nuser: hi\n</example>', 'So: <example> user: hi </example>'],
])('%j is read, and leaves the next field alone', ([field, description]) => {
  const read = page(`${field}\nmodel: small`)
  expect([read.text('description'), read.text('model')]).toEqual([description, 'small'])
})

test.for([
  ' Read, Bash(git add:*)',
  ' Read Bash(git add:*)',
  ' Read,Bash (git add:*),',
  ' [Read, Bash(git add:*)]',
  ' "Read", "Bash(git add:*)"',
  ' "Read, Bash(git add:*)"',
  ' Read, Bash(git add:*) #never Write',
  ' Read, Bash(git\n  add:*)',
  ' >\n  Read,\n  Bash(git add:*)',
  '\n  - Read\n  #- Write\n  - "Bash(git add:*)"',
  '\n- Read # or Write\n- Bash(git add:*)',
  '\n\t- Read\n\t- Bash(git add:*)',
])('the list %j', (list) => {
  expect(page(`allowed_tools:${list}`).list('allowed-tools')).toEqual(['Read', 'Bash(git add:*)'])
})

test('an empty list is not an absent one', () => {
  const read = page('a: []\nb:\nc: null')
  expect(['a', 'b', 'c', 'd'].map((key) => read.list(key))).toEqual([[], [], [], undefined])
})

test('horizontal rules are not front matter', () => {
  const text = '---\nRead this first.\n---\nThen this.'
  expect(new FrontMatter(text, 'a.md').body).toBe(text)
})

test('what could lift a restriction is an error', () => {
  expect(failure(() => new FrontMatter('---\ntools: Read\n\nBody', 'a.md'))).toContain('no closing')
  expect(failure(() => page('tools: Read\ntools: Bash').list('tools'))).toContain('appears twice')
  expect(failure(() => page('hidden: ture').flag('hidden'))).toContain('a.md: hidden must be true')
})

function texts(...units: string[]) {
  return fc.string({ unit: fc.constantFrom(...units), maxLength: 60, size: 'medium' })
}

test('what a YAML writer wrote is read back', async () => {
  const prose = texts('word', ' ', ': ', ' #', '\n', '"', "'", '[', '- ', 'é', '\\', '---')
  const rules = fc.array(texts('a', ' ', ': ', ',', '"', '*', ' #').map((it) => `Bash(x${it}x)`))
  await fc.assert(
    fc.property(prose, rules, (text, tools) => {
      const description = text.trim()
      const read = page(stringify({ description, tools }))
      expect([read.text('description') ?? '', read.list('tools')]).toEqual([description, tools])
    }),
    { seed: 1, numRuns: 300 },
  )
})

test('any text is read or refused in our words', async () => {
  const noise = texts('---\n', 'a:', ' ', '\n', '"', '[', '(', ')', '*b', '&b', '|', '{', '!')
  await fc.assert(
    fc.property(noise, (text) => {
      try {
        const read = page(text)
        read.value('a')
        return read.text('a') !== '' && !read.list('a')?.includes('')
      } catch (error) {
        return error instanceof DefinitionError
      }
    }),
    { seed: 2, numRuns: 300 },
  )
})
