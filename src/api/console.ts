// Serves the console's files. They hold nothing of this instance, so they need no secret.
import { join } from 'node:path'
import express, { Router } from 'express'
import { packageRoot } from '../definitions/brand.ts'

const FOLDER = join(packageRoot, 'dist/console')

/** The page shows what models and tools wrote. Were any of it taken for markup, it could do nothing. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ')

export function consoleFiles(): Router {
  // Their names change with their contents.
  const assets = express.static(join(FOLDER, 'assets'), { immutable: true, maxAge: '1y' })
  return Router()
    .use((request, response, next) => {
      response.set({
        'content-security-policy': POLICY,
        'cross-origin-opener-policy': 'same-origin',
        'referrer-policy': 'no-referrer',
        'x-content-type-options': 'nosniff',
      })
      // Named, so that `/console` is answered as `/console/` is, with no redirect.
      if (request.path === '/') request.url = '/index.html'
      next()
    })
    .use('/assets', assets)
    .use(express.static(FOLDER))
}
