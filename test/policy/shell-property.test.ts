// Checks the analysis against bash itself. The only programs on the PATH are stubs that log their
// arguments, a shell and a few launchers.
import { execFileSync, spawnSync } from 'node:child_process'
import { chmodSync, readFileSync } from 'node:fs'
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { type Options, world } from './world.ts'

const quote = (text: string): string => `'${text.replaceAll("'", "'\\''")}'`

const commands = fc.constantFrom(
  'git log',
  'git log -1 "$v"',
  'git push',
  'git -C dir push',
  '"g"it pu\\sh',
  'git {push,x}',
  'v=push; git $v',
  'v=git; $v push',
  'V=1 git log',
  'echo push | xargs git',
  'evil',
)

/** Ways to embed a line in another. Some run it and some only seem to. */
const embeddings: ((line: string) => string)[] = [
  ...[';', '&&', '||', '|', '&', '\n', '#', '\\\n', '\\;'].map(
    (joint) => (line: string) => `git log ${joint} ${line}`,
  ),
  ...[
    'git log $( @ )',
    'git log "$( @\n)"',
    'git log `@`',
    "git log '$( @ )'",
    'git log "\\$( @ )"',
    'git log <( @ )',
    'git log ${u:-$( @ )}',
    `git log "\${u:-'$( @ )'}"`,
    `git log "\${u:-$'$( @ )'}"`,
    'git log ${PWD/$( @ )/x}',
    'git log {a,$( @ )}',
    'git log $(( $( @ ) + 1 ))',
    'git log <<E\n$( @ )\nE',
    "git log <<'E'\n@\nE",
    'git log <<E\nE\n@',
    'git log <<< "$( @ )"',
    '( @ )',
    '{ @; }',
    '! @',
    'time @',
    'if git log; then @; fi',
    'case a in a) @;; esac',
    'for v in 1; do @; done',
    '[[ -n $( @ ) ]]',
    'f() { @; }; f',
    'timeout 5 @',
    'env @',
    'command @',
  ].map((frame) => (line: string) => frame.split('@').join(line)),
  ...[
    'eval @',
    'bash -c @',
    'sh -c @',
    'trap @ EXIT',
    'echo @ | bash',
    'git log @',
    'v=@; $v',
    'v=@; git log "$v"',
  ].map((frame) => (line: string) => frame.split('@').join(quote(line))),
  ...[
    'v=@; git log $((v))',
    'v=@; git log ${a[v]}',
    'v=@; git log ${!v}',
    'v=@; [[ v -eq 0 ]]; git log',
    'v=@; git log "$v"',
    'read v <<< @; git log ${PWD:v}',
    'printf -v @ x',
    'test -v @',
    'declare @=1',
    'let @',
  ].map((frame) => (line: string) => frame.split('@').join(quote(`a[$( ${line} )]`))),
]

const lines = fc
  .tuple(commands, fc.array(fc.constantFrom(...embeddings), { maxLength: 3 }))
  .map(([command, frames]) => frames.reduce((line, embed) => embed(line), command))

const builtins = [
  'git log',
  'echo',
  'printf',
  'test',
  'read',
  'declare',
  'let',
  'eval',
  'trap',
  'bash',
  'sh',
  'xargs',
]

test.each<[string, Options, (call: string) => boolean]>([
  [
    'only what is allowed',
    { allow: builtins.map((name) => `bash(${name} *)`) },
    (call) => !/^git log\b/.test(call),
  ],
  [
    'nothing that is denied',
    { allow: ['bash'], deny: ['bash(git push *)'] },
    (call) => /^git (-C dir )?push\b/.test(call),
  ],
])('a line that is let through runs %s', async (_, options, isForbidden) => {
  const { at, file, link, bash } = world()
  for (const stub of ['git', 'evil']) {
    file(
      `bin/${stub}`,
      `#!/bin/sh\necho "${stub} $*" | { read -r call; printf '%s\\n' "$call" >> "$LOG"; }\n`,
    )
    chmodSync(at(`bin/${stub}`), 0o755)
  }
  const paths = execFileSync('bash', ['-c', 'type -P bash sh env xargs timeout || true'], {
    encoding: 'utf8',
  })
  for (const path of paths.trim().split('\n')) link(`bin/${path.split('/').at(-1)}`, path)

  function run(line: string): string[] {
    file('log')
    // It returns once the pipes close, so commands in the background have finished too.
    spawnSync(at('bin/bash'), ['--norc', '-c', line], {
      cwd: at('.'),
      env: { PATH: at('bin'), LOG: at('log') },
      input: '',
    })
    return readFileSync(at('log'), 'utf8').split('\n').filter(Boolean)
  }

  expect(run('git push').filter(isForbidden)).toEqual(['git push'])
  let ran = 0
  await fc.assert(
    fc.property(lines, (line) => {
      if (bash(line, options).verdict !== 'allow') return
      ran++
      expect(run(line).filter(isForbidden)).toEqual([])
    }),
    { seed: 8, numRuns: 600 },
  )
  expect(ran).toBeGreaterThan(50)
})
