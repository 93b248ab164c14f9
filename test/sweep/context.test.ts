import { readdirSync } from 'node:fs'
import { expect } from 'vitest'
import {
  compactionsOf,
  entriesOf,
  expectFinished,
  job,
  jobOptions,
  summariser,
} from '../steps/context/job.ts'
import { hiddenAgentOf } from '../support/project.ts'
import { sweep } from '../support/sweep.ts'
import { eventually } from '../support/waiting.ts'

const MEMORY = '.khabot/memory/agents/worker'

await sweep('a compaction in two chunks, with memory extraction', {
  commits: 18,
  options() {
    let asked = 0
    return jobOptions({
      window: 6000,
      contextWindow: 6000,
      settings: { models: { compact: { contextWindow: 2000 } } },
      script: job(3, 3000),
      // No two answers are alike, so a note that was asked for twice would show.
      hidden: (request) =>
        hiddenAgentOf(request) === 'memory' ? `- Lesson ${++asked}` : summariser(request),
    })
  },

  async play(app) {
    const run = await app.task('Show me before you push.')
    expectFinished(run)
    expect(run.iterations).toBe(4)
    const compactions = await entriesOf(app, run, 'compaction')
    expect(compactions.map(({ body }) => body.summary)).toEqual(['So far: step 2 done.'])
    const events = await compactionsOf(app, run)
    expect(events.map(({ status }) => status)).toEqual(['started', 'completed'])

    const notes = app.read(`${MEMORY}/MEMORY.md`).match(/- Lesson \d+/g)!
    expect(notes).toHaveLength(2)
    const { input, messages, results } = app.model.requests.at(-1)!
    expect(messages[0].content).toContain(notes.join('\n'))
    expect(input).toContain('Show me before you push.')
    expect(results).toEqual([expect.stringMatching(/^step 3 done/)])
    expect(app.model.overflows).toBe(0)
  },
})

const FACTS = Array.from({ length: 30 }, (_, n) => `- Fact ${n}`)

await sweep('a memory export, with a model that answers differently each time', {
  commits: 9,
  options() {
    let asked = 0
    return {
      agents: { worker: { memory: { maxLines: 12 } } },
      files: { [`${MEMORY}/MEMORY.md`]: `${FACTS.join('\n')}\n` },
      hidden: () => `1-5: topic ${++asked}\n6: ../MEMORY\n999: bananas\nI rewrote the rest.`,
    }
  },

  async play(app) {
    expect((await app.task()).status).toBe('completed')
    await eventually(async () => {
      await app.server()
      const open = app
        .db()
        .read((sql) => sql.all('SELECT id FROM runs WHERE ended_at IS NULL'), { sync: true })
      return (await open.catch(() => undefined))?.length === 0
    })
    const factsIn = (file: string) => app.read(`${MEMORY}/${file}`).match(/^- .*/gm) ?? []
    const files = readdirSync(app.path(MEMORY))
    expect(files.flatMap(factsIn).sort()).toEqual(FACTS.toSorted())
    expect(factsIn('MEMORY.md')).toEqual(FACTS.slice(-8))
    expect(files.filter((name) => name.startsWith('topic-'))).toHaveLength(1)
  },
})
