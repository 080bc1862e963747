import { BlockList, isIP } from 'node:net';
import type { FastifyRequest } from 'fastify';

const NEARBY = new BlockList();
for (const range of ['127.0.0.0/8', '10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', '::1/128', 'fc00::/7']) {
  const [base = '', bits] = range.split('/');
  NEARBY.addSubnet(base, Number(bits), base.includes(':') ? 'ipv6' : 'ipv4');
}

/** Only for counting failures. A peer on a private network may be a proxy, which adds its own peer to the header. */
export function addressOf({ ip = '', headers }: FastifyRequest): string {
  const forwarded =
    String(headers['x-forwarded-for'] ?? '')
      .split(',')
      .at(-1)
      ?.trim()
      .slice(0, 45) ?? '';
  return isIP(forwarded) && NEARBY.check(ip, ip.includes(':') ? 'ipv6' : 'ipv4') ? forwarded : ip;
}
