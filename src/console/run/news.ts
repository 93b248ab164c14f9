// What a run's events add up to.
import type { RunEvent, Todo } from '../data/shapes.ts'

export type LogLine = RunEvent & { type: 'log' }

export interface News {
  /** The iterations that were made before its first: those of the run that it was forked from. */
  inherited?: number
  plan: Todo[]
  log: LogLine[]
  /** Labels of what is under way, by id. */
  doing: Record<string, string>
  /** The model's latest words, finished or not. */
  saying: string
}

export const noNews: News = { plan: [], log: [], doing: {}, saying: '' }

export function addNews(before: News, events: RunEvent[]): News {
  const news = { ...before, log: [...before.log], doing: { ...before.doing } }
  const track = (id: string, label: string, underWay: boolean) => {
    if (underWay) news.doing[id] = label
    else delete news.doing[id]
  }
  for (const event of events) {
    switch (event.type) {
      case 'iteration':
        news.inherited ??= event.iteration - 1
        news.saying = ''
        break
      case 'plan':
        news.plan = event.todos
        break
      case 'log':
        news.log.push(event)
        break
      case 'text':
        news.saying = event.text
        break
      case 'activity':
        news.saying = ''
        track(event.id, event.label, event.status === 'running')
        break
      case 'compaction':
        track(event.type, 'Compacting the context', event.status === 'started')
        break
      default:
    }
  }
  return news
}
