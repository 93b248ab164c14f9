// The built console in real Chromium, against a whole server.
import { existsSync, readFileSync } from 'node:fs'
import { delimiter, join } from 'node:path'
import { chromium, type Browser, type BrowserContextOptions, type Locator } from 'playwright-core'
import { afterAll, expect, onTestFinished } from 'vitest'
import type { App } from '../support/app.ts'

const NAMES = ['chromium', 'chromium-browser', 'google-chrome']

function findChromium(): string {
  const folders = (process.env.PATH ?? '').split(delimiter)
  const onPath = NAMES.flatMap((name) => folders.map((folder) => join(folder, name)))
  const found = process.env.CHROMIUM ?? onPath.find(existsSync)
  if (!found) throw new Error('These tests need Chromium: put it on PATH, or name it in CHROMIUM.')
  return found
}

let browser: Promise<Browser> | undefined
afterAll(async () => (await browser)?.close())

/** A new browser profile. The test fails if a page throws, or breaks its content security policy. */
export async function newProfile(options: BrowserContextOptions = {}) {
  browser ??= chromium.launch({ executablePath: findChromium(), args: ['--disable-quic'] })
  const profile = await (await browser).newContext(options)
  const faults: string[] = []
  profile.on('weberror', (error) => faults.push(String(error.error())))
  profile.on('console', (message) => {
    if (/Content Security Policy|Trusted/.test(message.text())) faults.push(message.text())
  })
  onTestFinished(async () => {
    await profile.close()
    expect({ faults }).toEqual({ faults: [] })
  })
  return profile
}

export async function addressOf(app: App) {
  const { url, secretFile } = (await app.server()).presence
  return { home: `${url}/console/`, secret: readFileSync(secretFile, 'utf8') }
}

/** Signs in, and goes to a place such as `/runs`. */
export async function visit(app: App, place = '/runs', options?: BrowserContextOptions) {
  const { home, secret } = await addressOf(app)
  const page = await (await newProfile(options)).newPage()
  await page.goto(`${home}#secret=${secret}`)
  await page.goto(`${home}#${place}`)
  return page
}

/** Waits until the element shows the text. */
export function expectText(element: Locator, text: string | RegExp) {
  return expect.poll(() => element.innerText()).toMatch(text)
}

export function expectCount(elements: Locator, count: number) {
  return expect.poll(() => elements.count()).toBe(count)
}
