import { execFileSync } from 'node:child_process'
import { once } from 'node:events'
import { createReadStream, existsSync, readFileSync } from 'node:fs'
import { describe, expect, test } from 'vitest'
import { variable } from '../../src/definitions/brand.ts'
import type { Hook } from '../../src/definitions/hooks.ts'
import { hookCommands, Hooks } from '../../src/policy/hooks.ts'
import { world } from './world.ts'

const call = {
  id: 'call-1',
  tool: 'write_file',
  args: { path: 'a.txt', content: '$(touch planted)' },
}
const { signal } = new AbortController()
const say = (output: object): string => `echo '${JSON.stringify({ hookSpecificOutput: output })}'`

function setUp(commands: string[], extra: Partial<Hook> = {}, matcher = '') {
  const { project, at } = world()
  const groups = [
    {
      matcher,
      hooks: commands.map((command): Hook => ({ type: 'command', timeout: 30, command, ...extra })),
    },
  ]
  const config = { PreToolUse: groups, PostToolUse: groups }
  const env = { PATH: process.env.PATH ?? '' }
  const hooks = new Hooks(config, {
    project,
    agentFolder: at('agent'),
    sessionId: 's1',
    workspace: at('work'),
    env,
  })
  return { hooks, config, at, text: (path: string) => readFileSync(at(path), 'utf8') }
}

test.each([
  ['', true],
  ['*', true],
  ['bash|write_file', true],
  ['write', false],
  ['^write_.*', true],
  ['Write', false],
])('the matcher %j covers write_file: %s', (matcher, expected) => {
  expect(setUp(['true'], {}, matcher).hooks.matches('PreToolUse', 'write_file')).toBe(expected)
})

test('lists the commands of all hooks', () => {
  expect(hookCommands(setUp(['a', 'b']).config)).toEqual(['a', 'b', 'a', 'b'])
})

describe('before a call', () => {
  test('a hook gets the call on stdin and its place in variables', async () => {
    const names = ['PROJECT_DIR', 'AGENT_FOLDER', 'SESSION_ID'].map((name) => `$${variable(name)}`)
    const { hooks, at, text } = setUp([
      `cat > input; echo ${names.join(' ')} > variables; echo chatter`,
    ])
    expect(await hooks.before(call, signal)).toEqual({ args: call.args })
    expect(JSON.parse(text('input'))).toEqual({
      session_id: 's1',
      cwd: at('work'),
      hook_event_name: 'PreToolUse',
      tool_name: 'write_file',
      tool_input: call.args,
      tool_use_id: 'call-1',
    })
    expect(text('variables')).toBe(`${at('.')} ${at('agent')} s1\n`)
    expect(existsSync(at('planted'))).toBe(false)
  })

  test.each([
    ['echo not here >&2; exit 2', 'not here'],
    [say({ permissionDecision: 'deny', permissionDecisionReason: 'policy' }), 'policy'],
    [`echo '{"decision":"block","reason":"old style"}'`, 'old style'],
    ['exit 1', 'exited with 1'],
    ['./missing.sh', 'exited with 127'],
    ['kill -9 $$', 'SIGKILL'],
    [say({ permissionDecision: 'Deny' }), 'invalid reply'],
    ['echo {; head -c 3000000 /dev/zero', 'too long'],
  ])('%s denies, and later hooks do not run', async (command, reason) => {
    const { hooks, at } = setUp([command, 'touch later'])
    expect(await hooks.before(call, signal)).toMatchObject({
      decision: 'deny',
      reason: expect.stringContaining(reason),
    })
    expect(existsSync(at('later'))).toBe(false)
  })

  test('a rewrite reaches later hooks and voids an earlier allow', async () => {
    const { hooks, text } = setUp([
      say({ permissionDecision: 'allow', additionalContext: 'one' }),
      say({ updatedInput: { path: 'b.txt' }, additionalContext: 'two' }),
      'cat > input',
    ])
    expect(await hooks.before(call, signal)).toEqual({
      args: { path: 'b.txt' },
      context: 'one\ntwo',
    })
    expect(text('input')).toContain('b.txt')
  })

  test('an ask outweighs an allow', async () => {
    const { hooks } = setUp(
      ['allow', 'ask', 'allow'].map((permissionDecision) => say({ permissionDecision })),
    )
    expect((await hooks.before(call, signal)).decision).toBe('ask')
  })

  test('a hook may ignore a large input and leave a process behind', async () => {
    const { hooks } = setUp([
      `(while echo >&2; do sleep 0.05; done) & ${say({ permissionDecision: 'allow' })}`,
    ])
    const verdict = await hooks.before({ ...call, args: { content: 'x'.repeat(2e6) } }, signal)
    expect(verdict.decision).toBe('allow')
  })

  test('a time-out denies in either dialect', async () => {
    const { hooks } = setUp(['sleep 600'], { timeout: 0.05, dialect: 'claude' })
    expect(await hooks.before(call, signal)).toMatchObject({
      decision: 'deny',
      reason: expect.stringContaining('timed out'),
    })
  })

  test('an abort ends the whole process group', async () => {
    const { hooks, at } = setUp(['sleep 600 > pipe & wait'])
    execFileSync('mkfifo', [at('pipe')])
    const stopper = new AbortController()
    const verdict = hooks.before(call, stopper.signal)
    // The pipe opens once the hook's child runs, and ends only when that child is gone.
    const pipe = createReadStream(at('pipe')).resume()
    const ended = once(pipe, 'end')
    await once(pipe, 'open')
    stopper.abort(new Error('cancelled'))
    await expect(verdict).rejects.toThrow('cancelled')
    await ended
  })
})

test('after a call, every hook runs and what each says or suffers is added', async () => {
  const { hooks, text } = setUp([
    'exit 1',
    'echo lint failed >&2; exit 2',
    `cat > input; ${say({ additionalContext: 'formatted' })}`,
  ])
  expect(await hooks.after(call, 'Wrote a.txt', signal)).toBe(
    'A PostToolUse hook exited with 1\nlint failed\nformatted',
  )
  expect(JSON.parse(text('input'))).toMatchObject({ tool_response: 'Wrote a.txt' })
  expect(await setUp(['true']).hooks.after(call, '', signal)).toBeUndefined()
})

describe("Claude Code's dialect", () => {
  test('has its names, absolute paths and variable, both ways', async () => {
    const rewrite = say({ updatedInput: { file_path: '/b.txt', content: 'b' } })
    const { hooks, at, text } = setUp(
      [`cat > "$CLAUDE_PROJECT_DIR/input"; ${rewrite}`],
      { dialect: 'claude' },
      'Edit|Write',
    )
    expect((await hooks.before(call, signal)).args).toEqual({ path: '/b.txt', content: 'b' })
    expect(JSON.parse(text('input'))).toMatchObject({
      tool_name: 'Write',
      tool_input: { file_path: at('work/a.txt') },
    })
  })

  test('blocks on exit code 2 only', async () => {
    const decide = async (code: number) =>
      (await setUp([`exit ${code}`], { dialect: 'claude' }).hooks.before(call, signal)).decision
    expect([await decide(1), await decide(2)]).toEqual([undefined, 'deny'])
  })
})
