import { readdir, readFile } from 'node:fs/promises';
import { extname } from 'node:path';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { FastifyInstance, FastifyReply } from 'fastify';

const FOLDER = new URL('../console/', import.meta.url);
const PAGE = 'index.html';

/** No inline script or style, no text that becomes markup, and nothing from or to another origin. */
const POLICY = [
  "default-src 'none'",
  "script-src 'self'",
  "style-src 'self'",
  "font-src 'self'",
  "img-src 'self'",
  "connect-src 'self'",
  "base-uri 'none'",
  "form-action 'none'",
  "frame-ancestors 'none'",
  "require-trusted-types-for 'script'",
].join('; ');

const TYPES: Record<string, string> = {
  '.html': 'text/html; charset=utf-8',
  '.js': 'text/javascript; charset=utf-8',
  '.css': 'text/css; charset=utf-8',
  '.txt': 'text/plain; charset=utf-8',
  '.svg': 'image/svg+xml',
  '.woff2': 'font/woff2',
};

/**
 * Serves the built console, which holds no data and so needs no token. The files are read once, so no request names a
 * path on disk, and an upgrade under a running server mixes no versions.
 */
export async function serveConsole(app: FastifyInstance): Promise<void> {
  const options = { schema: { hide: true }, exposeHeadRoute: true };
  for (const name of await readdir(FOLDER)) {
    const type = TYPES[extname(name)];
    if (!type) continue;
    const plain = await readFile(new URL(name, FOLDER));
    const packed = await promisify(gzip)(plain);
    const send = (reply: FastifyReply) => {
      reply.type(type).headers({ vary: 'accept-encoding', 'cross-origin-resource-policy': 'same-origin' });
      const takesGzip = /\bgzip\b(?!;q=0(\.0+)?(,|$))/.test(String(reply.request.headers['accept-encoding']));
      return takesGzip ? reply.header('content-encoding', 'gzip').send(packed) : reply.send(plain);
    };
    if (name !== PAGE) {
      // Its name has a hash of its content.
      app.get(`/assets/${name}`, options, (_request, reply) =>
        send(reply.header('cache-control', 'public, max-age=31536000, immutable')),
      );
      continue;
    }
    // The page itself tells its addresses apart.
    app.get('/*', options, ({ url, headers }, reply) => {
      const isPage = !/^\/(api|assets)\//.test(url) && (url === '/' || headers.accept?.includes('text/html'));
      if (!isPage) return reply.callNotFound();
      return send(reply.headers({ 'content-security-policy': POLICY, 'cross-origin-opener-policy': 'same-origin' }));
    });
  }
}
