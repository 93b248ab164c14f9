// Where the user is. All of it is in the address's fragment, so every view has a link.
import { useEffect, useState } from 'preact/hooks'
import { product } from './brand.ts'
import { searchOf, type Query } from './data/api.ts'

export interface Place {
  /** The section, such as `runs`, and then the id or name of something in it. */
  path: string[]
  query: Partial<Record<string, string>>
}

function here(): Place {
  const [path = '', search] = location.hash.slice(1).split('?')
  return {
    path: path.split('/').filter(Boolean).map(decoded),
    query: Object.fromEntries(new URLSearchParams(search)),
  }
}

function decoded(segment: string): string {
  try {
    return decodeURIComponent(segment)
  } catch {
    return segment
  }
}

export function usePlace(): Place {
  const [place, setPlace] = useState(here)
  useEffect(() => {
    const moved = () => setPlace(here())
    moved()
    addEventListener('hashchange', moved)
    return () => removeEventListener('hashchange', moved)
  }, [])
  return place
}

export function linkTo(path: string[], query: Query = {}): string {
  return `#/${path.map(encodeURIComponent).join('/')}${searchOf(query)}`
}

export function runLink(id: string, query?: Query): string {
  return linkTo(['runs', id], query)
}

/** This page, with some of its query changed. */
export function linkWith(changes: Query): string {
  const { path, query } = here()
  return linkTo(path, { ...query, ...changes })
}

export function go(link: string): void {
  location.hash = link
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · ${product}`
  }, [title])
}
