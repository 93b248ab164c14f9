import * as fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { permits } from '../../src/definitions/agent.ts'
import { granting, restricting } from '../../src/definitions/claude-rules.ts'
import { credentialsIn } from '../../src/definitions/credentials.ts'
import { FrontMatter } from '../../src/definitions/front-matter.ts'
import { replaceImports } from '../../src/definitions/import/instructions.ts'
import { Names } from '../../src/definitions/import/names.ts'
import { convertToolLists } from '../../src/definitions/import/tool-lists.ts'
import { parseJson } from '../../src/definitions/json.ts'
import { mcpPrefix, mcpToolName } from '../../src/definitions/mcp.ts'
import { parseRule } from '../../src/definitions/rules.ts'
import { commandsIn, expandSkill, parseInvocation } from '../../src/definitions/skill-text.ts'
import { expandKnown, literal, variablesIn } from '../../src/definitions/variables.ts'
import { forAll, madeOf, megabyteOf } from '../properties.ts'

describe('variables', () => {
  const awkward = madeOf('$', '{', '}', '${', '${A}', 'A', ':-', '$&', ' ')

  test('each reference gets its value or its default, and no value is read again', async () => {
    const part = fc.constantFrom(
      { written: '${A}', names: ['A'], means: (a) => a },
      { written: '${A:-none}', names: ['A'], means: (a) => a || 'none' },
      { written: '${B:-}', names: ['B'], means: () => '' },
      { written: '${constructor}', names: ['constructor'], means: () => '${constructor}' },
      { written: '$${A}', names: [], means: () => '${A}' },
      { written: '$A {A} ${1}', names: [], means: () => '$A {A} ${1}' },
    )
    await forAll(fc.array(part), awkward, (parts, A) => {
      const text = parts.map(({ written }) => written).join('')
      expect(expandKnown(text, { A })).toBe(parts.map(({ means }) => means(A)).join(''))
      expect(variablesIn(text)).toEqual(parts.flatMap(({ names }) => names))
    })
  })

  test('a text that was made literal expands to itself', async () => {
    await forAll(awkward, (text) => {
      expect(expandKnown(literal(text), { A: 'secret' })).toBe(text)
    })
  })
})

describe('credentials', () => {
  test('a secret is found wherever it is given', async () => {
    const places = fc.constantFrom(
      (it) => ({ models: { main: { api_key: it } } }),
      (it) => ({ headers: { Authorization: `Bearer ${it}` } }),
      (it) => ({ env: { GITHUB_TOKEN: it } }),
      (it) => ({ args: ['-y', 8080, '--token', it] }),
      (it) => ({ args: [`--api-key=${it}`] }),
      (it) => ({ url: `postgres://me:${encodeURIComponent(it)}@db/main` }),
      (it) => ({ url: `https://a.example/?token=${encodeURIComponent(it)}` }),
      () => ({ url: 'https://a.example/${THE_KEY}' }),
    )
    await forAll(places, madeOf('a', '=', ':', '/', '%', '@', '&', 'é', ' '), (place, middle) => {
      const secret = `s${middle}s`
      expect(credentialsIn(place(secret), { THE_KEY: secret })).toContain(secret)
    })
  })

  test('a document of any shape gives texts, and no error', async () => {
    const key = fc.constantFrom('args', 'env', 'api_key', 'toString')
    const { value } = fc.letrec((tie) => ({
      value: fc.oneof(
        { maxDepth: 3 },
        fc.constantFrom('${constructor}', '${__proto__}', '--key', 'a://b:%@c', '', 1, null),
        fc.array(tie('value'), { maxLength: 3 }),
        fc.dictionary(key, tie('value'), { maxKeys: 3, noNullPrototype: true }),
      ),
    }))
    await forAll(value, value, (args, api_key) => {
      for (const found of credentialsIn({ args, api_key }, {})) expect(found).toMatch(/\S/)
    })
  })
})

describe('permission rules', () => {
  const tool = fc.constantFrom('bash', 'read_file', 'edit_file', 'web_fetch', 'grep', 'mcp__a', '')
  const spec = madeOf('a', '/', '.', '~', '*', ':', ' ', '\n', '(', ')', '!', '#', 'domain:')

  test('any text is a rule, or is refused in our words', async () => {
    const outcomeOf = (text) => {
      try {
        return parseRule(text).text
      } catch (error) {
        return error.message.replace(/": [^"]*$/, '"')
      }
    }
    await forAll(tool, spec, (name, rest) => {
      for (const text of [name + rest, `${name}(${rest})`]) {
        expect([text, `Invalid permission rule ${JSON.stringify(text)}`]).toContain(outcomeOf(text))
      }
    })
  })

  test('`:*` is another way to write ` *`', async () => {
    await forAll(madeOf('git', ' ', ':', '*'), madeOf(' ', '\t'), (words, gap) => {
      const { pattern } = parseRule(`bash(a${words}z${gap}:*)`)
      expect(pattern).toBe(`a${words}z *`)
    })
  })

  test('a path means the same however its slashes are doubled or dotted', async () => {
    const names = fc.array(fc.constantFrom('a', '*.ts', '**', '.env'), { minLength: 1 })
    const starts = fc.constantFrom(['//', 'root'], ['~/', 'home'], ['./', 'project'])
    await forAll(starts, names, fc.constantFrom('/', '//', '/./'), ([start, base], path, slash) => {
      expect(parseRule(`read_file(${start}${path.join(slash)})`)).toMatchObject({
        base,
        pattern: `/${path.join('/')}`,
      })
    })
  })

  test('a host is the same in any case, and with final dots', async () => {
    await forAll(fc.domain(), madeOf('.'), (host, dots) => {
      fc.pre(URL.canParse(`http://${host}${dots}`))
      expect(parseRule(`web_fetch(domain:${host.toUpperCase()}${dots})`)).toMatchObject({ host })
    })
  })

  test("Claude Code's rule for a server's tool names the tool as it is offered", async () => {
    const name = madeOf('a', 'B', '-', '.', '_a', 'long-name').map((it) => `x${it}`)
    await forAll(name, name, (server, own) => {
      const rule = `mcp__${server}__${own}`
      for (const [ours] of [granting(rule), restricting(rule)]) {
        fc.pre(mcpPrefix(server).length < 55)
        expect(parseRule(ours)).toMatchObject({ kind: 'tool', tool: mcpToolName(server, own) })
      }
    })
  })

  test('a megabyte is read like any other', () => {
    const spaced = `a${megabyteOf(' ')}b`
    expect(parseRule(`bash(${spaced})`).pattern).toBe(spaced)
    const dotted = `a${megabyteOf('.')}b`
    expect(parseRule(`web_fetch(domain:${dotted}.)`).host).toBe(dotted)
    expect(granting(`mcp__a${megabyteOf('_')}a*`)).toEqual([])
  })
})

test("an MCP tool's name suits every provider, and falls under no other server's prefix", async () => {
  const name = madeOf('a', '_', '__', '.', ' ', 'é', '🌍')
  await forAll(name, name, name, fc.boolean(), (server, other, own, taken) => {
    const offered = mcpToolName(server, own.repeat(3), taken)
    expect(offered).toMatch(/^[\w-]{1,64}$/)
    expect(offered.startsWith(mcpPrefix(other))).toBe(mcpPrefix(other) === mcpPrefix(server))
  })
})

test('imported names are safe as folders and after a slash, and differ in more than case', async () => {
  const wanted = madeOf('a', 'A', '.', '..', '/', '\\', ' ', '-', '\0', 'é', '𝒳', ':')
  await forAll(fc.array(wanted), (all) => {
    const names = new Names()
    const given = all.flatMap((it) => names.claim(it) ?? [])
    expect(new Set(given.map((it) => it.toLowerCase())).size).toBe(given.length)
    for (const name of given) {
      expect(name).toMatch(/^[^./\\\0][^/\\\0]*$/)
      expect(parseInvocation(`/${name} now`)).toEqual({ name, arguments: 'now' })
    }
  })
})

test('a comment in front matter runs to the end of its line, be that a megabyte', () => {
  const page = new FrontMatter(`---\nname: a${megabyteOf(' #')}\u2028b\u2028c\n---\n`, 'file')
  expect(page.text('name')).toBe('a')
})

test('a megabyte of backticks hides no import after it', () => {
  const ticks = megabyteOf('`')
  const text = `${ticks}a\`\na ${ticks} @b\n@b`
  expect(replaceImports(text, (path) => path.toUpperCase())).toBe(
    `${ticks}a\`\na ${ticks} @b\n\nB\nB`,
  )
})

test('a code span hides an import, whatever shorter runs of backticks it holds', async () => {
  await forAll(madeOf('a', ' @b ', ' ` ', ' `` '), (inner) => {
    const span = `a \`\`\` ${inner} \`\`\``
    expect(replaceImports(`${span} @c`, (path) => path.toUpperCase())).toBe(`${span} @c\n\nC`)
  })
})

test("no arguments add a command to a skill's own", async () => {
  const body = madeOf(' !`date`', '\n```!\nls\n```\n', ' $0 ', ' $ARGUMENTS ', '\n')
  await forAll(body, madeOf(' !`id`', '\n```!\nid\n```\n', '`', '"'), (text, given) => {
    const call = { arguments: given, sessionId: 's', agentFolder: '/a' }
    const { commands } = expandSkill({ body: text, folder: '/s' }, call)
    expect(commands).toEqual([...new Set(text.match(/date|ls/g))])
    expect(new Set(commandsIn(text))).toEqual(new Set(commands))
  })
})

test('comments, trailing commas and line ends change nothing in JSON', async () => {
  const gap = fc.constantFrom('\n', '\r\n', ' // "a": [\n', ' /* } */ ')
  await forAll(fc.jsonValue({ maxDepth: 3 }), gap, (value, between) => {
    const plain = JSON.stringify(value, null, 1)
    const loose = plain.replace(/\n(?= *[\]}])/g, ',\n').replaceAll('\n', between)
    expect(parseJson(loose)).toEqual({ value: JSON.parse(plain) })
  })
})

test("an imported agent's lists offer no tool that its own withheld, and keep those that they named", async () => {
  const OURS = { Bash: 'bash', Read: 'read_file', mcp__a__x: 'mcp__a__x', mcp__a__y: 'mcp__a__y' }
  const names = [...Object.keys(OURS), 'mcp__a', 'Odd']
  const wanted = fc.option(fc.subarray([...names, 'Bash(ls)', '*']), { nil: undefined })
  await forAll(wanted, fc.subarray(names), (given, removed) => {
    const { tools = [], disallowedTools = [] } = convertToolLists(given, removed, () => {})
    for (const [theirs, ours] of Object.entries(OURS)) {
      const covers = (list) => list.some((entry) => entry === '*' || theirs.startsWith(entry))
      const had = covers(given ?? ['*']) && !covers(removed)
      const named = had && (given ?? [theirs]).includes(theirs)
      // A server that is given without one of its tools cannot be said, and is left out.
      expect([had, named]).toContain(permits(tools, disallowedTools, ours))
    }
  })
})
