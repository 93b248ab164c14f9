const MODULUS = 2_147_483_647

export const SEED = Number(process.env.SOAK_SEED ?? 1 + (Date.now() % (MODULUS - 1)))

let state = SEED

/** A whole number from 0 up to, but not including, `bound`. */
export function below(bound: number): number {
  state = (state * 48_271) % MODULUS
  return state % bound
}
