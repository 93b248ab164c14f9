// What an agent's `provider` comes to: a command to start, and secrets to keep out of what it says.
import type { Agent } from '../../definitions/agent.ts'
import { credentialsIn } from '../../definitions/credentials.ts'
import { keyName } from '../../definitions/json.ts'
import { resolvePath } from '../../definitions/project.ts'
import type { Program } from '../../definitions/provider.ts'
import { expand } from '../../definitions/variables.ts'
import { Secrets } from '../../policy/secrets.ts'
import { presentAgent } from '../present-agent.ts'
import type { Services } from '../services.ts'
import type { Command } from './host.ts'

/** A provider's own login, which it inherits since it is not ours. */
const INHERITED_SECRET = /_(API_KEY|TOKEN)$/

/** It starts in the project, so that a relative path never names a script in some workspace. */
export function commandOf(services: Services, provider: Program): Command {
  const { root, env } = services.catalog.project
  const { command, ...given } = expand(provider, env, (name, path) => {
    throw new Error(`provider.${keyName(path)} needs the variable ${name}, which is not set`)
  })
  return {
    command: command.startsWith('~/') ? resolvePath(root, command, env) : command,
    args: given.args ?? [],
    env: { ...services.environment(), ...given.env },
    cwd: root,
    redact: redactorOf(services, provider),
  }
}

/** Hides our credentials and the provider's own. */
export function redactorOf(services: Services, provider: Program): (text: string) => string {
  const { env } = services.catalog.project
  const inherited = Object.entries(env).flatMap(([name, value = '']) =>
    INHERITED_SECRET.test(name) ? value : [],
  )
  const own = new Secrets([...credentialsIn(provider, env), ...inherited])
  return (text) => own.redact(services.secrets().redact(text))
}

/** Read live, as model settings are: the stored definition has had its keys taken out. */
export function presentProvider({ catalog }: Services, stored: Agent): Program {
  const provider = presentAgent(catalog, stored).provider ?? stored.provider
  if (!provider) throw new Error(`The agent ${stored.name} has no provider`)
  return provider
}
