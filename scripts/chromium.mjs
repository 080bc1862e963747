// The browser in which the tests and the benchmark open the console.
import { existsSync } from 'node:fs';
import { delimiter, join } from 'node:path';

export const NO_CHROMIUM =
  "The console's tests need Chromium. Install it, as with `sudo apt-get install chromium`, or put its path in CHROMIUM.";

export function findChromium() {
  const { CHROMIUM, PATH = '' } = process.env;
  const onPath = ['chromium', 'chromium-browser', 'google-chrome'].flatMap((name) =>
    PATH.split(delimiter).map((folder) => join(folder, name)),
  );
  return (CHROMIUM ? [CHROMIUM] : onPath).find((path) => existsSync(path));
}

/** It can reach nothing but loopback. */
export async function launchChromium() {
  const executablePath = findChromium();
  if (!executablePath) throw new Error(NO_CHROMIUM);
  const { chromium } = await import('playwright-core');
  return chromium.launch({
    executablePath,
    args: [
      ...['--disable-gpu', '--disable-quic', '--disable-background-networking', '--disable-component-update'],
      ...['--no-proxy-server', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost'],
    ],
  });
}
