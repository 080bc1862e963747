import type { Warning } from '../../model/changes.js';
import { unlessInvalid } from '../../model/errors.js';
import { firstFew } from '../../model/lists.js';
import type { ArchiveEntry, Variable } from '../../model/spec.js';
import { readAssignments } from '../files/hcl-values.js';
import { jsonTree, readJson } from '../files/json.js';
import { decodeEngineFile, faultIn } from '../files/text.js';
import { stringify, type Tree } from '../files/tree.js';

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
    const text = decodeEngineFile(content, path);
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

/**
 * In its own folder the module would get these files' values, and wrapped it gets its defaults.
 * `defaulted` holds the variables that nothing gives a value.
 */
export async function unreadOwnValues(files: ArchiveEntry[], defaulted: Map<string, Variable>): Promise<Warning[]> {
  const warnings: Warning[] = [];
  for (const file of files) {
    // Nothing runs this file, so a fault in it must not stop the plan.
    const values = (await readOwnValues([file]).catch(unlessInvalid)) ?? [];
    const names = values.flatMap(({ name, value }) => {
      const fallback = defaulted.get(name)?.default;
      const differs =
        fallback !== undefined && (value === undefined || stringify(value) !== stringify(jsonTree(fallback)));
      return differs ? name : [];
    });
    if (names.length === 0) continue;
    warnings.push({
      summary: "The module's own variable file is not read",
      detail:
        `It sets ${firstFew(names, 20)}, and this plan uses the default instead. ` +
        'Give the file with --var-file, or use --root.',
      where: file.path,
    });
  }
  return warnings;
}

function literal(read: () => Tree): Tree | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
