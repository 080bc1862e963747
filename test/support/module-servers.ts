import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { createServer as createTlsServer } from 'node:https';
import type { AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { scratch, tools } from './tools.js';

/** Text by relative path. */
export type Files = Record<string, string>;

export interface GitServer {
  /** Commits the files on the repository's `main`, making it if need be. */
  publish(repository: string, files: Files, tag?: string): Promise<void>;
  /** A module source with no credentials in it. Append `//DIR` or `?ref=TAG`. */
  source(repository: string): string;
  /** Gives git the password through a credential helper. */
  env: Record<string, string>;
  close(): Promise<void>;
}

/** Git over HTTP on loopback. With a password it is private, to the user `git`. */
export async function startGitServer({ password }: { password?: string } = {}): Promise<GitServer> {
  const root = scratch();
  const git = execa({ env: { ...tools.env, GIT_CONFIG_NOSYSTEM: '1' }, extendEnv: false });

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    if (password && request.headers.authorization !== `Basic ${Buffer.from(`git:${password}`).toString('base64')}`) {
      return void response.writeHead(401, { 'www-authenticate': 'Basic realm="git"' }).end();
    }
    const url = new URL(request.url ?? '', 'http://127.0.0.1');
    const { stdout } = await git('git', ['http-backend'], {
      input: Buffer.concat(await request.toArray()),
      encoding: 'buffer',
      stripFinalNewline: false,
      reject: false,
      env: {
        GIT_PROJECT_ROOT: root,
        GIT_HTTP_EXPORT_ALL: '1',
        REQUEST_METHOD: request.method,
        PATH_INFO: url.pathname,
        QUERY_STRING: url.search.slice(1),
        CONTENT_TYPE: request.headers['content-type'],
        HTTP_CONTENT_ENCODING: request.headers['content-encoding'],
      },
    });
    const reply = Buffer.from(stdout);
    const split = reply.indexOf('\r\n\r\n');
    const lines = reply.toString('latin1', 0, split).split('\r\n');
    const { Status = '200', ...headers } = Object.fromEntries(lines.map((line) => line.split(': ')));
    response.writeHead(Number.parseInt(Status, 10), headers).end(reply.subarray(split + 4));
  }

  const { host, close } = await listen(createServer(), answer);
  return {
    async publish(repository, files, tag) {
      const cwd = join(root, `${repository}.git`);
      writeFiles(cwd, files);
      const run = (...args: string[]) =>
        git('git', ['-c', 'user.name=test', '-c', 'user.email=test@example.com', ...args], { cwd });
      await run('init', '-q', '-b', 'main');
      await run('add', '.');
      await run('commit', '-q', '--allow-empty', '-m', 'Publish');
      if (tag) await run('tag', '-f', tag);
    },
    source: (repository) => `git::http://${host}/${repository}.git`,
    env: {
      GIT_CONFIG_COUNT: '1',
      GIT_CONFIG_KEY_0: `credential.http://${host}.helper`,
      GIT_CONFIG_VALUE_0: `!f() { echo username=git; echo password=${password}; }; f`,
    },
    close,
  };
}

export interface Registry {
  /** `name` is `NAMESPACE/NAME/SYSTEM`. */
  publish(name: string, version: string, files: Files): Promise<void>;
  source(name: string): string;
  /** Makes the engine trust the server's certificate. Go honours this on Linux only. */
  trust: Record<string, string>;
  /** `trust`, and the token. */
  env: Record<string, string>;
  close(): Promise<void>;
}

/** A module registry over TLS on loopback. With a token it is private. */
export async function startRegistry({ token }: { token?: string } = {}): Promise<Registry> {
  const dir = scratch();
  const [key, cert] = [join(dir, 'key.pem'), join(dir, 'cert.pem')];
  await execa('openssl', [
    ...'req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=registry -addext subjectAltName=IP:127.0.0.1'.split(' '),
    ...['-keyout', key, '-out', cert],
  ]);
  const modules = new Map<string, Map<string, Uint8Array>>();

  async function answer(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const json = (body: unknown) =>
      void response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
    if (request.url === '/.well-known/terraform.json') return json({ 'modules.v1': '/modules/' });
    const [, area, name = '', version = ''] = /^\/(\w+)\/([^/]+\/[^/]+\/[^/]+)\/([^/]+)/.exec(request.url ?? '') ?? [];
    // The engine sends its token to the registry's API, and not with the download.
    if (area === 'modules' && token && request.headers.authorization !== `Bearer ${token}`) {
      return void response.writeHead(401).end();
    }
    const versions = modules.get(name);
    if (versions && version === 'versions') {
      return json({ modules: [{ versions: [...versions.keys()].map((each) => ({ version: each })) }] });
    }
    if (!versions?.has(version)) return void response.writeHead(404).end();
    if (area === 'files') return void response.end(versions.get(version));
    response.writeHead(204, { 'x-terraform-get': `https://${host}/files/${name}/${version}/module.tar.gz` }).end();
  }

  const { host, close } = await listen(createTlsServer({ key: readFileSync(key), cert: readFileSync(cert) }), answer);
  const trust = { SSL_CERT_FILE: cert };
  return {
    async publish(name, version, files) {
      const cwd = scratch();
      writeFiles(cwd, files);
      const options = { cwd, encoding: 'buffer', stripFinalNewline: false } as const;
      const { stdout } = await execa('tar', ['-czf', '-', ...Object.keys(files)], options);
      modules.set(name, (modules.get(name) ?? new Map()).set(version, stdout));
    },
    source: (name) => `${host}/${name}`,
    trust,
    env: token ? { ...trust, [`TF_TOKEN_${host.replaceAll('.', '_')}`]: token } : trust,
    close,
  };
}

async function listen(
  server: Server,
  answer: (request: IncomingMessage, response: ServerResponse) => Promise<void>,
): Promise<{ host: string; close(): Promise<void> }> {
  server.on('request', (request, response) => answer(request, response).catch(() => response.destroy()));
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    host: `127.0.0.1:${(server.address() as AddressInfo).port}`,
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve());
        server.closeAllConnections();
      }),
  };
}

function writeFiles(dir: string, files: Files): void {
  mkdirSync(dir, { recursive: true });
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), text);
  }
}
