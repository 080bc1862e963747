import type { ArchiveEntry } from '../../model/spec.js';
import { readAssignments } from '../files/hcl-values.js';
import { readJson } from '../files/json.js';
import { decodeText, faultIn } from '../files/text.js';
import type { Tree } from '../files/tree.js';

/** A value in a root module's own variable files. It is undefined where only the engine can work it out. */
export interface OwnValue {
  name: string;
  value: Tree | undefined;
}

/** The variable files that the engine loads by itself from a root module, the last of which wins. */
export function ownVariableFiles(entries: ArchiveEntry[]): ArchiveEntry[] {
  const matching = (pattern: RegExp) =>
    entries
      .filter(({ path, content }) => content && pattern.test(path))
      .sort((a, b) => Buffer.compare(Buffer.from(a.path), Buffer.from(b.path)));
  return [...matching(/^terraform\.tfvars(?:\.json)?$/), ...matching(/^[^/]*\.auto\.tfvars(?:\.json)?$/)];
}

export async function readOwnValues(files: ArchiveEntry[]): Promise<OwnValue[]> {
  const values: OwnValue[] = [];
  for (const { path, content = new Uint8Array() } of files) {
    const text = decodeText(content, path);
    if (path.endsWith('.json')) {
      const tree = await readJson(text, faultIn(path));
      if (tree instanceof Map) for (const [name, value] of tree) values.push({ name, value });
    } else {
      for (const [name, { literal: read }] of await readAssignments(text, faultIn(path)))
        values.push({ name, value: literal(read) });
    }
  }
  return values;
}

function literal(read: () => Tree): Tree | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
