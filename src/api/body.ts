// Reads a request's body within the stated limits. Parsed JSON can take fifty times the memory of
// its text, so its shape is checked on the bytes.
import express, { type RequestHandler } from 'express'
import { MAX_DEPTH } from '../definitions/json.ts'

const MAX_BODY_BYTES = 32 * 2 ** 20
const MAX_VALUES = 1_000_000
/** A sender that is still writing would not get to read a refusal, so some excess is drained. */
const MOST_DRAINED_BYTES = 2 * MAX_BODY_BYTES

const [QUOTE, BACKSLASH, COMMA, ...BRACKETS] = Buffer.from('"\\,[{]}')

export function readBody(): RequestHandler {
  const parse = express.json({
    limit: MAX_BODY_BYTES,
    strict: false,
    // Whatever its Content-Type says: `curl -d` calls everything a form.
    type: () => true,
    verify: (_request, _response, bytes) => checkShape(bytes),
  })
  return (request, response, next) => {
    let size = 0
    const count = (chunk: Buffer) => {
      size += chunk.length
      if (size <= MOST_DRAINED_BYTES) return
      request.off('data', count).pause()
      response.set('connection', 'close')
      next({ status: 413 })
    }
    parse(request, response, (error?: unknown) => size <= MOST_DRAINED_BYTES && next(error))
    request.on('data', count)
  }
}

export function checkShape(bytes: Buffer): void {
  let [depth, values, inString] = [0, 1, false]
  for (let at = 0; at < bytes.length; at++) {
    const byte = bytes[at]
    if (byte === QUOTE) inString = !inString
    else if (inString) at += Number(byte === BACKSLASH)
    else if (byte === COMMA) values += 1
    else if (byte === BRACKETS[0] || byte === BRACKETS[1]) [depth, values] = [depth + 1, values + 1]
    else if (byte === BRACKETS[2] || byte === BRACKETS[3]) depth -= 1
    if (depth > MAX_DEPTH) throw new Error(`its JSON is nested more than ${MAX_DEPTH} levels deep`)
    if (values > MAX_VALUES) throw new Error(`its JSON has more than ${MAX_VALUES} values`)
  }
}
