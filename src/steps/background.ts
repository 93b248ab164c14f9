// Runs that the product starts for itself. The engine treats them like any other; clients never see them.
import type { OutwardEffect } from '../engine/effects.ts'
import type { NewRun } from '../engine/records.ts'
import type { Services } from './services.ts'

/** The mode of such a run, and of its session. */
export const BACKGROUND = 'background'

type Terms = Pick<
  NewRun,
  'workflow' | 'agent' | 'sessionId' | 'rootId' | 'step' | 'state' | 'urgent'
>

/** Those of one session run one at a time, in order. */
export function backgroundRun({ ids }: Services, terms: Terms): OutwardEffect[] {
  const { agent, sessionId, urgent } = terms
  const priority = urgent ? 2 ** 30 : 0
  return [
    { kind: 'open', session: { id: sessionId, agent, mode: BACKGROUND, data: {} } },
    {
      kind: 'start',
      run: {
        ...terms,
        id: ids('run'),
        mode: BACKGROUND,
        parentId: null,
        priority,
        input: null,
        tags: [],
      },
    },
  ]
}
