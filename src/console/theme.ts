// Light or dark: the system's choice, until the user makes one.
const KEY = 'console.theme'

export function applyTheme(): void {
  document.documentElement.dataset.theme = localStorage.getItem(KEY) ?? 'system'
}

/** Switching back to what the system has follows the system again. */
export function switchTheme(): void {
  const system = matchMedia('(prefers-color-scheme: dark)').matches ? 'dark' : 'light'
  const other = (localStorage.getItem(KEY) ?? system) === 'dark' ? 'light' : 'dark'
  if (other === system) localStorage.removeItem(KEY)
  else localStorage.setItem(KEY, other)
  applyTheme()
}
