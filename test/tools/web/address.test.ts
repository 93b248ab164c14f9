// Pure functions only: nothing here makes a connection.
import * as fc from 'fast-check'
import { expect, test } from 'vitest'
import { isPublic } from '../../../src/tools/web/address.ts'
import { proxyFor } from '../../../src/tools/web/proxy.ts'

const words = (text: string) => text.trim().split(/\s+/)

test('every special range is private', () => {
  const special = words(`
    0.0.0.0 0.1.2.3 10.0.0.1 100.64.0.1 127.9.9.9 169.254.1.1 172.16.0.1 172.31.255.255 192.0.0.8
    192.0.2.1 192.168.1.1 198.18.0.1 198.51.100.1 203.0.113.1 224.0.0.1 240.0.0.1 255.255.255.255
    :: ::1 ::7f00:1 fe80::1 fe80::1%eth0 fec0::1 fc00::1 fd12::1 ff02::1 100::1 2001::1 2001:db8::1
    2002:7f00:1:: ::ffff:10.0.0.1 ::ffff:0:a00:1 64:ff9b::7f00:1 64:ff9b:1::808:808`)
  expect(special.filter(isPublic)).toEqual([])
})

test('their neighbours are public', () => {
  const open = words('9.255.255.255 11.0.0.0 100.128.0.0 172.15.0.1 172.32.0.0 2606:4700::1')
  expect(open.filter(isPublic)).toEqual(open)
})

test('a mapped or NAT64 address is as public as the one that it carries', async () => {
  const carriers = fc.constantFrom('::ffff:', '64:ff9b::')
  await fc.assert(
    fc.property(fc.ipV4(), carriers, (ip, prefix) => isPublic(prefix + ip) === isPublic(ip)),
    { seed: 1, numRuns: 1000 },
  )
})

test.for([
  ['https://a.test', { HTTPS_PROXY: 'http://s:1', HTTP_PROXY: 'http://p:1' }, 'http://s:1'],
  ['http://a.test', { HTTPS_PROXY: 'http://s:1' }, undefined],
  ['https://a.test', { http_proxy: 'p:1', no_proxy: 'b.test,a.test:80' }, 'http://p:1'],
  ['https://x.a.test', { http_proxy: 'p:1', NO_PROXY: 'b.test, .A.test:443' }, undefined],
  ['https://xa.test', { http_proxy: 'p:1', NO_PROXY: 'a.test' }, 'http://p:1'],
  ['http://[::1]:3', { http_proxy: 'p:1', NO_PROXY: '::1' }, undefined],
  ['http://a.test', { http_proxy: 'p:1', NO_PROXY: '*' }, undefined],
] as const)('the proxy for %s under %j is %s', ([url, env, proxy]) => {
  expect(proxyFor(new URL(url), env)).toBe(proxy)
})
