import { Agent, request, type RequestOptions } from 'node:http'
import { json } from 'node:stream/consumers'

/** As the global one, which under NODE_USE_ENV_PROXY would take a request and its secret to a proxy. */
const agent = new Agent({ keepAlive: true, timeout: 5000 })

/** One JSON request. `node:http` loads faster than `fetch`, and puts no limit on a long-poll. */
export function exchange(
  url: string,
  options: RequestOptions,
  body?: unknown,
): Promise<{ status: number; body: unknown }> {
  return new Promise((resolve, reject) => {
    request(url, { ...options, agent }, (response) => {
      json(response).then(
        (value) => resolve({ status: response.statusCode ?? 0, body: value }),
        reject,
      )
    })
      .on('error', reject)
      .end(body === undefined ? undefined : JSON.stringify(body))
  })
}
