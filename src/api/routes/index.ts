// The one route table. Every transport binds it.
import type { Route } from '../route.ts'
import { agentRoutes } from './agents.ts'
import { channelRoutes } from './channels.ts'
import { completionRoutes } from './completions.ts'
import { daemonRoutes } from './daemons.ts'
import { operationRoutes } from './operations.ts'
import { runRoutes } from './runs.ts'
import { serverRoutes } from './server.ts'
import { sessionRoutes } from './sessions.ts'

export const routes: Route[] = [
  ...serverRoutes,
  ...operationRoutes(() => routes),
  ...agentRoutes,
  ...runRoutes('/runs'),
  ...runRoutes('/tasks', 'task'),
  ...sessionRoutes,
  ...daemonRoutes,
  ...channelRoutes,
  ...completionRoutes,
]
