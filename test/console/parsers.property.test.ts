import * as fc from 'fast-check'
import { expect, onTestFinished, test, vi } from 'vitest'
import { linkTo, linkWith } from '../../src/console/place.ts'
import { forAll, madeOf } from '../properties.ts'

/** The link to the page that this one opens. */
function reopened(hash: string): string {
  vi.stubGlobal('location', { hash })
  return linkWith({})
}

test('a link opens the place that it was made for, and any other address opens some place', async () => {
  onTestFinished(() => void vi.unstubAllGlobals())
  const text = madeOf(...'a/?#&=%+ é'.split(''), '%2F')
  const word = text.filter(Boolean)
  await forAll(fc.array(word), word, text, (path, tag, noise) => {
    const link = linkTo(path, { tag })
    expect(reopened(link)).toBe(link)
    const somewhere = reopened(`#${noise}`)
    expect(reopened(somewhere)).toBe(somewhere)
  })
})
