// The hub's HTTP API. Everything but /health needs a hub token.
import Ably from 'ably'
import express, { type Express, type NextFunction, type Request, type Response } from 'express'
import { Type } from 'typebox'
import { messageOf } from '../definitions/error.ts'
import { channelOf, InstanceId } from '../definitions/remote.ts'
import { validator } from '../definitions/validation.ts'
import { MAX_ARCHIVE_BYTES, tooLarge, unpack } from './archive.ts'
import { HubError, STATUS } from './error.ts'
import { checkVersion, KINDS, labelOf, packageName } from './package.ts'
import type { HubStore } from './store.ts'

export interface HubOptions {
  store: HubStore
  /** Without one, the hub is only a registry. */
  ablyKey?: string
  report(this: void, error: unknown): void
}

const ABLY_TOKEN_MS = 3_600_000

const checkTokenRequest = validator(Type.Object({ instanceId: InstanceId }))

export function createHub({ store, ablyKey, report }: HubOptions): Express {
  const app = express().disable('x-powered-by')
  const ably = ablyKey ? new Ably.Rest({ key: ablyKey, logLevel: 0 }) : undefined
  // Ably's clients post a form to their `authUrl`.
  const [json, form] = [express.json(), express.urlencoded()]
  const bytes = express.raw({ type: () => true, limit: MAX_ARCHIVE_BYTES, inflate: false })

  function userOf({ headers }: Pick<Request, 'headers'>): string {
    const token = /^Bearer +(\S.*)$/i.exec(headers.authorization ?? '')?.[1]
    const user = token && store.userOf(token)
    if (user) return user
    const why = token ? 'is unknown or has been revoked' : 'is missing'
    throw new HubError('unauthorized', `The hub token ${why}.`)
  }

  app.get('/health', (_request, response) => response.json({ status: 'ok' }))
  // Before any body is read.
  app.use((request, _response, next) => (userOf(request), next()))

  app.get('/whoami', (request, response) => response.json({ user: userOf(request) }))

  // A signed token request, which its bearer exchanges at Ably: the hub itself never calls out.
  app.post('/ably/token', json, form, async (request, response) => {
    if (!ably) throw new HubError('ably_not_configured', 'The hub has no ABLY_API_KEY.')
    const checked = checkTokenRequest(request.body)
    if (!checked.ok) throw new HubError('invalid_request', `Invalid body: ${checked.problem}`)
    const { instanceId } = checked.value
    store.claimInstance(userOf(request), instanceId)
    const capability = JSON.stringify({ [channelOf(instanceId)]: ['publish', 'subscribe'] })
    const signed = await ably.auth.createTokenRequest({ capability, ttl: ABLY_TOKEN_MS })
    response.set('cache-control', 'no-store').json(signed)
  })

  app.get('/packages', (_request, response) => response.json({ items: store.packages() }))

  app.get('/packages/:kind/:name', ({ params }, response) =>
    response.json({ items: store.releases(packageName(params.kind, params.name)) }),
  )

  app.get('/packages/:kind/:name/:version', ({ params }, response) => {
    const name = packageName(params.kind, params.name)
    const archive = store.archive(name, params.version)
    if (!archive) {
      throw new HubError('package_not_found', `There is no ${labelOf(name, params.version)}.`)
    }
    response.type('application/gzip').send(archive)
  })

  app.put('/packages/:kind/:name/:version', bytes, (request, response) => {
    const name = packageName(request.params.kind, request.params.name)
    const version = checkVersion(request.params.version)
    const archive = (request.body as Buffer | undefined) ?? Buffer.alloc(0)
    if (!unpack(archive).some(({ path }) => path === KINDS[name.kind])) {
      throw new HubError('invalid_package', `The package has no ${KINDS[name.kind]}.`)
    }
    response.status(201).json(store.publish(userOf(request), name, version, archive))
  })

  app.use(({ method, path }) => {
    throw new HubError('not_found', `There is no route ${method} ${path}.`)
  })
  app.use((error: unknown, _request: Request, response: Response, _next: NextFunction) => {
    const { code, message } = refusalFor(error)
    if (code === 'internal_error') report(error)
    response.status(STATUS[code]).json({ error: { code, message } })
  })
  return app
}

/** Express marks the errors that are the client's with a 4xx status. */
function refusalFor(error: unknown): HubError {
  if (error instanceof HubError) return error
  const { status = 500 } = error as { status?: number }
  if (status === 413) return tooLarge()
  return status < 500
    ? new HubError('invalid_request', `The request cannot be read: ${messageOf(error)}`)
    : new HubError('internal_error', "Something went wrong. The hub's log has the details.")
}
