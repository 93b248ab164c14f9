import { type Fields, fieldsOf, listOf, stringOf } from '../../models/json.ts'

const PATH_KEYS = ['path', 'file_path', 'fileName', 'notebook_path', 'source', 'destination']

/** Every path that a provider's tool call names, in any of the places where it may. */
export function pathsOf({ locations, content, rawInput }: Fields): string[] {
  const places = [...listOf(locations), ...listOf(content)].map((it) => fieldsOf(it).path)
  const named = PATH_KEYS.map((key) => fieldsOf(rawInput)[key])
  return [...new Set([...places, ...named].map(stringOf).filter(Boolean))]
}
