import { request, type RequestOptions } from 'node:http'
import { json } from 'node:stream/consumers'

/** One JSON request. `node:http` loads faster than `fetch`, and puts no limit on a long-poll. */
export function exchange(
  url: string,
  options: RequestOptions,
  body?: unknown,
): Promise<{ status: number; body: unknown }> {
  return new Promise((resolve, reject) => {
    // Under NODE_USE_ENV_PROXY the global agent would take the request, and its secret, to a proxy.
    request(url, { agent: false, ...options }, (response) => {
      json(response).then(
        (value) => resolve({ status: response.statusCode ?? 0, body: value }),
        reject,
      )
    })
      .on('error', reject)
      .end(body === undefined ? undefined : JSON.stringify(body))
  })
}
