import { expect } from 'vitest'
import { call, calls, turns, withoutNotes } from '../support/model-server.ts'
import { customTool } from '../support/project.ts'
import { sweep } from '../support/sweep.ts'
import { gate } from '../support/waiting.ts'

const PAY = `async (_, { workspace }) => {
  require('fs').appendFileSync(workspace + '/payments', 'paid\\n')
  return 'Paid.'
}`

await sweep('a task with a tool of each replay policy', {
  commits: 15,
  options: () => ({
    settings: { permissions: { allow: ['bash'] } },
    files: { ...customTool('pay', PAY), payments: '' },
    script: turns(
      calls(
        ['write_file', { path: 'notes', content: 'END' }],
        ['edit_file', { path: 'notes', old_string: 'END', new_string: 'a line\nEND' }],
      ),
      calls(['read_file', { path: 'notes' }], ['list_dir', { path: '.' }]),
      call('bash', { command: 'echo ran >> commands; echo out; exit 3' }),
      call('pay'),
      'All done.',
    ),
  }),

  async play(app, faults) {
    const run = await app.task()
    expect(run).toMatchObject({ status: 'completed', output: 'All done.', iterations: 5 })
    expect(await app.all('/runs')).toHaveLength(1)
    expect(app.read('notes')).toBe('a line\nEND')
    expect(app.read('commands')).toBe('ran\n')

    const [, , notes, , command, payment] = app.model.requests.at(-1)!.results.map(withoutNotes)
    expect(notes).toBe('a line\nEND')
    expect(command).toBe('out\nExit code: 3')
    const payments = payment.startsWith('Paid.') ? ['paid\n'] : ['paid\n', '']
    expect(payment).toMatch(/^Paid\.|outcome is unknown/)
    expect(payments).toContain(app.read('payments'))

    // A kill can cost only the call in flight. A power cut also those since the last sync.
    const spare = faults.reduce((sum, { when }) => sum + (when === 'power' ? 2 : 1), 0)
    expect(app.model.requests.length).toBeLessThanOrEqual(5 + spare)
  },
})

await sweep('two messages to one chat', {
  commits: 12,
  options: () => ({
    files: { notes: 'text' },
    script: ({ turn, raw }) =>
      turn === 0
        ? call('read_file', { path: 'notes' })
        : `Seen: ${raw.match(/(?<!Seen: )(first|second) message/g)?.join()}`,
  }),

  async play(app) {
    // The first turn must still be under way, or how many commits follow would depend on timing.
    const [{ script }, sent] = [app.model, gate()]
    app.model.script = (request) => sent.opened.then(() => script(request))
    const first = await app.say('first message')
    const second = await app.say('second message', { sessionId: first.sessionId })
    sent.open()
    expect((await app.settled(first)).output).toMatch(/^Seen: first message/)
    expect((await app.settled(second)).output).toBe('Seen: first message,second message')
    const said = (await app.messages(first)).filter(({ role }) => role === 'user')
    expect(said.map(({ content }) => content)).toEqual(['first message', 'second message'])
  },
})
