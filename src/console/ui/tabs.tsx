import { linkWith } from '../place.ts'

interface Props {
  /** The part of the address's query that they set. */
  name: string
  /** Labels by value. */
  tabs: Record<string, string>
  current: string
  look?: 'tabs' | 'chips'
}

export function Tabs({ name, tabs, current, look = 'tabs' }: Props) {
  return (
    <nav class={look} aria-label={name}>
      {Object.entries(tabs).map(([value, label]) => (
        <a
          key={value}
          href={linkWith({ [name]: value, cursor: null })}
          aria-current={value === current}
        >
          {label}
        </a>
      ))}
    </nav>
  )
}
