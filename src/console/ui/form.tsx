import type { ComponentChildren } from 'preact'
import { useAction } from '../data/action.ts'
import { Problem } from './notices.tsx'

/** What was filled in, by name, with the value of the button that sent it. Blanks are left out. */
export type Filled = Partial<Record<string, string>>

interface Props {
  send(this: void, filled: Filled): Promise<unknown>
  children: ComponentChildren
}

/** Is sent once at a time, shows why that failed, and keeps what was typed until it succeeds. */
export function Form({ send, children }: Props) {
  const { busy, error, act } = useAction()
  return (
    <form
      class="stack"
      aria-busy={busy}
      onSubmit={(event) => {
        event.preventDefault()
        const form = event.currentTarget
        const entries = [...new FormData(form, event.submitter)].filter(
          (entry): entry is [string, string] => typeof entry[1] === 'string' && /\S/.test(entry[1]),
        )
        act(() => send(Object.fromEntries(entries)).then(() => form.reset()))
      }}
    >
      {children}
      <Problem error={error} />
    </form>
  )
}

interface BoxProps {
  name: string
  label: string
  placeholder?: string
  rows?: number
  required?: boolean
  autofocus?: boolean
  /** The key that moves to it. */
  shortcut?: string
}

/** Enter makes a new line. With Ctrl or ⌘, it sends the form. */
export function TextBox({ label, rows = 2, shortcut, ...box }: BoxProps) {
  return (
    <textarea
      {...box}
      rows={rows}
      aria-label={label}
      aria-keyshortcuts={shortcut}
      onKeyDown={({ key, ctrlKey, metaKey, currentTarget }) => {
        if (key === 'Enter' && (ctrlKey || metaKey)) currentTarget.form?.requestSubmit()
      }}
    />
  )
}

export function Field({ label, children }: { label: string; children: ComponentChildren }) {
  return (
    <label class="field">
      <span>{label}</span>
      {children}
    </label>
  )
}

export function LimitFields() {
  return (
    <>
      <Field label="Iteration limit">
        <input name="maxIterations" type="number" min={1} />
      </Field>
      <Field label="Time limit, seconds">
        <input name="maxDurationSeconds" type="number" min={1} />
      </Field>
      <Field label="Token budget">
        <input name="maxTokens" type="number" min={1} />
      </Field>
      <Field label="Cost budget">
        <input name="maxCost" type="number" min={0} step="any" />
      </Field>
    </>
  )
}

export function limitsIn(filled: Filled) {
  const number = (name: string) => (filled[name] === undefined ? undefined : Number(filled[name]))
  const budget = { maxTokens: number('maxTokens'), maxCost: number('maxCost') }
  return {
    maxIterations: number('maxIterations'),
    maxDurationSeconds: number('maxDurationSeconds'),
    budget: (budget.maxTokens ?? budget.maxCost) === undefined ? undefined : budget,
  }
}
