import { useState } from 'preact/hooks'
import { path, post } from '../data/api.ts'
import type { Run } from '../data/shapes.ts'
import { go, runLink } from '../place.ts'
import { Dialog } from '../ui/dialog.tsx'
import { Field, Form, LimitFields, limitsIn, TextBox, type Filled } from '../ui/form.tsx'
import { Icon } from '../ui/icon.tsx'

const LIMITS = ['max_iterations', 'max_duration', 'budget_exceeded']

/** Without `fromStep`, the fork goes on from where the run has got to. */
export function ForkButton({ run, fromStep }: { run: Run; fromStep?: number }) {
  const [open, setOpen] = useState(false)

  async function send(filled: Filled) {
    const request = { fromStep, message: filled.message, model: filled.model, ...limitsIn(filled) }
    go(runLink((await post<Run>(path`/runs/${run.id}/fork`, request)).id))
  }
  return (
    <>
      <button aria-keyshortcuts="f" onClick={() => setOpen(true)}>
        <Icon name="fork" /> {fromStep ? 'Fork from here' : 'Fork'}
      </button>
      {open && (
        <Dialog
          title={fromStep ? `Fork from step ${fromStep}` : 'Fork this run'}
          onClose={() => setOpen(false)}
        >
          <Form send={send}>
            <p class="muted">
              A new run goes on from{' '}
              {fromStep ? 'the start of this step’s iteration' : 'where this one has got to'}. No
              earlier call is repeated, and files are not rewound.
            </p>
            <TextBox
              name="message"
              label="Message"
              placeholder="What it should do differently, if anything"
              rows={3}
              autofocus
            />
            <details open={LIMITS.includes(run.error?.code ?? '')}>
              <summary>Model and limits</summary>
              <div class="fields">
                <Field label="Model">
                  <input name="model" placeholder="The same" />
                </Field>
                <LimitFields />
              </div>
            </details>
            <div class="line">
              <button class="primary push">Start the fork</button>
            </div>
          </Form>
        </Dialog>
      )}
    </>
  )
}
