import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { Hooks } from '../../src/policy/hooks.ts'
import { claudeDialect } from '../../src/policy/hooks/dialect.ts'
import { readReply } from '../../src/policy/hooks/reply.ts'
import { Secrets, withoutLastWord } from '../../src/policy/secrets.ts'
import { exactRule } from '../../src/policy/shell/rules.ts'
import { fits } from '../../src/policy/shell/words.ts'
import { forAll, madeOf, megabyteOf } from '../properties.ts'
import { world } from './world.ts'

describe('secrets', () => {
  const SPELLINGS = [
    (secret) => secret,
    (secret) => JSON.stringify(secret).slice(1, -1),
    (secret) => encodeURIComponent(secret),
    (secret) => new URLSearchParams({ a: secret }).toString().slice(2),
  ]

  test('every spelling is hidden, and comes back only where it was', async () => {
    const keys = ['sk-hidden-0123', 'sk-hidden-0123-more', 'sk-"hidden" $& \\é/+=']
    const secrets = new Secrets(keys)
    const spelled = keys.flatMap((key) => SPELLINGS.map((spell) => spell(key)))
    await forAll(madeOf(...spelled, 'sk-', ' ', '\n', '"'), (text) => {
      const redacted = secrets.redact(text)
      expect(redacted).not.toContain('hidden')
      expect(secrets.redact(redacted)).toBe(redacted)
      expect(secrets.restore(redacted, text)).toBe(text)
      expect(secrets.restore(redacted, '')).toBe(redacted)
    })
  })

  test('any text can be a secret', async () => {
    await forAll(madeOf('a', '\ud83c', '\udf0d', '%', '\\'), (middle) => {
      const secret = `sk-0123456789${middle}`
      expect(new Secrets([secret]).environment({ A: secret, B: 'b' })).toEqual({ B: 'b' })
    })
  })

  test('a text that is cut within a key keeps none of the key', async () => {
    await forAll(madeOf('word ', '\n', 'é'), fc.integer({ min: 1, max: 256 }), (before, length) => {
      expect(withoutLastWord(before + 'k'.repeat(length))).toBe(before)
    })
  })
})

describe("hooks' replies", () => {
  test('a refusal stands in any of its spellings, whatever else is said', async () => {
    const said = (...values) => fc.constantFrom(undefined, ...values)
    const spellings = [said('allow', 'ask', 'deny'), said('approve', 'block', 'deny', null)]
    await forAll(...spellings, said(true, false), fc.string(), (modern, older, goOn, reason) => {
      const hookSpecificOutput = { permissionDecision: modern }
      const printed = { hookSpecificOutput, decision: older, continue: goOn, reason }
      const refuses = modern === 'deny' || older === 'block' || older === 'deny' || goOn === false
      const otherwise = modern ?? (older === 'approve' ? 'allow' : undefined)
      expect(readReply(`\n${JSON.stringify(printed, null, 1)}\r\n`)).toEqual({
        decision: refuses ? 'deny' : otherwise,
        reason,
      })
    })
  })

  test('a reply that is cut short is invalid, and one within other text says nothing', async () => {
    const reply = JSON.stringify({ hookSpecificOutput: { permissionDecision: 'allow' } })
    await forAll(fc.integer({ min: 1, max: reply.length - 1 }), fc.string(), (length, text) => {
      expect(readReply(reply.slice(0, length))).toBeUndefined()
      expect(readReply(`note ${text}${reply}`)).toEqual({})
    })
  })
})

describe('rules', () => {
  test('pieces with stars between them match as a regular expression would', async () => {
    const short = fc.string({ unit: fc.constantFrom('a', 'b'), maxLength: 2 })
    const pattern = fc.array(short, { minLength: 1, maxLength: 4 })
    await forAll(pattern, fc.array(short, { maxLength: 4 }), (pieces, parts) => {
      const text = parts.join('')
      expect(fits(pieces, text)).toBe(new RegExp(`^${pieces.join('.*')}$`).test(text))
    })
  })

  test('the rule that is suggested for a path allows that path, and no neighbour', async () => {
    const { read, top } = world()
    const name = madeOf('a', '*', '?', '[', ']', '\\', '!', '#', ' ', '(', ')', '{', '$', '-', '/a')
    await forAll(name, (middle) => {
      const path = `${top}/x${middle}x`
      const allow = read(path).suggestions
      expect(read(path, { allow }).verdict).toBe('allow')
      const neighbour = path.replace(/[*?]|\[.*\]|\\|x$/, 'y')
      expect(read(neighbour, { allow }).verdict).toBe('ask')
    })
  })

  test('the rule that spells out a line allows that line, and nothing in place of a star', async () => {
    const { bash } = world()
    await forAll(madeOf('a', ' ', '*', ':*', '\\*', '\\\\', '"b c"', "'*'", '$A'), (rest) => {
      const line = `make *${rest}`
      const allow = [exactRule(line)]
      expect(bash(line, { allow }).verdict).toBe('allow')
      expect(bash(line.replace('*', 'other'), { allow }).verdict).toBe('ask')
    })
  })

  test('a megabyte of host, path or words is decided too', () => {
    const { policy, read, bash } = world()
    const url = `http://a${megabyteOf('.')}a./`
    expect(policy().decide('web_fetch', { kind: 'fetch', url }).verdict).toBe('ask')
    expect(read(megabyteOf('a/')).verdict).toBe('deny')
    const allow = ['bash']
    expect(bash(`rm ${megabyteOf('a/')}`, { allow }).reason).toContain('too long')
    expect(bash(`find ${'"$a" '.repeat(20_000)}`, { allow }).reason).toContain('too many words')
    expect(bash(megabyteOf('$('), { allow }).reason).toContain('too many expansions')
    expect(bash(`cat <<E\n${megabyteOf('a ')}\nE`, { allow }).verdict).toBe('allow')
  })
})

describe('calls to hooks', () => {
  test('a list of names matches those tools, and none that merely contains one', async () => {
    const NAMES = ['bash', 'bash_2', 'read', 'read_file', 'mcp__a-b__c']
    const listed = fc.shuffledSubarray(NAMES, { minLength: 1 })
    await forAll(listed, fc.constantFrom('|', ' | ', ', '), (names, between) => {
      const hooks = new Hooks({ PreToolUse: [{ matcher: names.join(between), hooks: [{}] }] }, {})
      expect(NAMES.filter((name) => hooks.matches('PreToolUse', name)).sort()).toEqual(names.sort())
    })
  })

  test("arguments that a hook sends back in Claude Code's words are as they were", async () => {
    const dialect = claudeDialect({ root: '/p', env: {} }, '/p')
    const text = fc.string()
    const call = fc.oneof(
      fc.tuple(fc.constant('bash'), fc.record({ command: text, timeoutSeconds: fc.nat(86_400) })),
      fc.tuple(fc.constant('write_file'), fc.record({ path: fc.constant('/a'), content: text })),
      fc.tuple(fc.constant('agent_spawn'), fc.record({ agent: text, instruction: text })),
      fc.tuple(fc.constant('skill'), fc.record({ name: text, arguments: text })),
      fc.tuple(fc.constant('custom'), fc.record({ file_path: text, timeout: fc.nat() })),
    )
    await forAll(call, ([tool, args]) => {
      expect(dialect.args(tool, dialect.input(tool, args))).toEqual(args)
    })
  })
})
