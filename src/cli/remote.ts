// Wires the Ably transport to its settings and to the hub. Loaded only when Ably is enabled.
import type { Grant, LinkOptions } from '../api/ably/link.ts'
import { AblyTransport } from '../api/ably/transport.ts'
import type { Host } from '../api/route.ts'
import type { Catalog } from '../definitions/catalog.ts'
import { invalid } from '../definitions/error.ts'
import { channelOf, isAblyKey, type AblySettings } from '../definitions/remote.ts'
import { variablesIn } from '../definitions/variables.ts'
import { HubClient } from '../hub/client.ts'
import { HubError, STATUS } from '../hub/error.ts'
import { hubUrl, loginFor } from '../hub/login.ts'

export function ablyFor(host: Host): AblyTransport {
  const { catalog } = host.runtime.services
  const settings = catalog.settings().ably
  const { instanceId } = settings
  if (!instanceId) throw mistake('ably.instanceId is missing, and names the channel')
  const auth = authOf(catalog, settings, instanceId)
  return new AblyTransport(host, { ...settings, channel: channelOf(instanceId), auth })
}

function authOf(
  catalog: Catalog,
  { key, tokenEndpoint }: AblySettings,
  instanceId: string,
): LinkOptions['auth'] {
  if (!key) return { grant: () => askForToken(catalog, instanceId, tokenEndpoint) }
  if (tokenEndpoint) throw mistake('ably has both key and tokenEndpoint; keep only one')
  const [unset] = variablesIn(key)
  if (unset) throw mistake(`ably.key needs the variable ${unset}, which is not set`)
  if (!isAblyKey(key)) throw mistake('ably.key must be a whole key: name:secret')
  return { key }
}

/** The login is read each time, so a new one needs no restart. */
async function askForToken(catalog: Catalog, instanceId: string, named?: string): Promise<Grant> {
  try {
    const endpoint = named ?? `${hubUrl(catalog)}/ably/token`
    return { token: await new HubClient(loginFor(catalog.project, endpoint)).ablyToken(instanceId) }
  } catch (error) {
    if (error instanceof HubError && STATUS[error.code] < 500) return { refused: error.message }
    throw error
  }
}

function mistake(problem: string): Error {
  return invalid('settings', problem)
}
