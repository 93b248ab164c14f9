import type { ComponentChildren } from 'preact'

interface Props {
  layout: 'across' | 'down'
  /** By label. One without a value is left out. */
  facts: Record<string, ComponentChildren>
}

export function Facts({ layout, facts }: Props) {
  const known = Object.entries(facts).filter(([, value]) => value || value === 0)
  return (
    <dl class={`facts ${layout}`}>
      {known.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  )
}
