import { mkdirSync } from 'node:fs';
import { isAbsolute } from 'node:path';
import { isWithin } from '../../formats/module/disk.js';
import { invalid } from '../../model/errors.js';
import { realPathOf } from './reach.js';
import { type Confinement, type Grants, PROXY_INSIDE, TEMP_INSIDE } from './sandbox.js';

/** On these descriptors bwrap reads `variables`, and tells the id of the sandbox's first process. */
export const VARIABLES_FD = 3;
export const INFO_FD = 4;

// There is no --new-session, since the tether has made one and kills by its group. There is no --die-with-parent,
// since a tunnel that a provider leaves must last until the run ends.
const ISOLATION = [
  ...['--unshare-user', '--unshare-pid', '--unshare-ipc', '--unshare-uts', '--unshare-cgroup-try'],
  // A worker that runs as root would keep its capabilities, and could write to /proc/sys without any.
  ...['--cap-drop', 'ALL', '--proc', '/proc', '--remount-ro', '/proc', '--dev', '/dev'],
];

interface Mount {
  flag: '--ro-bind' | '--bind' | '--symlink' | '--tmpfs' | '--dir';
  from?: string;
  at: string;
}

/**
 * How to start a program under bwrap, which must itself be given an empty environment: a spec's `LD_PRELOAD` would
 * run outside the sandbox. The program's variables go over a pipe, since anyone can read a command line.
 */
export function underBubblewrap(
  sandbox: Confinement & Grants,
  program: { file: string; args: string[]; cwd: string; env: Record<string, string> },
): { args: string[]; variables: Uint8Array } {
  const { file, cwd } = program;
  mkdirSync(sandbox.temp, { recursive: true, mode: 0o700 });
  const variables = Object.entries({ ...program.env, TMPDIR: TEMP_INSIDE }).map(([name, value]) => {
    // It would end the value, and what follows would be an option of bwrap's.
    if (`${name}${value}`.includes('\0')) throw invalid(`The variable ${JSON.stringify(name)} holds a NUL. Remove it.`);
    return `--setenv\0${name}\0${value}\0`;
  });
  const mounts = mountsOf(sandbox, isAbsolute(file) ? [file] : []);
  return {
    args: [
      ...ISOLATION,
      ...mounts.flatMap(({ flag, from, at }) => (from ? [flag, from, at] : [flag, at])),
      ...['--chdir', cwd, '--args', `${VARIABLES_FD}`, '--info-fd', `${INFO_FD}`, '--', file, ...program.args],
    ],
    variables: Buffer.from(variables.join('')),
  };
}

/** Everything has the path that it has on the host, because modules put paths in their state. Outermost first. */
function mountsOf(sandbox: Confinement & Grants, programs: string[]): Mount[] {
  const { workdir, temp, sockets, reads = [], writes = [] } = sandbox;
  const hidden = sandbox.hidden.flatMap((folder) => realPathOf(folder) ?? []);
  const wanted: Mount[] = [
    ...[...sandbox.paths, ...programs, ...reads].flatMap((path) => showing('--ro-bind', path)),
    ...[workdir, ...writes].flatMap((path) => showing('--bind', path)),
    ...(sandbox.env.HOME ? [{ flag: '--dir', at: sandbox.env.HOME } as const] : []),
  ];
  const mounts: Mount[] = [];
  for (const mount of wanted.sort(outermostFirst)) {
    const around = mounts.findLast(({ flag, at }) => flag !== '--dir' && isWithin(at, mount.at));
    if (around && around.flag !== '--tmpfs' && mount.flag !== '--bind') continue;
    const covered = mount.flag === '--ro-bind' ? hidden.filter((at) => at !== mount.at && isWithin(mount.at, at)) : [];
    mounts.push(mount, ...covered.map((at): Mount => ({ flag: '--tmpfs', at })));
    mounts.sort(outermostFirst);
  }
  // bwrap follows links as it makes a mount point, so none may lie in a folder that a module has written to.
  const sharesTmp = !mounts.some(({ at }) => isWithin('/tmp', at));
  return [
    sharesTmp ? { flag: '--bind', from: temp, at: '/tmp' } : { flag: '--dir', at: '/tmp' },
    { flag: '--bind', from: temp, at: TEMP_INSIDE },
    ...(sockets ? [{ flag: '--ro-bind', from: sockets, at: PROXY_INSIDE } as const] : []),
    ...mounts,
  ];
}

function showing(flag: Mount['flag'], path: string): Mount[] {
  const real = realPathOf(path);
  if (!real) return [];
  return [
    { flag, from: real, at: real },
    ...(real === path ? [] : [{ flag: '--symlink', from: real, at: path } as const]),
  ];
}

const outermostFirst = (a: Mount, b: Mount) => a.at.length - b.at.length;
