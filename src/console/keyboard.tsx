// A key presses whichever control on screen names it in `aria-keyshortcuts`, so a shortcut is
// declared once, is announced to screen readers, and works exactly when its control does.
import { useEffect } from 'preact/hooks'
import { Dialog } from './ui/dialog.tsx'
import { Facts } from './ui/facts.tsx'

const HELP = {
  'r c d a': 'Runs, channels, daemons, agents',
  'j k': 'The next or previous run or step',
  Enter: 'Open it',
  '/': 'Filter the runs by tag',
  f: 'Fork',
  m: 'Write to the agent',
  'Ctrl+Enter': 'Send what you have typed',
  Esc: 'Close',
  t: 'Light or dark',
  '?': 'This list',
}

const FIELDS = 'input, textarea, select'

function press(event: KeyboardEvent): void {
  const { key, target, ctrlKey, metaKey, altKey } = event
  const typing = target instanceof Element && target.matches(FIELDS)
  if (typing || ctrlKey || metaKey || altKey) return
  const scope = [...document.querySelectorAll('dialog[open]')].at(-1) ?? document
  const control = scope.querySelector<HTMLElement>(`[aria-keyshortcuts="${CSS.escape(key)}"]`)
  if (control) {
    event.preventDefault()
    if (control.matches(FIELDS)) control.focus()
    else control.click()
  } else if (key === 'j' || key === 'k') {
    const rows = [...scope.querySelectorAll<HTMLElement>('a.row')]
    const focused = rows.findIndex((row) => row === document.activeElement)
    rows[focused < 0 ? 0 : focused + (key === 'j' ? 1 : -1)]?.focus()
  }
}

export function useShortcuts(): void {
  useEffect(() => {
    addEventListener('keydown', press)
    return () => removeEventListener('keydown', press)
  }, [])
}

export function ShortcutHelp({ onClose }: { onClose(this: void): void }) {
  const facts = Object.entries(HELP).map(
    ([keys, what]) => [what, keys.split(' ').map((key) => <kbd key={key}>{key}</kbd>)] as const,
  )
  return (
    <Dialog title="Keyboard" onClose={onClose}>
      <Facts layout="down" facts={Object.fromEntries(facts)} />
    </Dialog>
  )
}
