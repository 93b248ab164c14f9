#!/usr/bin/env node
// Only the command that was asked for is loaded, so that help and clients start quickly.
import { enableCompileCache } from 'node:module'
import { parseArgs } from 'node:util'
import { brand, version } from '../definitions/brand.ts'
import { nearest } from '../definitions/nearest.ts'
import { commands } from './catalogue/index.ts'
import { commonOptions } from './catalogue/options.ts'
import { EXIT, exitCodeOf, wrongCall } from './exit.ts'
import { commandHelp, commandList, overview } from './help.ts'
import { Invocation } from './invocation.ts'
import { complain, print } from './terminal.ts'

async function main(argv: string[]): Promise<number> {
  const loose = parseArgs({ args: argv, options: commonOptions, strict: false, tokens: true })
  const words = loose.tokens.filter((token) => token.kind === 'positional')
  const saysHelp = words[0]?.value === 'help'
  // The loose parse would find an -h in any text that starts with a dash, such as a list.
  const flags = argv.includes('--') ? argv.slice(0, argv.indexOf('--')) : argv
  const asksHelp = flags.includes('-h') || flags.includes('--help') || saysHelp
  const [first, second] = saysHelp ? words.slice(1) : words
  if (first === undefined) {
    print(loose.values.version ? version : overview())
    return asksHelp || loose.values.version || argv.length === 0 ? EXIT.done : EXIT.wrongCall
  }

  const family = Object.entries(commands).filter(([name]) => name.startsWith(`${first.value} `))
  if (family.length > 0 && second === undefined) {
    print(commandList('Commands', Object.fromEntries(family)))
    return asksHelp ? EXIT.done : EXIT.wrongCall
  }
  const naming = family.length > 0 && second ? [first, second] : [first]
  const name = naming.map(({ value }) => value).join(' ')
  const command = Object.hasOwn(commands, name) ? commands[name] : undefined
  if (!command) {
    const near = nearest(name, Object.keys(commands))
    const hint = near ? `Did you mean ${near}?` : `See \`${brand.command} --help\`.`
    throw wrongCall(`There is no command "${name}". ${hint}`)
  }
  if (asksHelp) {
    print(commandHelp(name, command))
    return EXIT.done
  }
  const args = argv.filter((_, at) => !naming.some(({ index }) => index === at))
  const invocation = new Invocation(name, command, args)
  const run = await command.load()
  return (await run(invocation)) ?? EXIT.done
}

// Beside the code, so that only those who may change that can change this.
enableCompileCache(`${import.meta.dirname}/.cache`)

// A reader such as `head` may leave before we have said everything.
process.stdout.on('error', () => {})

const code = await main(process.argv.slice(2)).catch((error: unknown) => {
  complain(error)
  return exitCodeOf(error)
})
// Custom tools may have left timers behind. What has been printed is flushed first.
process.stdout.write('', () => process.stderr.write('', () => process.exit(code)))
