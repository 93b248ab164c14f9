#!/usr/bin/env node
// Only the command that was asked for is loaded, so that help and clients start quickly.
import { parseArgs } from 'node:util'
import { brand, version } from '../definitions/brand.ts'
import { nearest } from '../definitions/nearest.ts'
import { commands, commonOptions } from './catalogue.ts'
import { EXIT, exitCodeOf, wrongCall } from './exit.ts'
import { commandHelp, overview } from './help.ts'
import { Invocation } from './invocation.ts'
import { complain, print } from './terminal.ts'

async function main(argv: string[]): Promise<number> {
  const loose = parseArgs({ args: argv, options: commonOptions, strict: false, tokens: true })
  const word = loose.tokens.find((token) => token.kind === 'positional')
  const asksHelp = loose.values.help === true || word?.value === 'help'
  const name = word?.value === 'help' ? loose.positionals[1] : word?.value
  if (name === undefined) {
    print(loose.values.version ? version : overview())
    return asksHelp || loose.values.version || argv.length === 0 ? EXIT.done : EXIT.wrongCall
  }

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
  const invocation = new Invocation(name, command, argv.toSpliced(word?.index ?? 0, 1))
  const run = await command.load()
  return (await run(invocation)) ?? EXIT.done
}

// A reader such as `head` may leave before we have said everything.
process.stdout.on('error', () => {})

const code = await main(process.argv.slice(2)).catch((error: unknown) => {
  complain(error)
  return exitCodeOf(error)
})
// Custom tools may have left timers behind. What has been printed is flushed first.
process.stdout.write('', () => process.stderr.write('', () => process.exit(code)))
