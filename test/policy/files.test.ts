import { linkSync } from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { describe, expect, test } from 'vitest'
import { brand, variable } from '../../src/definitions/brand.ts'
import { world } from './world.ts'

const broad = {
  allow: [
    'read_file',
    'edit_file',
    'edit_file(**)',
    'edit_file(//**)',
    `edit_file(${brand.folder})`,
  ],
}

describe('by default', () => {
  test('the workspace is open and other paths ask', () => {
    const { read, write, at } = world()
    const readable = [at('../skill')]
    expect(write('new/deep/file.ts').verdict).toBe('allow')
    expect(read('.').verdict).toBe('allow')
    expect(read('../project-b/x')).toMatchObject({ verdict: 'ask', explicit: false })
    expect(read('../skill/SKILL.md', { readable }).verdict).toBe('allow')
    expect(write('../skill/SKILL.md', { readable }).verdict).toBe('ask')
  })

  test('a link is judged by where it leads, also when that does not exist', () => {
    const { write, link, policy, at } = world()
    link('out', '../elsewhere')
    link('in', 'src/new.ts')
    link('loop', 'loop')
    expect(write('out').verdict).toBe('ask')
    expect(write('out/a/b').verdict).toBe('ask')
    expect(write('in').verdict).toBe('allow')
    expect(write('loop').verdict).toBe('allow')
    expect(
      policy().decide('write_file', { kind: 'write', path: `${at('out')}/../x` }).verdict,
    ).toBe('ask')
  })

  test('a workspace may be a link, or lie in the instance folder', () => {
    const { write, link, at, project } = world()
    link('../alias', 'real')
    expect(write('../alias/x', { workspace: at('../alias') }).verdict).toBe('allow')
    const workspace = join(project.instance, 'workspaces/a')
    expect(write(join(workspace, 'x'), { workspace }).verdict).toBe('allow')
    expect(write(join(workspace, '.git/config'), { workspace }).verdict).toBe('ask')
  })
})

describe('path rules', () => {
  test.each([
    ['./a.key', 'a.key', 'sub/a.key'],
    ['*.key', 'sub/a.KEY', 'a.keys'],
    ['*.key', '../elsewhere/a.key', 'key'],
    ['secrets/', 'sub/secrets/a', 'secrets'],
    ['/secrets/**', 'Secrets/a/b', 'sub/secrets/a'],
    ['./café', 'cafe\u0301', 'cafe'],
    ['project', 'sub/project/a', 'a'],
    ['~/.policy-test/**', join(homedir(), '.policy-test/a'), '.policy-test/a'],
  ])('denying %s covers %s but not %s', (spec, covered, spared) => {
    const { read } = world()
    const deny = [`read_file(${spec})`]
    expect(read(covered, { deny })).toMatchObject({ verdict: 'deny', explicit: true })
    expect(read(spared, { deny }).verdict).toBe('allow')
  })

  test('deny comes before ask, and ask before allow, however specific', () => {
    const { write } = world()
    const rules = {
      deny: ['write_file(*.lock)'],
      ask: ['edit_file(**)'],
      allow: ['edit_file(./a.lock)', 'edit_file(./a)'],
    }
    expect(write('a.lock', rules).verdict).toBe('deny')
    expect(write('a', rules)).toMatchObject({ verdict: 'ask', explicit: true, suggestions: [] })
  })

  test('a deny holds for a link, its target, and any name between', () => {
    const { read, link } = world()
    link('alias', 'secrets')
    link('secrets/key', '../plain')
    link('vault', 'storage')
    const deny = ['read_file(secrets/**)', 'read_file(./vault/**)']
    const paths = ['alias/x', 'secrets/key', 'alias/key', 'storage/x']
    expect(paths.map((path) => read(path, { deny }).verdict)).toEqual(paths.map(() => 'deny'))
  })

  test('an allow needs the link and its target, in their exact case', () => {
    const { read, link, file, top } = world()
    file('../data/a')
    link('../data/out', '../private')
    const allow = [`read_file(/${top}/data/**)`]
    expect(
      ['../data', '../data/a', '../data/out', '../DATA/a'].map(
        (path) => read(path, { allow }).verdict,
      ),
    ).toEqual(['allow', 'allow', 'ask', 'ask'])
  })

  test('in another workspace ./x restricts both folders and grants only in the project', () => {
    const { read, at } = world()
    const workspace = at('../work')
    const deny = ['read_file(./key)']
    expect(read('key', { workspace, deny }).verdict).toBe('deny')
    expect(read('../work/key', { workspace, deny }).verdict).toBe('deny')
    const allow = ['read_file(./.env)']
    expect(read('.env', { workspace, allow }).verdict).toBe('allow')
    expect(read('../work/.env', { workspace, allow }).verdict).toBe('ask')
  })

  test('a file that may not be read may not be edited either', () => {
    const { policy, at } = world()
    const access = { kind: 'write', path: at('key') } as const
    expect(policy({ deny: ['read_file(key)'] }).decide('edit_file', access).verdict).toBe('deny')
  })

  test.each(['.env', '../odd [name]*/(a) #b', `${brand.folder}/AGENT.md`, 'link'])(
    'the suggestions for %s let it through',
    (path) => {
      const { read, write, link } = world()
      link('link', '../elsewhere/.git/.env')
      const allow = [...read(path).suggestions, ...write(path).suggestions]
      expect(allow).not.toEqual([])
      expect([read(path, { allow }).verdict, write(path, { allow }).verdict]).toEqual([
        'allow',
        'allow',
      ])
      expect(read('../odd nx/(a) #b', { allow }).verdict).toBe('ask')
    },
  )
})

describe('protected paths', () => {
  test.each([
    `${brand.folder}/settings.local.json`,
    `${brand.folder.toUpperCase()}/agents/new/agent.json`,
    `sub/${brand.folder}/settings.json`,
    `../user/${brand.folder}/tools/x/index.js`,
    '.git/hooks/pre-commit',
    'sub/.git',
  ])('no broad allow opens %s', (path) => {
    expect(world().write(path, broad)).toMatchObject({ verdict: 'ask', explicit: true })
  })

  test('reading .env files asks until a rule names the file', () => {
    const { read, link } = world()
    link('innocent', '.env.local')
    expect(read('sub/.env', broad)).toMatchObject({ verdict: 'ask', explicit: true })
    expect(read('innocent', { allow: ['read_file(./innocent)'] }).verdict).toBe('ask')
    expect(read('.env', { allow: ['read_file(.env)'] }).verdict).toBe('allow')
  })

  test('definitions are protected however they are reached', () => {
    const { write, link, file, at, project } = world()
    link('alias', brand.folder)
    link(`${brand.folder}/settings.json`, '../dotfiles/settings.json')
    link(join(project.home, 'agents/coder'), at('shared/coder'))
    file(`${brand.folder}/tools/t/index.js`)
    linkSync(at(`${brand.folder}/tools/t/index.js`), at('hard.js'))
    const paths = ['alias/x', 'dotfiles/settings.json', 'shared/coder/agent.json', 'hard.js']
    expect(paths.filter((path) => write(path, broad).verdict !== 'ask')).toEqual([])
    expect(write('dotfiles/other', broad).verdict).toBe('allow')
  })

  test.each([
    './scripts/check.sh',
    `"$${variable('PROJECT_DIR')}"/scripts/check.sh --strict`,
    'jq . | timeout 5 bash scripts/check.sh',
    'cd scripts && sh -c "./check.sh"',
    '"$(git rev-parse --show-toplevel)/scripts/check.sh"',
    'node --require=./scripts/check.sh .',
  ])('the script in %s is protected', (command) => {
    const { write } = world()
    expect(write('scripts/check.sh', { ...broad, commands: () => [command] }).verdict).toBe('ask')
    expect(write('scripts/other.sh', { commands: () => [command] }).verdict).toBe('allow')
  })

  test('no rule lifts the guard', () => {
    const { read, database } = world()
    expect(read(database, { allow: [`read_file(/${database})`] }).verdict).toBe('deny')
  })
})

test('a search shows nothing that is guarded, restricted or an unnamed .env file', () => {
  const { policy, at, link, file, database } = world()
  link('alias', 'secrets/a')
  link('folder', 'secrets')
  file(database)
  linkSync(database, at('copy.db'))
  const rules = {
    deny: ['read_file(secrets/**)'],
    ask: ['read_file(*.pem)', 'grep'],
    allow: ['read_file(./.env.example)'],
  }
  const search = policy(rules)
  const paths = [
    'a.ts',
    'secrets/a',
    'alias',
    'folder/b',
    'x/a.pem',
    '.env',
    '.env.example',
    'copy.db',
    `${brand.folder}/auth.json`,
  ]
  expect(paths.filter((path) => search.visible(at(path)))).toEqual(['a.ts', '.env.example'])
})
