import { type Grant, ROLES, type Role } from './access.js';
import { invalid } from './errors.js';
import { LIMITS } from './limits.js';
import { checkLabel, checkName, quoted } from './names.js';

/** A grant as a token's options or the access file give it. */
export function checkGrant(given: {
  role: unknown;
  labels?: object | undefined;
  pools?: unknown[] | undefined;
}): Grant {
  const { role, labels = {}, pools } = given;
  if (!ROLES.includes(role as Role)) {
    throw invalid(
      `${role === undefined ? 'A role is needed' : `${quoted(role)} is no role`}. Use one of ${ROLES.join(', ')}.`,
    );
  }
  // A Map has no entries of its own, and would read as no scope at all.
  if (Symbol.iterator in labels) throw invalid('labels must be a plain object, as in { team: "payments" }.');
  const scope = Object.entries(labels);
  if (scope.length > LIMITS.labels) throw invalid(`A grant selects by at most ${LIMITS.labels} labels.`);
  // Elsewhere a null removes its label. Here that would widen the grant.
  for (const [key, value] of scope) checkLabel(key, value ?? '');
  if (pools?.length === 0) throw invalid('The list of pools is empty. Name a pool, or leave the list out.');
  const names = pools && [...new Set(pools.map((pool) => checkName(pool, 'pool name')))];
  return { role: role as Role, labels: Object.fromEntries(scope), ...(names && { pools: names }) };
}
