// The API's secret. It is kept for this origin, so that a shared link opens in a new tab, and it is
// sent as a header only: with no cookie, no other site can make the browser use it.
import { useEffect, useState } from 'preact/hooks'

const KEY = 'console.secret'
const LINK = '#secret='

export function secret(): string | null {
  return localStorage.getItem(KEY)
}

export function keepSecret(value: string | null): void {
  if (value === null) localStorage.removeItem(KEY)
  else localStorage.setItem(KEY, value)
  // The browser tells only the other tabs.
  dispatchEvent(new Event('storage'))
}

/** A browser never sends a fragment. It leaves the address bar before anyone can copy it. */
export function acceptSignInLink(): void {
  if (!location.hash.startsWith(LINK)) return
  const given = new URLSearchParams(location.hash.slice(1)).get('secret')
  history.replaceState(null, '', '#/runs')
  keepSecret(given)
}

export function useSecret(): string | null {
  const [value, setValue] = useState(secret)
  useEffect(() => {
    const changed = () => setValue(secret())
    changed()
    addEventListener('storage', changed)
    return () => removeEventListener('storage', changed)
  }, [])
  return value
}
