import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { excerpt, oneLine, slice } from '../../src/context/excerpt.ts'
import { unfenced } from '../../src/context/fence.ts'
import { notesIn, titleIn } from '../../src/context/hidden-agents.ts'
import { fromAgent, unlabelled } from '../../src/context/labels.ts'
import { bothEnds, pageFrom } from '../../src/context/memory/excerpt.ts'
import { folderOf, topicFor } from '../../src/context/memory/names.ts'
import { entriesFor, Page } from '../../src/context/memory/page.ts'
import { search } from '../../src/context/memory/search.ts'
import { readAnswer } from '../../src/context/memory/sorting.ts'
import { forAll, madeOf, megabyteOf } from '../properties.ts'

const HALF = /\p{Surrogate}/u

describe('excerpts', () => {
  const long = madeOf('a', ' ', '\n', '🌍', '🌍'.repeat(99), 'line\n'.repeat(40), 'b'.repeat(300))

  test('an excerpt fits, and its note says exactly what is missing', async () => {
    await forAll(long, fc.integer({ min: 160, max: 900 }), (text, limit) => {
      fc.pre(text.length > limit)
      const shown = excerpt(text, limit, 7)
      const [head, missing, offset, tail] = shown.split(/\n\[… (\d+) of .*offset (\d+)\.\]\n/)
      expect(head + text.slice(Number(offset), Number(offset) + Number(missing)) + tail).toBe(text)
      expect(shown.length).toBeLessThanOrEqual(limit)
      expect(shown).not.toMatch(HALF)
    })
  })

  test('slices that meet lose nothing and split no character', async () => {
    await forAll(long, fc.nat(900), (text, at) => {
      const parts = [slice(text, 0, at), slice(text, at, text.length)]
      expect(parts.join('')).toBe(text)
      expect(parts.join('|')).not.toMatch(HALF)
    })
  })

  test('a label is the whole text on one line, or its start and an ellipsis', async () => {
    const spaced = madeOf('a', '🌍', '\n', ' '.repeat(50))
    await forAll(spaced, fc.integer({ min: 3, max: 20 }), (text, limit) => {
      const whole = text.trim().split(/\s+/).join(' ')
      const start = `${slice(whole, 0, limit - 1)}…`
      expect(oneLine(text, limit)).toBe(whole.length > limit ? start : whole)
    })
  })

  test('the pages of a memory file add up to it', async () => {
    await forAll(long, fc.integer({ min: 600, max: 900 }), (text, size) => {
      let read = ''
      for (let offset = '0'; offset !== undefined;) {
        const [page, next] = pageFrom(text, Number(offset), size).split(/\n\[.*offset (\d+)\.\]$/)
        expect(page).not.toMatch(HALF)
        read += page
        offset = next
      }
      expect(read).toBe(text)
    })
  })

  test('the two ends of a memory file say exactly what lies between them', async () => {
    await forAll(long, fc.integer({ min: 30, max: 900 }), (text, size) => {
      fc.pre(text.length > size)
      const shown = bothEnds(text, size)
      const [head, cut, offset, tail] = shown.split(/\n\[(\d+) char.*offset (\d+) shows them\.\]\n/)
      expect(head).toBe(text.slice(0, Number(offset)).trimEnd())
      expect(tail).toBe(text.slice(Number(offset) + Number(cut)))
      expect(shown).not.toMatch(HALF)
    })
  })
})

test('no line of foreign text passes for a label, and only backslashes are added', async () => {
  const foreign = madeOf('[Runtime note]', '[MESSAGE FROM the user]', '\n', '\r', ' ', '\t', 'a')
  await forAll(foreign, (text) => {
    expect(unlabelled(text).replaceAll('\\', '')).toBe(text)
    const lines = fromAgent('ada', text).split(/[\r\n]/)
    expect(lines.filter((line) => line.trim().startsWith('['))).toEqual([lines[0]])
  })
})

describe('memory pages', () => {
  const markdown = madeOf(
    ...'- a\n|- b\n|  c\n|\n|\n|# T\n|## S\n|Do:\n|```\n|~~~\n|---\n|k: v\n|1. d\n|\t|e'.split('|'),
  )
  const content = markdown.filter((text) => text.trim() !== '')

  test('every line with text is in exactly one entry', async () => {
    await forAll(markdown, (text) => {
      const { lines, entries } = new Page(text)
      const covered = entries.flatMap(({ start, end }) => lines.slice(start, end))
      expect(covered.filter((it) => it.trim())).toEqual(lines.filter((it) => it.trim()))
    })
  })

  test('an addition keeps every byte, is then held, and can be repeated', async () => {
    await forAll(markdown, content, content, (text, first, second) => {
      const entries = entriesFor(first)
      const once = new Page(text).with(entries)
      expect(once.startsWith(text)).toBe(true)
      const later = new Page(once).with(entriesFor(second))
      expect(new Page(later).with(entries)).toBe(later)
    })
  })

  test('a byte order mark and CRLF change nothing, and are kept', async () => {
    const windows = (text) => `\uFEFF${text.replaceAll('\n', '\r\n')}`
    await forAll(markdown, content, fc.nat(), (start, added, index) => {
      const [unix, other] = [`${start}\n`, windows(`${start}\n`)].map((text) => new Page(text))
      expect(other.entries).toEqual(unix.entries)
      expect(other.with(entriesFor(added))).toBe(windows(unix.with(entriesFor(added))))
      const gone = unix.entries.slice(index % 4, 4).map((entry) => unix.textOf(entry))
      expect(other.without(gone)).toBe(windows(unix.without(gone)))
    })
  })

  test.each([
    ['backticks', () => `${megabyteOf('`')}a\``],
    ['indentation', () => `${megabyteOf(' ')}a\n${'a\n'.repeat(100_000)}`],
  ])('a megabyte of %s is one entry', (_, text) => {
    expect(new Page(`${text()}\n\n- b`).entries.map(({ kind }) => kind)).toEqual([
      'passage',
      'item',
    ])
  })
})

describe('memory names', () => {
  const name = madeOf('a', 'B', '.', '/', '\\', '%', '%2f', ' ', '\0', 'é', '.md')

  test('each agent has one folder of its own', async () => {
    await forAll(name, (rest) => {
      const [top, folder, ...deeper] = folderOf({ agent: `${rest}a`, scope: 'agent' }).split('/')
      expect([top, decodeURIComponent(folder), deeper]).toEqual(['agents', `${rest}a`, []])
      expect(folder).not.toMatch(/^\.|[\\\0]/)
    })
  })

  test('a topic is a plain name, which the same words find again', async () => {
    await forAll(name, (rest) => {
      fc.pre(rest.length < 30)
      const topic = topicFor(`x${rest}`, [])
      expect(topic).toMatch(/^[\p{Ll}\d-]+$/u)
      expect(topicFor(`X${rest.toUpperCase()}`, ['other', topic])).toBe(topic)
    })
  })
})

test('a search finds the notes that hold a word, and no others', async () => {
  const word = fc.constantFrom('port', 'Port', 'report', 'cat', '(port)', '\n  ')
  await forAll(fc.array(fc.array(word, { maxLength: 3 })), (lines) => {
    const notes = lines.map((words) => `- ${words.join(' ')}`.trim())
    const { hits, total } = search([{ text: notes.join('\n') }], 'PORT?')
    const wanted = notes.filter((note) => /\bport/i.test(note))
    expect(total).toBe(wanted.length)
    expect(hits.map(({ text }) => text).sort()).toEqual(wanted.sort())
  })
})

describe("hidden agents' answers", () => {
  test('a sorting is read in each of its forms', async () => {
    const form = fc.constantFrom(
      (number, topic) => `${number}: ${topic}`,
      (number, topic) => `- **${number}.** ${topic}`,
      (number, topic) => `| ${number} | ${topic} |`,
      (number, topic) => `Note #${number} -> ${topic}`,
      (number, topic) => `"${number}": "${topic}",`,
      (number, topic) => `"${topic}": [${number}]`,
    )
    const line = fc.tuple(form, fc.constantFrom('db', 'code-style', 'c++'))
    await forAll(
      fc.array(line, { maxLength: 12 }),
      fc.constantFrom('\n', '\r\n'),
      (lines, lineEnd) => {
        const entries = lines.map((_, at) => `- note ${at}`)
        const answer = lines.map(([write, topic], at) => write(at + 1, topic)).join(lineEnd)
        const chosen = readAnswer(`<think>1: no</think>${answer}`, { entries, topics: [] })
        expect([...chosen]).toEqual(lines.map(([, topic], at) => [entries[at], topic]))
      },
    )
  })

  test('a title is the first line, without what decorates it', async () => {
    const marks = ['"', "'", '*', ' ']
    await forAll(
      madeOf(...marks, '#'),
      madeOf(...marks, '.'),
      fc.string(),
      (before, after, more) => {
        expect(titleIn(`\n${before}Ada's "v1.2" plan${after}\n${more}`)).toBe(`Ada's "v1.2" plan`)
      },
    )
    expect(titleIn(`A${megabyteOf(' ')}plan.`)).toBe('A plan')
  })

  test('notes are the first five items of a list, unless the answer is that there are none', async () => {
    const items = fc.array(fc.constantFrom('- a', '* b - c'))
    await forAll(items, fc.constantFrom('\n', '\r\n', '\nAnd:\n'), (all, between) => {
      const answer = ['Worth keeping:', ...all].join(between)
      expect(notesIn(answer)).toBe(all.slice(0, 5).join('\n'))
      expect(notesIn(`${answer}\nNO_MEMORY`)).toBe('')
    })
  })
})

test('JSON is found in an answer, bare or in a code block, whatever fences it holds', async () => {
  const wrap = fc.constantFrom(
    (json) => json,
    (json) => `\`\`\`\n${json}\`\`\``,
    (json) => `Here it is:\r\n\`\`\`JSON\r\n${json}\r\n\`\`\`\r\nDone.`,
  )
  await forAll(fc.array(madeOf('```', '```json\n', '\n', 'a')), wrap, (value, around) => {
    expect(JSON.parse(unfenced(around(JSON.stringify(value, null, 1))))).toEqual(value)
  })
})
