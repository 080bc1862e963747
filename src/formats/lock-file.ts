export const LOCK_FILE = '.terraform.lock.hcl';

export interface LockedProvider {
  /** Such as `registry.opentofu.org/hashicorp/random`. */
  address: string;
  version: string;
  constraints?: string;
  /** `h1:` covers one platform's unpacked package, and `zh:` one platform's zip file. */
  hashes: string[];
}

/** Engines write this file in one fixed shape, so it needs no HCL parser. */
export function parseLockFile(text: string): LockedProvider[] {
  const code = text.replace(/("[^"\n]*")|#.*|\/\/.*|\/\*[\s\S]*?\*\//g, '$1');
  return [...code.matchAll(/provider\s+"([^"]+)"\s*\{([^}]*)\}/g)].flatMap(([, address = '', body = '']) => {
    const version = /\bversion\s*=\s*"([^"]+)"/.exec(body)?.[1];
    const constraints = /\bconstraints\s*=\s*"([^"]+)"/.exec(body)?.[1];
    const hashes = [...body.matchAll(/"(\w+:[^"]+)"/g)].map(([, hash = '']) => hash);
    return version === undefined ? [] : [{ address, version, constraints, hashes }];
  });
}

export function renderLockFile(providers: LockedProvider[]): string {
  const sorted = providers.toSorted((a, b) => (a.address < b.address ? -1 : 1));
  const blocks = sorted.map(({ address, version, constraints, hashes }) => {
    const lines = constraints
      ? [`version     = "${version}"`, `constraints = "${constraints}"`]
      : [`version = "${version}"`];
    if (hashes.length > 0) lines.push('hashes = [', ...[...new Set(hashes)].sort().map((hash) => `  "${hash}",`), ']');
    return `provider "${address}" {\n${lines.map((line) => `  ${line}\n`).join('')}}\n`;
  });
  return blocks.join('\n');
}
