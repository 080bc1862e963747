import { posix } from 'node:path';
import { editionOf } from '../../model/edition.js';
import type { PinnedSpec } from '../../model/pinned-spec.js';
import type { ArchiveEntry } from '../../model/spec.js';
import { madeByModule } from '../module/written.js';
import { pinnedFiles } from '../pins.js';
import { renderRoot } from './render.js';
import { rehome } from './working-directory.js';

export const STATE_FILE = 'terraform.tfstate';
export const ENV_FILE = 'tempeh.env';

export interface StandaloneParts {
  pinned: PinnedSpec;
  module: ArchiveEntry[];
  pins: Uint8Array;
  /** What the module wrote, by path from its workdir. */
  written: ArchiveEntry[];
  state: Uint8Array;
  /** Where `$env` settings are read. */
  env: Record<string, string>;
}

/** A workdir that the plain engine can run. `cwd` is `.` unless the root needs files above itself. */
export async function standaloneFolder(
  parts: StandaloneParts,
): Promise<{ entries: ArchiveEntry[]; cwd: string; written: string[] }> {
  const { spec, snapshot, call } = parts.pinned;
  // With no ephemeral variables of Tempeh's, the folder suits any version of the engine.
  const engine = { name: spec.engine, supportsEphemeral: false };
  const edition = editionOf(parts.pinned);
  const whole = { ...snapshot, entries: parts.module };
  const root = await renderRoot({ spec, snapshot: whole, call, engine, edition, env: parts.env, backend: false });
  const written = rehome(parts.written, root);
  const secret = (path: string, content: Uint8Array | string) => ({ path, mode: 0o600, content: Buffer.from(content) });
  const exports = Object.entries(engineSettings(spec.env)).map(([name, value]) =>
    /^\w+$/.test(name)
      ? `export ${name}='${value.replaceAll("'", "'\\''")}'\n`
      : `echo 'A shell cannot export ${name}. Run the engine under: env ${name}=VALUE' >&2\n`,
  );
  const own = [
    ...root.variables.map(({ name, content }) => secret(name, content)),
    ...(exports.length > 0 ? [secret(ENV_FILE, exports.join(''))] : []),
    secret(STATE_FILE, parts.state),
  ];
  const layers = [
    ...under(root.moduleDir, parts.module),
    ...root.files,
    ...under(root.cwd, pinnedFiles(parts.pins)),
    ...written,
    ...under(root.cwd, own),
  ];
  const entries = [...new Map(layers.map((entry) => [entry.path, entry])).values()];

  let top = root.cwd;
  const isOutside = ({ path }: ArchiveEntry) => top !== '.' && !`${path}/`.startsWith(`${top}/`);
  while (entries.some(isOutside)) top = posix.dirname(top);
  const from = (path: string) => posix.relative(`/${top}`, `/${path}`);
  return {
    entries: entries.map((entry) => ({ ...entry, path: from(entry.path) })).filter(({ path }) => path !== ''),
    cwd: from(root.cwd) || '.',
    written: madeByModule(written).map(({ path }) => from(path)),
  };
}

/** The part of a spec's environment that no variable file can carry. */
export function engineSettings(env: Record<string, string>): Record<string, string> {
  return Object.fromEntries(Object.entries(env).filter(([name]) => !name.startsWith('TF_VAR_')));
}

function under(folder: string, entries: ArchiveEntry[]): ArchiveEntry[] {
  return entries.map((entry) => ({ ...entry, path: posix.join(folder, entry.path) }));
}
