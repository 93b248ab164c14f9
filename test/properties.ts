// What the property tests share. PROPERTY_SEED and PROPERTY_RUNS make them search further.
import * as fc from 'fast-check'

const seed = Number(process.env.PROPERTY_SEED ?? 1)
const numRuns = Number(process.env.PROPERTY_RUNS ?? 150)

export function forAll(...argumentsOfProperty) {
  return fc.assert(fc.property(...argumentsOfProperty), { seed, numRuns })
}

/** Texts of a grammar's own pieces, which reach corners that random characters never would. */
export function madeOf(...units: string[]) {
  return fc.string({ unit: fc.constantFrom(...units), maxLength: 30, size: 'medium' })
}

/** The same bytes, as a network might deliver them. */
export function inPieces(bytes: Buffer, places: number[]): Buffer[] {
  const starts = [0, ...places.map((place) => place % (bytes.length + 1)).sort((a, b) => a - b)]
  return starts.map((start, at) => bytes.subarray(start, starts[at + 1]))
}

export const cuts = fc.array(fc.nat(), { maxLength: 60, size: 'max' })

/** A parser whose cost grows with the square of its input would spend minutes on this. */
export function megabyteOf(unit: string): string {
  return unit.repeat(2 ** 20 / unit.length)
}
