// What stands in for content: that there is none, that it is coming, or why it is not.
import type { ComponentChildren } from 'preact'
import type { Live } from '../data/live.ts'

export function Empty({ title, children }: { title: string; children: ComponentChildren }) {
  return (
    <div class="empty">
      <h2>{title}</h2>
      {children}
    </div>
  )
}

export function Problem({ error }: { error: { message: string } | undefined }) {
  if (!error) return null
  return (
    <p class="notice bad" role="alert">
      {error.message}
    </p>
  )
}

export function Loaded<T>(props: { live: Live<T>; children(value: T): ComponentChildren }) {
  const { value, error } = props.live
  if (value !== undefined) return <>{props.children(value)}</>
  return error ? <Problem error={error} /> : <p class="loading">Loading…</p>
}
