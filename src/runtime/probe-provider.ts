// Whether a hosted agent's program starts and speaks the protocol. No prompt is sent.
import { messageOf } from '../definitions/error.ts'
import type { Program } from '../definitions/provider.ts'
import { commandOf } from '../steps/hosted/program.ts'
import type { Services } from '../steps/services.ts'
import type { Finding } from './check.ts'

const PROBE = 'doctor'

export async function probeProvider(
  services: Services,
  provider: Program,
  offline: boolean,
): Promise<Finding> {
  try {
    const command = commandOf(services, provider)
    if (offline) return { status: 'ok', message: 'configured; not started' }
    const host = await services.hosts.start(PROBE, command)
    const greeting = await host.greet()
    if (!greeting) return { status: 'error', message: host.fault?.message ?? 'it did not answer' }
    const { name, reloads } = greeting
    if (reloads) return { status: 'ok', message: `${name} answers` }
    const message = `${name} answers, but cannot reload a session: each turn gets only a recap of those before`
    return { status: 'warning', message }
  } catch (error) {
    return { status: 'error', message: messageOf(error) }
  } finally {
    await services.hosts.end(PROBE)
  }
}
