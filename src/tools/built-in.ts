import { agentMessage, agentSend, agentSpawn } from './agents.ts'
import { bash } from './bash/bash.ts'
import { editFile } from './files/edit-file.ts'
import { glob } from './files/glob.ts'
import { grep } from './files/grep.ts'
import { listDir } from './files/list-dir.ts'
import { readFile } from './files/read-file.ts'
import { writeFile } from './files/write-file.ts'
import { logWrite, progressPush } from './reporting.ts'
import { resultRead } from './result-read.ts'
import { skill } from './skill.ts'
import { taskCreate, taskFail, taskRespond, taskStatus, taskSubscribe } from './tasks.ts'
import { todoRead, todoWrite } from './todos.ts'
import { toolSearch } from './tool-search.ts'
import type { Tool } from './tool.ts'
import { askUser, signalWait, sleep } from './waiting.ts'
import { webFetch } from './web/web-fetch.ts'

/** Offered only to an agent that has other agents to call on. */
export const teamTools: Tool[] = [
  agentSpawn,
  agentMessage,
  agentSend,
  taskCreate,
  taskStatus,
  taskRespond,
  taskSubscribe,
]

/** In the order of the request. */
export const builtInTools: Tool[] = [
  bash,
  readFile,
  writeFile,
  editFile,
  listDir,
  glob,
  grep,
  webFetch,
  resultRead,
  skill,
  toolSearch,
  todoWrite,
  todoRead,
  askUser,
  sleep,
  signalWait,
  taskFail,
  logWrite,
  progressPush,
  ...teamTools,
]
