// Bundles the command into a few files. Node takes longer to find and link the thousand modules
// that a server is made of than to do anything else at its start, and a restart should be quick.
import { readFileSync } from 'node:fs'
import { isBuiltin } from 'node:module'
import { build } from 'vite'

/** What every server loads. The rest is loaded on demand, or is native, and stays a dependency. */
const BUNDLED = [
  'ajv',
  'croner',
  'express',
  'fastest-levenshtein',
  'ignore',
  'jsonc-parser',
  'lru-cache',
  'openai',
  'p-retry',
  'pino',
  'typebox',
  'ulid',
  'unbash',
  'undici',
]

/** V8 keeps every source in memory, at two bytes a character if one of them is not ASCII. */
const LEAN = /** @type {const} */ ({ charset: 'ascii', comments: false })

/**
 * To import one of its own modules, Node loads all that it offers: for `node:http`, a whole `fetch`.
 * This way each part is loaded when it is used.
 * @type {import('vite').Plugin}
 */
const lazyBuiltins = {
  name: 'lazy-builtins',
  enforce: 'pre',
  // The bundler's own prelude needs `node:module`.
  resolveId: (id) => (isBuiltin(id) && id !== 'node:module' ? `\0${id}.cjs` : null),
  load(id) {
    const [, name] = /^\0(.+)\.cjs$/.exec(id) ?? []
    return name ? `module.exports = process.getBuiltinModule('${name}')` : null
  },
}

/** @type {Record<'dependencies' | 'peerDependencies', object>} */
const manifest = JSON.parse(readFileSync('package.json', 'utf8'))
const external = Object.keys({ ...manifest.dependencies, ...manifest.peerDependencies }).filter(
  (name) => !BUNDLED.includes(name),
)

await build({
  configFile: false,
  logLevel: 'warn',
  plugins: [lazyBuiltins],
  ssr: { noExternal: true, external },
  build: {
    ssr: 'src/cli/main.ts',
    outDir: 'dist/bin',
    target: 'node26',
    license: { fileName: 'licenses.md' },
    // As deep below the package's root as brand.ts, which finds the root from its own place.
    rolldownOptions: { output: { chunkFileNames: '[name]-[hash].js', ...LEAN } },
  },
})
