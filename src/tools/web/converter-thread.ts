// The entry point of the converter's thread: a page in, its Markdown out.
import { parentPort } from 'node:worker_threads'
import { type Page, toMarkdown } from './markdown.ts'

parentPort?.on('message', (page: Page) => parentPort?.postMessage(toMarkdown(page)))
