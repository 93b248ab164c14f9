import type { Image } from './tool.ts'

export const MAX_IMAGE_BYTES = 5 * 1024 * 1024

/** By the first bytes in hex: a provider refuses the whole request over one wrong label. */
const IMAGE_TYPES = [
  ['image/png', /^89504e470d0a1a0a/],
  ['image/jpeg', /^ffd8ff/],
  ['image/gif', /^474946383[79]61/],
  ['image/webp', /^52494646.{8}57454250/],
] as const

export const SHOWN_IMAGES = 'PNG, JPEG, GIF and WebP images of up to 5 MB'

/** The type of the image that begins with these bytes, if it is one that models accept. */
export function imageTypeOf(head: Buffer): string | undefined {
  const magic = head.toString('hex', 0, 12)
  return IMAGE_TYPES.find(([, signature]) => signature.test(magic))?.[0]
}

export function asImage(bytes: Buffer): Image | undefined {
  const contentType = imageTypeOf(bytes)
  if (!contentType || bytes.length > MAX_IMAGE_BYTES) return undefined
  return { contentType, data: bytes.toString('base64') }
}
