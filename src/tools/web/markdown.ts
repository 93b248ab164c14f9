// HTML to Markdown. It can take seconds on a large page, so it runs in the converter's thread.
import { isProbablyReaderable, Readability } from '@mozilla/readability'
import { parseHTML } from 'linkedom'
import TurndownService from 'turndown'

/** Readability and Turndown recurse, and take more than linear time in both of these. */
const MAX_DEPTH = 64
const MAX_ELEMENTS = 30_000

const UNSEEN = 'script,style,template,svg,iframe,title,meta,link,base,[hidden]'

export interface Page {
  html: string
  url: string
}

/** As much of the DOM as is used here. The project does not compile with the browser's types. */
interface Node {
  nodeName: string
  textContent: string
  innerHTML: string
  children: Node[]
  parentNode: Node
  querySelector(selector: string): Node | null
  querySelectorAll(selector: string): Node[]
  getAttribute(name: string): string | null
  setAttribute(name: string, value: string): void
  removeAttribute(name: string): void
  remove(): void
}

export function toMarkdown({ html, url }: Page): string {
  // These three tags are optional in HTML, and linkedom does not supply them.
  const inner = html.replace(/<(\/?(html|head|body)|!doctype)(\s[^<>]*)?>/gi, '')
  const { document } = parseHTML(`<html><head></head><body>${inner}</body></html>`) as unknown as {
    document: { body: Node }
  }
  const { body } = document
  const title = body.querySelector('title:not(svg *)')?.textContent.replace(/\s+/g, ' ').trim()
  const base = URL.parse(body.querySelector('base[href]')?.getAttribute('href') ?? '', url)

  for (const element of body.querySelectorAll(UNSEEN)) element.remove()
  const isCut = prune(body)
  makeAbsolute(body, base?.href ?? url)

  // Readability finds the article in a page that has one, but would strip an index of its links.
  const whole = body.innerHTML
  const article = isProbablyReaderable(document)
    ? new Readability(document, { keepClasses: true }).parse()?.content
    : undefined
  const text = turndown.turndown(article ?? whole)
  return [
    title && !text.startsWith(`# ${title}`) && `# ${title}`,
    text || '[The page has no text. It may need JavaScript.]',
    isCut && '[The page is too long: the rest is left out.]',
  ]
    .filter(Boolean)
    .join('\n\n')
}

/** Reduces what lies too deep to its text and drops what comes too late. True if any was dropped. */
function prune(body: Node): boolean {
  let count = 0
  function visit(element: Node, depth: number): void {
    if (++count > MAX_ELEMENTS) element.remove()
    else if (depth < MAX_DEPTH) for (const child of element.children) visit(child, depth + 1)
    else element.textContent = String(element.textContent)
  }
  visit(body, 0)
  return count > MAX_ELEMENTS
}

/** Scripts and inline data are of no use to a reader, and can be very long. */
function makeAbsolute(body: Node, base: string): void {
  for (const name of ['href', 'src']) {
    for (const element of body.querySelectorAll(`[${name}]`)) {
      const target = URL.parse(element.getAttribute(name) ?? '', base)
      if (!target || /^(data|javascript):$/.test(target.protocol)) element.removeAttribute(name)
      else element.setAttribute(name, target.href)
    }
  }
}

const turndown = new TurndownService({ headingStyle: 'atx', bulletListMarker: '-' })
  .addRule('code', { filter: 'pre', replacement: (_, node) => codeBlock(node as Node) })
  .addRule('cell', {
    filter: (node) => isInGrid(node as Node, /^T[DH]$/),
    replacement: (text) => ` ${text.trim().replace(/\s+/g, ' ').replaceAll('|', '\\|')} |`,
  })
  .addRule('row', {
    filter: (node) => isInGrid(node as Node, /^TR$/),
    replacement: (cells, node) => tableRow(cells, node as Node),
  })
  .addRule('rows', { filter: ['thead', 'tbody', 'tfoot'], replacement: (rows) => rows })

// A model reads this and nothing renders it: backslashes would only damage names such as a_b.
turndown.escape = (text) => text

function codeBlock(pre: Node): string {
  const code = pre.textContent.replace(/\n$/, '')
  const classes = (pre.querySelector('code') ?? pre).getAttribute('class') ?? ''
  const runs: string[] = code.match(/`+/g) ?? []
  const fence = '`'.repeat(runs.reduce((most, { length }) => Math.max(most, length + 1), 3))
  return `\n\n${fence}${/language-(\S+)/.exec(classes)?.[1] ?? ''}\n${code}\n${fence}\n\n`
}

function tableOf(node: Node | null): Node | null {
  return !node || node.nodeName === 'TABLE' ? node : tableOf(node.parentNode)
}

const firstRows = new WeakMap<Node, Node | null>()

/**
 * The first row of the table around a node. A table that holds headings, code or other tables has
 * none: it is there for layout, and is read as text. Remembered, since each query reads it whole.
 */
function firstRowAround(node: Node): Node | null {
  const table = tableOf(node)
  if (!table) return null
  if (!firstRows.has(table)) {
    const isLayout = table.querySelector('table,pre,h1,h2,h3')
    firstRows.set(table, isLayout ? null : table.querySelector('tr'))
  }
  return firstRows.get(table) ?? null
}

function isInGrid(node: Node, name: RegExp): boolean {
  return name.test(node.nodeName) && firstRowAround(node) !== null
}

function tableRow(cells: string, row: Node): string {
  const rule = firstRowAround(row) === row ? `\n|${' --- |'.repeat(row.children.length)}` : ''
  return `\n|${cells}${rule}\n`
}
