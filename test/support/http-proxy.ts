import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request as forward, type IncomingMessage } from 'node:http';
import { type AddressInfo, connect, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { createServer as createTlsServer } from 'node:tls';
import { afterAll } from 'vitest';
import { scratch } from './tools.js';

/** It needs percent-encoding. Nothing that Tempeh prints may hold `PROXY_SECRET`. */
export const PROXY_SECRET = 'hunter2';
const PASSWORD = `${PROXY_SECRET}@:/%`;
const AUTHORIZATION = `Basic ${Buffer.from(`me:${PASSWORD}`).toString('base64')}`;
const MADE_UP = /\.test\.invalid$/;

const closers: (() => void)[] = [];
afterAll(() => {
  for (const close of closers.splice(0)) close();
});

/** Listens on loopback until the test file ends, and returns the port. */
export async function listen(server: Server): Promise<number> {
  server.on('connection', (socket) => closers.push(() => socket.destroy()));
  closers.push(() => server.close());
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return (server.address() as AddressInfo).port;
}

function relay(near: Socket, port: number, onConnect?: () => void): void {
  const far = connect(port, '127.0.0.1', () => {
    onConnect?.();
    near.pipe(far).pipe(near);
  });
  far.on('error', () => near.destroy());
  near.on('error', () => undefined).on('close', () => far.destroy());
}

/** A company's proxy. It demands a password, takes any `*.test.invalid` to that port of loopback, and refuses the rest. */
export async function startHttpProxy() {
  /** Each request, as `METHOD host:port`. */
  const asked: string[] = [];
  const refusalOf = (request: IncomingMessage, { host, hostname }: URL) => {
    asked.push(`${request.method} ${host}`);
    if (request.headers['proxy-authorization'] !== AUTHORIZATION) return 407;
    return MADE_UP.test(hostname) ? undefined : 403;
  };
  const server = createServer((request, response) => {
    const url = new URL(request.url ?? '');
    const refusal = refusalOf(request, url);
    if (refusal) return response.writeHead(refusal).end('<html><body>Refused<br></body></html>');
    const { 'proxy-authorization': _, ...headers } = request.headers;
    const options = { host: '127.0.0.1', port: url.port, path: url.pathname + url.search, method: request.method };
    const far = forward({ ...options, headers }, (reply) =>
      reply.pipe(response.writeHead(reply.statusCode ?? 502, reply.headers)),
    );
    request.pipe(far.on('error', () => response.destroy()));
  });
  server.on('connect', (request, socket: Socket) => {
    const url = new URL(`tunnel://${request.url}`);
    const refusal = refusalOf(request, url);
    if (refusal) socket.on('error', () => undefined).end(`HTTP/1.1 ${refusal} Refused\r\ncontent-length: 0\r\n\r\n`);
    else relay(socket, Number(url.port), () => socket.write('HTTP/1.1 200 OK\r\n\r\n'));
  });
  const host = `127.0.0.1:${await listen(server)}`;
  return {
    asked,
    origin: `http://${host}`,
    url: `http://me:${encodeURIComponent(PASSWORD)}@${host}`,
    wrongUrl: `http://me:${PROXY_SECRET}@${host}`,
  };
}

/** A self-signed certificate for `*.test.invalid`, and a way to put TLS with it before any port of loopback. */
export function madeUpTls() {
  const cwd = scratch();
  const args = 'req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -days 2 -subj /CN=test -addext';
  const extensions = ['subjectAltName=DNS:*.test.invalid', '-addext', 'basicConstraints=CA:FALSE'];
  execFileSync('openssl', [...args.split(' '), ...extensions], { cwd, stdio: 'ignore' });
  const [key, cert] = ['key', 'cert'].map((file) => readFileSync(join(cwd, file)));
  return {
    certificate: join(cwd, 'cert'),
    before: (port: number | string, protocol = 'http/1.1') =>
      listen(createTlsServer({ key, cert, ALPNProtocols: [protocol] }, (socket) => relay(socket, Number(port)))),
  };
}
