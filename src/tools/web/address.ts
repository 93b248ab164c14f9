import ipaddr from 'ipaddr.js'

const GLOBAL_UNICAST = ipaddr.IPv6.parseCIDR('2000::/3')
/** IPv4-mapped and NAT64 addresses lead to the IPv4 address in their last four bytes. */
const CARRIERS = ['::ffff:0:0/96', '64:ff9b::/96'].map((range) => ipaddr.IPv6.parseCIDR(range))

/** Whether an IP address belongs to the open internet. Every special range counts as private. */
export function isPublic(text: string): boolean {
  const address = ipaddr.parse(text)
  if (address instanceof ipaddr.IPv4) return address.range() === 'unicast'
  if (CARRIERS.some((range) => address.match(range))) {
    return isPublic(address.toByteArray().slice(-4).join('.'))
  }
  return address.match(GLOBAL_UNICAST) && address.range() === 'unicast'
}
