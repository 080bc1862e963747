import { invalid } from './errors.js';
import type { Addressing } from './spec.js';

interface Step {
  name: string;
  /** In the engine's spelling, brackets included. */
  key?: string;
}

interface Parsed {
  modules: Step[];
  resource?: Step;
}

const QUOTED = String.raw`"(?:[^"\\\n]|\\[nrt"\\]|\\u[0-9a-fA-F]{4}|\\U(?:000[0-9a-fA-F]|0010)[0-9a-fA-F]{4})*"`;
const STEP = new RegExp(
  String.raw`([\p{ID_Start}_][\p{ID_Continue}-]*)(?:\[ *(\d+|${QUOTED}) *\])?(?:\.(?!$)|$)`,
  'guy',
);
const KEY = new RegExp(String.raw`\[(?:\d+|${QUOTED})\]`, 'g');
const ESCAPES: Record<string, string> = { '\n': '\\n', '\r': '\\r', '\t': '\\t', '"': '\\"', '\\': '\\\\' };
const UNESCAPES: Record<string, string> = { n: '\n', r: '\r', t: '\t' };
/** First names that the language keeps for things other than resources. */
const NOT_TYPES = new Set(['var', 'local', 'output', 'path', 'each', 'count', 'self', 'terraform', 'module', 'data']);

/** The address as the user's module would name it. One outside the wrapping call is left as it is. */
export function toUser(address: string, { call }: Addressing): string {
  const prefix = `module.${call}.`;
  return call !== undefined && address.startsWith(prefix) ? address.slice(prefix.length) : address;
}

export function toEngine(address: string, { call }: Addressing): string {
  return call === undefined ? address : `module.${call}.${address}`;
}

/** Refuses what is not the address of a module, resource or instance. `--replace` and `--import` need a resource. */
export function checkAddress(address: string, flag: string): void {
  const parsed = parse(address);
  const given = `${flag} ${JSON.stringify(address.slice(0, 200))}`;
  if (!parsed) {
    const hint = /\[[^"\d]/.test(address) ? ' A key needs double quotes, which your shell may have removed.' : '';
    throw invalid(
      `${given} is not an address. Write one such as local_file.page, local_file.page[0], 'local_file.page["a"]' or module.network.${hint}`,
    );
  }
  if (/replace|import/.test(flag) && (!parsed.resource || parsed.resource.name.startsWith('data.'))) {
    throw invalid(`${given} names a module or a data source. Name one managed resource, such as local_file.page.`);
  }
}

/** Whether `-target=TARGET` selects the address. Only the target's last step stands for all of its instances. */
export function addressCovers(target: string, address: string): boolean {
  const outer = parse(target);
  const inner = parse(address);
  if (!outer || !inner) return false;
  if (outer.resource && outer.modules.length !== inner.modules.length) return false;
  const wanted = outer.resource ? [...outer.modules, outer.resource] : outer.modules;
  const found = outer.resource ? [...inner.modules, inner.resource] : inner.modules;
  return wanted.every(({ name, key }, at) => {
    const anyKey = key === undefined && at === wanted.length - 1;
    return name === found[at]?.name && (anyKey || key === found[at]?.key);
  });
}

/** The address of the resource block: no instance keys, on the resource or on its modules. */
export function withoutKeys(address: string): string {
  return address.replace(KEY, '');
}

/** Rewrites each instance key, which is the only part of an address that comes from values. */
export function mapKeys(address: string, rewrite: (key: string) => string): string {
  return address.replace(KEY, (key) => (key[1] === '"' ? `["${rewrite(key.slice(2, -2))}"]` : key));
}

/** An instance key with its brackets, spelled exactly as the engines spell it. */
export function formatKey(key: string | number): string {
  if (typeof key === 'number') return `[${key}]`;
  const escaped = key.replace(/["\\]|[$%](?=\{)|[^\p{L}\p{M}\p{N}\p{P}\p{S} ]/gu, (char) => {
    if (char === '$' || char === '%') return char + char;
    const hex = (char.codePointAt(0) ?? 0).toString(16);
    return ESCAPES[char] ?? (hex.length > 4 ? `\\U${hex.padStart(8, '0')}` : `\\u${hex.padStart(4, '0')}`);
  });
  return `["${escaped}"]`;
}

/** Orders `a[2]` before `a[10]`, and the same way in every locale. */
export function compareAddresses(a: string, b: string): number {
  const [left, right] = [sortKey(a), sortKey(b)];
  if (left !== right) return left < right ? -1 : 1;
  return a === b ? 0 : a < b ? -1 : 1;
}

function sortKey(address: string): string {
  return address.replace(/\d+/g, (digits) => digits.padStart(12, '0'));
}

function parse(address: string): Parsed | undefined {
  const matches = [...address.matchAll(STEP)];
  if (address === '' || matches.reduce((length, match) => length + match[0].length, 0) !== address.length) return;
  const steps = matches.map(([, name = '', key]): Step => ({ name, key: key && formatKey(readKey(key)) }));
  const modules: Step[] = [];
  while (steps[0]?.name === 'module' && steps[0].key === undefined && steps[1]) {
    modules.push(steps[1]);
    steps.splice(0, 2);
  }
  if (steps.length === 0) return { modules };
  const isData = steps[0]?.name === 'data' && steps[0].key === undefined;
  const [type, last, extra] = isData ? steps.slice(1) : steps;
  if (!type || !last || extra || type.key !== undefined || NOT_TYPES.has(type.name)) return;
  return { modules, resource: { name: `${isData ? 'data.' : ''}${type.name}.${last.name}`, key: last.key } };
}

function readKey(text: string): string | number {
  if (!text.startsWith('"')) return Number(text);
  return text.slice(1, -1).replace(/\\u.{4}|\\U.{8}|\\.|\$\$\{|%%\{/g, (sequence) => {
    const rest = sequence.slice(1);
    if (!sequence.startsWith('\\')) return rest;
    return rest.length > 1 ? String.fromCodePoint(Number.parseInt(rest.slice(1), 16)) : (UNESCAPES[rest] ?? rest);
  });
}
