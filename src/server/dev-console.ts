import { randomBytes } from 'node:crypto';
import { createServer } from 'node:net';
import { invalid, TempehError } from '../model/errors.js';
import { startServer } from './index.js';

/** Not that of `tempeh serve`, which may run beside it. */
const DEFAULT_PORT = 8421;

export interface DevConsoleOptions {
  /** Of the Temporal that `tempeh dev` has started, and of its UI. */
  address: string;
  uiUrl: string;
  /** 0 takes a free one. So does the default, if it is in use. */
  port?: number | undefined;
  notice(text: string): void;
}

/** So that a mistake is told before Temporal is started. */
export async function checkConsolePort(port: number | undefined): Promise<void> {
  if (port !== undefined && port > 65_535) throw invalid('--console-port takes a port from 0 to 65535.');
  if (port && !(await isFree(port)))
    throw new TempehError('unavailable', `The console cannot listen on port ${port}. Choose another --console-port.`);
}

/** The server of `tempeh dev`, on loopback. `link` signs in as whoever started it, for as long as it runs. */
export async function startDevConsole({ address, uiUrl, port, notice }: DevConsoleOptions) {
  const token = `tempeh_token_${randomBytes(32).toString('base64url')}`;
  const { url, stop } = await startServer({
    listen: `127.0.0.1:${port ?? ((await isFree(DEFAULT_PORT)) ? DEFAULT_PORT : 0)}`,
    temporalUi: uiUrl,
    dev: { address, token },
    log: (level, message, { cause } = {}) => level === 'error' && notice(`${message}: ${cause}`),
  });
  // A browser sends no fragment to a server.
  return { link: `${url}/#link=${token}`, stop };
}

function isFree(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const probe = createServer().once('error', () => resolve(false));
    probe.listen(port, '127.0.0.1', () => probe.close(() => resolve(true)));
  });
}
