import type { JobRule } from './access-rules.js';
import { invalid } from './errors.js';

/** The claims that begin with who owns a job, at the platforms on which anyone can have one. */
const OWNING_CLAIMS = new Map([
  [
    'https://token.actions.githubusercontent.com',
    ['repository_id', 'repository', 'repository_owner_id', 'repository_owner', 'enterprise_id', 'workflow_ref'],
  ],
  ['https://gitlab.com', ['project_id', 'project_path', 'namespace_id', 'namespace_path']],
]);

/** A platform's issuer signs for all of its customers, and any of them may ask for any audience. */
export function requireNarrowing({ issuer, claims }: Pick<JobRule, 'issuer' | 'claims'>): void {
  const owning = OWNING_CLAIMS.get(new URL(issuer).origin);
  const narrows = ([name, patterns]: [string, string[]]) =>
    owning
      ? patterns.every((pattern) => namesOwner(name, pattern, owning))
      : name !== 'iss' && name !== 'aud' && patterns.every((pattern) => /[^*/:]/.test(pattern));
  if ([...claims].some(narrows)) return;
  const example = owning ? `, such as ${owning[0]}` : '';
  throw invalid(
    `these claims would let in anyone's jobs at the issuer. Match one that names your repository${example}.`,
  );
}

/** The owner must be given in full. Any repository chooses what its `sub` holds, so that must begin with an owner's key. */
function namesOwner(claim: string, pattern: string, owning: string[]): boolean {
  const [key = '', value = ''] = claim === 'sub' ? pattern.split(':') : [claim, pattern];
  return (owning.includes(key) || (claim === 'sub' && key === 'repo')) && /^[^*/]+($|\/)/.test(value);
}
