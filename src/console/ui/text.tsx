// Text from models, tools and people. It is only ever a text node: never markup, never a link.
import { useState } from 'preact/hooks'
import { counted, dateTime, relative, textOf } from '../format.ts'

/** Control characters but for white space, and the marks that reorder text. */
const DECEPTIVE = /(?![\t\n]|\r\n)[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu

export function revealed(text: string): string {
  return text.replace(DECEPTIVE, (mark) => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`)
}

interface Props {
  text: string
  code?: boolean
  /** The characters that are shown until the user asks for all. */
  fold?: number
}

export function Text({ text, code = false, fold = 2000 }: Props) {
  const [whole, setWhole] = useState(false)
  const folded = !whole && text.length > fold * 1.25
  return (
    <div class={code ? 'text code' : 'text'}>
      {revealed(folded ? `${text.slice(0, fold)}… ` : text)}
      {folded && (
        <button type="button" class="link" onClick={() => setWhole(true)}>
          Show all {counted(text.length, 'character')}
        </button>
      )}
    </div>
  )
}

/** A tool call's arguments by name, so that a command or a file reads as it will be used. */
export function Arguments({ value, fold }: { value: unknown; fold?: number }) {
  if (typeof value !== 'object' || value === null) {
    return <Text code text={textOf(value)} fold={fold} />
  }
  return (
    <dl class="arguments">
      {Object.entries(value).map(([name, argument]) => (
        <div key={name}>
          <dt>{revealed(name)}</dt>
          <dd>
            <Text code text={textOf(argument)} fold={fold} />
          </dd>
        </div>
      ))}
    </dl>
  )
}

export function When({ at }: { at: string }) {
  return (
    <time dateTime={at} title={dateTime(at)}>
      {relative(at)}
    </time>
  )
}
