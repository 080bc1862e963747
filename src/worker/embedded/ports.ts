import { type AddressInfo, createServer } from 'node:net';

export const LOOPBACK = '127.0.0.1';

/** Binds a loopback port and lets it go again: the port if that worked. Port 0 picks any free one. */
export function tryPort(port: number): Promise<number | undefined> {
  return new Promise((done) => {
    const server = createServer((socket) => socket.destroy());
    server.on('error', () => done(undefined));
    server.listen(port, LOOPBACK, () => {
      const bound = (server.address() as AddressInfo).port;
      server.close(() => done(bound));
    });
  });
}
