import { Type } from 'typebox'
import { asImage, SHOWN_IMAGES } from '../image.ts'
import { defineTool, takes, type Output } from '../tool.ts'
import { convert } from './converter.ts'
import { type Download, download, RedirectNotFollowed } from './download.ts'

const MAX_BYTES = 5 * 1024 * 1024
const SNIFF_CHARS = 1024

export const webFetch = defineTool({
  name: 'web_fetch',
  description: 'Fetch a URL. Gives a web page as Markdown, JSON or text as it is, or an image.',
  parameters: takes({
    url: Type.String({ minLength: 1, description: 'Starts with https:// or http://' }),
  }),
  replay: 'repeat',
  access: ({ url }) => ({ kind: 'fetch', url }),

  async run({ url }, { signal, env, hosts }) {
    const asked = URL.parse(url)
    try {
      const body = await download(url, {
        signal,
        env,
        maxBytes: MAX_BYTES,
        headers: { accept: 'text/markdown, text/html;q=0.9, */*;q=0.8' },
        mayReachPrivate: (host) => hosts.named(host),
        // Rules tell only hosts apart, and this call was allowed for its own.
        mayFollow: (to) => new URL(to).hostname === asked?.hostname || hosts.follows(to),
      })
      const output = await present(body, signal)
      if (body.url === asked?.href) return output
      return { ...output, text: `[Redirected to ${body.url}]\n${output.text}` }
    } catch (error) {
      if (!(error instanceof RedirectNotFollowed)) throw error
      return `${url} redirects to another site. To go on, call web_fetch with ${error.target}`
    }
  },
})

async function present(body: Download, signal: AbortSignal): Promise<Output> {
  const { url, bytes, truncated } = body
  const type = body.contentType.replace(/;.*/s, '').trim().toLowerCase()
  const image = !truncated && asImage(bytes)
  if (image) return { text: `${image.contentType}, ${bytes.length} bytes`, images: [image] }

  const isLabelledHtml = type === 'text/html' || type === 'application/xhtml+xml'
  const text = await decode(body, isLabelledHtml || type === '')
  const start = text.slice(0, SNIFF_CHARS)
  if (/^(audio|video|font|image(?!\/svg))\/|\/pdf$/.test(type) || /\0|^%PDF-/.test(start)) {
    const advice = `Only text and ${SHOWN_IMAGES} can be read. Download it with bash if you need it.`
    return { text: `This is a binary file (${type || 'no type given'}). ${advice}`, failed: true }
  }

  const isHtml = isLabelledHtml || (type === '' && /^\s*<(!doctype )?html/i.test(start))
  const shown = isHtml ? await convert({ html: text, url }, signal) : text
  const note = `\n[Cut after ${bytes.length} bytes: the response was too long or too slow.]`
  return { text: (shown || '[The response is empty.]') + (truncated ? note : '') }
}

/** By the byte-order mark, else the header, else a page's `<meta>`, else as UTF-8. */
async function decode({ bytes, contentType }: Download, mayBeHtml: boolean): Promise<string> {
  const { default: sniff } = await import('html-encoding-sniffer')
  const declared = /;\s*charset=["']?([^\s"';]+)/i.exec(contentType)?.[1]
  const encoding = sniff(bytes, {
    transportLayerEncodingLabel: declared ?? (mayBeHtml ? undefined : 'utf-8'),
    defaultEncoding: 'utf-8',
  })
  // The standard's name for the charsets that it has no decoder for, such as ISO-2022-KR.
  return new TextDecoder(encoding === 'replacement' ? 'utf-8' : encoding).decode(bytes)
}
