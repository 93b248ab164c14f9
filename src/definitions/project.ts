import { createHash } from 'node:crypto'
import { existsSync, realpathSync, statSync } from 'node:fs'
import { homedir } from 'node:os'
import { basename, dirname, join, resolve } from 'node:path'
import { brand, variable } from './brand.ts'
import { DefinitionError } from './error.ts'

export interface Project {
  /** A real path, so that every way to the project leads to the same instance. */
  root: string
  /** The definitions folder in `root`. It may not exist. */
  folder: string
  /** The user's own definitions and state. */
  home: string
  /** This project's run-time state, inside `home`. */
  instance: string
  env: NodeJS.ProcessEnv
}

/** The folder that `project` names, else the nearest one with definitions, else `cwd`. */
export function findProject(options: {
  cwd: string
  env: NodeJS.ProcessEnv
  project?: string | undefined
}): Project {
  const { cwd, env, project } = options
  const home = resolvePath(cwd, env[variable('HOME')] || `~/${brand.folder}`, env)
  const start = resolvePath(cwd, project ?? '.', env)
  if (!isFolder(start)) {
    throw new DefinitionError('project_not_found', `The project ${start} is not a folder.`)
  }

  const here = projectAt(realpathSync.native(start), home, env)
  if (project !== undefined) return here
  for (let root = here.root; ; root = dirname(root)) {
    const candidate = projectAt(root, home, env)
    if (hasDefinitions(candidate)) return candidate
    if (root === dirname(root)) return here
  }
}

function projectAt(root: string, home: string, env: NodeJS.ProcessEnv): Project {
  const label = basename(root).replace(/[^\w.-]+/g, '_') || 'root'
  const hash = createHash('sha256').update(root).digest('hex').slice(0, 16)
  const instance = join(home, 'instances', `${label.slice(0, 64)}-${hash}`)
  return { root, folder: join(root, brand.folder), home, instance, env }
}

/** Whether the project brings definitions of its own. */
export function hasDefinitions(project: Project): boolean {
  return isFolder(project.folder) && !isHome(project)
}

/** Whether `folder` is a home folder: the one in use, or the usual one while another is in use. */
export function isHome({ folder, home, env }: Project): boolean {
  const homes = [home, join(userHome(env), brand.folder)]
  return homes.map(realPath).includes(realPath(folder))
}

/** Makes a path absolute. No shell has seen a path from a file, so `~` is expanded here. */
export function resolvePath(from: string, path: string, env: NodeJS.ProcessEnv): string {
  return /^~($|[/\\])/.test(path) ? join(userHome(env), path.slice(1)) : resolve(from, path)
}

function userHome(env: NodeJS.ProcessEnv): string {
  return env.HOME || homedir()
}

/** Resolves links as far as the path exists. */
function realPath(path: string): string {
  if (existsSync(path)) return realpathSync.native(path)
  return path === dirname(path) ? path : join(realPath(dirname(path)), basename(path))
}

export function isFolder(path: string): boolean {
  return existsSync(path) && statSync(path).isDirectory()
}
