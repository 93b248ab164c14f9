import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { isEmpty } from '../../src/steps/daemon/checklist.ts'
import { verdictOf } from '../../src/steps/daemon/verdict.ts'
import { forAll, madeOf, megabyteOf } from '../properties.ts'

describe('verdicts', () => {
  const thought = madeOf('a', '\n', 'HEARTBEAT_OK', 'HEARTBEAT_ALERT', ' errors ').map((it) =>
    it ? `<think>${it}</think>\n` : '',
  )
  const mark = fc.constantFrom('', '**', '`', '\n', '\r\n')
  const word = (name) => fc.constantFrom(`HEARTBEAT_${name}`, `HEARTBEAT\\_${name}`)

  test('markup and reasoning around an OK do not matter', async () => {
    const calm = madeOf('No errors. ', 'All good! ', '\n', 'Nothing to report. ')
    await forAll(thought, calm, mark, word('OK'), calm, (think, before, around, ok, after) => {
      const reply = `${think}${before}${around}${ok}${around} ${after}`
      expect(verdictOf(reply)).toEqual({ kind: 'ok' })
    })
  })

  test('trouble beside an OK is an alert, among any reassurance', async () => {
    const calm = madeOf('No errors. ', 'All good! ', '\n', 'Nothing to report. ')
    const trouble = fc.constantFrom('The db is down. ', 'Disk at 97%. ', 'It answered 503. ')
    await forAll(calm, trouble, calm, fc.boolean(), (before, bad, after, first) => {
      const report = before + bad + after
      const reply = first ? `HEARTBEAT_OK ${report}` : `${report}HEARTBEAT_OK`
      expect(verdictOf(reply).kind).toBe('alert')
    })
  })

  test("an alert's words come through whatever is around them", async () => {
    const text = madeOf('a', ' ', '*', '`', '_', '>', '#', '\n', '97%').map((it) => `db ${it}!`)
    await forAll(
      thought,
      mark,
      word('ALERT'),
      fc.boolean(),
      text,
      (think, around, alert, isNew, said) => {
        const reply = `${think}${around}${alert}${isNew ? ' NEW' : ''}${around}: ${said}${around}`
        expect(verdictOf(reply)).toEqual({ kind: 'alert', text: said, isNew })
      },
    )
  })
})

describe('checklists', () => {
  const template = fc.array(
    fc.constantFrom('', '# Checks', '- ', '  * [ ]', '+ [x] ', '<!-- a\n- b -->', '- <!-- a -->'),
  )

  test('a template is empty until one line of it says something', async () => {
    const item = fc.constantFrom('- [ ] disk', 'Look.', '#4 is open', '<!-- a --> b', '-5')
    await forAll(template, item, template, (before, line, after) => {
      expect(isEmpty([...before, ...after].join('\n'))).toBe(true)
      expect(isEmpty([...before, line, ...after].join('\n'))).toBe(false)
    })
  })

  test('a comment that is never closed hides nothing', () => {
    expect(isEmpty(megabyteOf('<!--'))).toBe(false)
  })
})
