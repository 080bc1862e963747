import { extname } from 'node:path';
import { invalid } from '../../model/errors.js';
import { LIMITS } from '../../model/limits.js';
import { type Assignment, readAssignments } from './hcl-values.js';
import { readJson } from './json.js';
import { faultIn, readText } from './text.js';
import type { Tree } from './tree.js';
import { readYaml } from './yaml.js';

type Format = 'json' | 'yaml' | 'hcl';

const FORMATS: Record<string, Format> = { '.json': 'json', '.yaml': 'yaml', '.yml': 'yaml', '.tfvars': 'hcl' };
const LINE_COMMENT = /^[ \t]*(?:#|\/\/).*/gm;

/** The top-level names and values of a JSON, YAML or `.tfvars` file. `what` names the file in errors. */
export function readDocument(path: string, what: string): Promise<Map<string, Tree>> {
  return readEntries(path, what, (assignment) => assignment.literal());
}

/** The same, where `take` says how to read an assignment in HCL. */
export async function readEntries<T>(
  path: string,
  what: string,
  take: (assignment: Assignment) => T,
): Promise<Map<string, Tree | T>> {
  const text = await readText(path, { limit: LIMITS.inputBytes, what });
  const content = text.replace(LINE_COMMENT, '').trim();
  if (content === '') return new Map();
  const fault = faultIn(path);
  const format = FORMATS[extname(path).toLowerCase()] ?? formatOf(content);
  if (format === 'hcl')
    return new Map([...(await readAssignments(text, fault))].map(([name, assignment]) => [name, take(assignment)]));
  const tree = (await (format === 'json' ? readJson : readYaml)(text, fault)) ?? new Map<string, Tree>();
  if (!(tree instanceof Map)) {
    const example = format === 'json' ? '{"NAME": VALUE}' : 'NAME: VALUE';
    throw invalid(`The ${what} ${path} does not map names to values. Write it as ${example}.`);
  }
  tree.delete('//');
  return tree;
}

/** For a pipe, or a name such as `prod.vars`. */
function formatOf(content: string): Format {
  if (content.startsWith('{')) return 'json';
  return /^(?:---|[^\s=:]+[ \t]*:)/.test(content) ? 'yaml' : 'hcl';
}
