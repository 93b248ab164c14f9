// Binds the route table to Express.
import express, { type Express, type NextFunction, type Request, type Response } from 'express'
import { brand } from '../definitions/brand.ts'
import { messageOf } from '../definitions/error.ts'
import { readBody } from './body.ts'
import { consoleFiles } from './console.ts'
import { refusal, replyTo } from './errors.ts'
import type { Gate } from './gate.ts'
import { dispatch, type Host, type Reply, type Route } from './route.ts'
import { routes } from './routes/index.ts'

export function createApp(host: Host, gate: Gate): Express {
  const app = express().disable('x-powered-by').disable('etag')
  const bind = (target: Route) =>
    app[target.method.toLowerCase() as Lowercase<Route['method']>](
      target.path,
      handlerFor(host, target),
    )

  app.use((request, response, next) => {
    const { origin } = request.headers
    const refused = gate.checkSender(request.headers)
    if (refused) return send(response, refused)
    if (origin === undefined || !gate.listsOrigin(origin)) return next()
    response.set(corsHeaders(origin))
    return request.method === 'OPTIONS' ? response.status(204).end() : next()
  })
  routes.filter(({ open }) => open).forEach(bind)
  app.use('/console', consoleFiles(), (_request: Request, response: Response) =>
    send(response, refusal('not_found', 'The console has no such file.')),
  )

  app.use((request, response, next) => {
    const refused = gate.checkSecret(request.headers)
    return refused ? send(response, refused) : next()
  })
  app.use(readBody())
  routes.filter(({ open }) => !open).forEach(bind)

  app.all([...new Set(routes.map(({ path }) => path))], ({ method, path }, response) =>
    send(response, refusal('method_not_allowed', `${path} does not take ${method}.`)),
  )
  app.use(({ method, path }, response) =>
    send(response, refusal('not_found', `There is no route ${method} ${path}.`)),
  )
  app.use((error: unknown, _request: Request, response: Response, _next: NextFunction) =>
    send(response, unreadable(error) ?? replyTo(error, host)),
  )
  return app
}

function handlerFor(host: Host, target: Route) {
  return async (request: Request<Record<string, string>>, response: Response) => {
    const hangUp = new AbortController()
    response.on('close', () => response.writableEnded || hangUp.abort())
    const reply = await dispatch(host, target, {
      params: request.params,
      query: request.query,
      body: request.body,
      idempotencyKey: request.get('idempotency-key'),
      signal: hangUp.signal,
    })
    send(response, reply)
  }
}

function send(response: Response, { status, body, raw }: Reply): void {
  const content = raw?.bytes ?? JSON.stringify(body)
  response.writeHead(status, {
    'content-type': raw?.contentType ?? 'application/json; charset=utf-8',
    'content-length': Buffer.byteLength(content),
    'cache-control': 'no-store',
    'x-content-type-options': 'nosniff',
  })
  response.end(content)
}

function corsHeaders(origin: string): Record<string, string> {
  return {
    'access-control-allow-origin': origin,
    'access-control-allow-methods': 'GET, POST, PUT, PATCH, DELETE',
    'access-control-allow-headers': `authorization, content-type, idempotency-key, ${brand.secretHeader}`,
    vary: 'origin',
  }
}

/** Express marks the errors that are the client's with a 4xx status. */
function unreadable(error: unknown): Reply | undefined {
  const { status = 500, type } = error as { status?: number; type?: string }
  if (status === 413)
    return refusal('body_too_large', 'The request body is over the limit of 32 MB.')
  if (type === 'entity.parse.failed') {
    return refusal('invalid_json', `The body is not valid JSON: ${messageOf(error)}`)
  }
  return status < 500
    ? refusal('invalid_request', `The request cannot be read: ${messageOf(error)}`)
    : undefined
}
