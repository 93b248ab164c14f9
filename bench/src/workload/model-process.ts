// The workload's model, in a process of its own. It looks only at the end of a request, so that it
// costs every contender the same, however long the request is. It tells its parent where it listens,
// and on request how many calls it has had.
import { startModel } from '../model.ts'
import { ANSWER, TOOL } from './workload.ts'

let calls = 0

const { url } = await startModel((request) => {
  calls += 1
  const at = request.lastIndexOf('[record ')
  const from = at < 0 ? request.lastIndexOf('Look up ') : at
  const [first = 0, second = 0] =
    request
      .toString('latin1', from, from + 30)
      .match(/\d+/g)
      ?.map(Number) ?? []
  const [done, of] = at < 0 ? [0, first] : [first, second]
  return done < of
    ? { calls: [{ name: TOOL.name, args: { step: done + 1, of } }] }
    : { text: ANSWER }
})
process.on('message', () => process.send?.(calls))
process.on('disconnect', () => process.exit())
process.send?.(url)
