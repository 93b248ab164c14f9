// Turns a user's tools/<name>/index.js into a tool. Its code runs in this process, unsandboxed.
import { readFileSync } from 'node:fs'
import { createRequire, registerHooks } from 'node:module'
import { dirname } from 'node:path'
import { pathToFileURL } from 'node:url'
import { inspect } from 'node:util'
import vm from 'node:vm'
import type { CustomToolDefinition } from '../definitions/custom-tool.ts'
import type { Call, Output, Tool } from './tool.ts'

/** The second argument of a custom tool's function. */
export interface CustomToolContext {
  /** Fires when the call times out, the run is cancelled or the server stops. */
  signal: AbortSignal
  /** The same on every attempt at this call, and different for any other call. */
  idempotencyKey: string
  workspace: string
  agentFolder: string
  runId: string
}

/** What index.js exports. A string reaches the model as it is, and anything else as JSON. */
export type CustomToolFunction<Args = Record<string, unknown>> = (
  args: Args,
  context: CustomToolContext,
) => unknown

type Handler = CustomToolFunction<unknown>

/** The code is read at the first call, and stays the same for as long as this tool is used. */
export function customTool(definition: CustomToolDefinition): Tool {
  const { name, description, parameters, replay, entry } = definition
  let handler: Handler | undefined
  return {
    name,
    description,
    parameters,
    replay,
    access: () => ({ kind: 'plain', asks: false }),
    async run(args, call) {
      const { runId, workspace, agentFolder, key: idempotencyKey } = call
      let started = false
      const value = await withinLimits(definition.timeoutSeconds, call, async (signal) => {
        handler ??= await load(entry)
        signal.throwIfAborted()
        started = true
        return handler(args, { signal, idempotencyKey, workspace, agentFolder, runId })
      })
      if (value !== TIMED_OUT) return present(name, value)
      const text = `${name} timed out after ${definition.timeoutSeconds} s`
      if (!started) return { text: `${text} while loading, so it did not run.`, failed: true }
      if (replay === 'repeat') return { text: `${text}. Try a smaller request.`, failed: true }
      const advice = 'It may or may not have had its effect: check before you call it again.'
      return { text: `${text}. ${advice}`, failed: true, unknown: true }
    },
  }
}

const TIMED_OUT = Symbol('timed out')

/** Settles at the time-out or on the call's signal, whether or not `work` heeds its own signal. */
function withinLimits(
  seconds: number,
  { signal }: Call,
  work: (signal: AbortSignal) => Promise<unknown>,
): Promise<unknown> {
  signal.throwIfAborted()
  return new Promise((resolve, reject) => {
    const controller = new AbortController()
    const release = () => {
      clearTimeout(timer)
      signal.removeEventListener('abort', onAbort)
    }
    const onAbort = () => {
      release()
      reject(signal.reason)
      controller.abort(signal.reason)
    }
    const timer = setTimeout(() => {
      release()
      resolve(TIMED_OUT)
      controller.abort(new DOMException('The call timed out', 'TimeoutError'))
    }, seconds * 1000)
    signal.addEventListener('abort', onAbort)
    work(controller.signal).then(
      (value) => {
        release()
        resolve(value)
      },
      (thrown: unknown) => {
        release()
        reject(asError(thrown))
      },
    )
  })
}

function asError(thrown: unknown): Error {
  if (thrown instanceof Error) return thrown
  return new Error(typeof thrown === 'string' ? thrown : inspect(thrown))
}

function present(name: string, value: unknown): string | Output {
  try {
    const text = typeof value === 'string' ? value : (JSON.stringify(value) as string | undefined)
    return text || `${name} finished and returned nothing.`
  } catch (error) {
    const why = asError(error).message
    return { text: `${name} ran to its end, but its result is not JSON: ${why}`, failed: true }
  }
}

const loaded = new Map<string, { source: string; handler: Promise<Handler> }>()

/** Compares the text itself: two quick edits can leave the same size and time. */
function load(entry: string): Promise<Handler> {
  const source = readFileSync(entry, 'utf8')
  const known = loaded.get(entry)
  if (known?.source === source) return known.handler
  const handler = evaluate(entry, source).catch((error: unknown) => {
    // The cause may lie outside the file, such as a package that is yet to be installed.
    loaded.delete(entry)
    throw new Error(`${entry} could not be loaded: ${asError(error).message}`)
  })
  loaded.set(entry, { source, handler })
  return handler
}

/** The syntax decides the format, since a tool's folder can sit under anyone's package.json. */
async function evaluate(entry: string, source: string): Promise<Handler> {
  const runAsCommonJs = compileCommonJs(entry, source)
  const exported = runAsCommonJs ? runAsCommonJs() : await importAfresh(entry)
  const handler = (exported as { default?: unknown } | null)?.default ?? exported
  if (typeof handler === 'function') return handler as Handler
  throw new Error('it needs `export default` or `module.exports =` with a function.')
}

function compileCommonJs(entry: string, source: string): (() => unknown) | undefined {
  const module = { exports: {} }
  const scope = {
    module,
    exports: module.exports,
    require: createRequire(entry),
    __filename: entry,
    __dirname: dirname(entry),
  }
  try {
    const body = vm.compileFunction(source, Object.keys(scope), {
      filename: entry,
      importModuleDynamically: vm.constants.USE_MAIN_CONTEXT_DEFAULT_LOADER,
    })
    return () => {
      body.apply(module.exports, Object.values(scope))
      return module.exports
    }
  } catch {
    // Module syntax, or a mistake that the import will report.
    return undefined
  }
}

let imports = 0

/** Node never forgets a module, so each version gets a URL of its own. */
async function importAfresh(entry: string): Promise<unknown> {
  const mark = `?custom-tool=${++imports}`
  const hooks = registerHooks({
    load: (url, context, next) =>
      next(url, url.endsWith(mark) ? { ...context, format: 'module' } : context),
  })
  try {
    return await import(pathToFileURL(entry).href + mark)
  } finally {
    hooks.deregister()
  }
}
