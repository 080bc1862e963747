import type { Fate } from './messages.js';

/** A request to an instance's workflow. */
export interface Asked {
  name: string;
  id: string;
  /** A `set` or a `cancel`, which takes effect as soon as it is claimed. */
  immediate?: boolean;
}

export interface Withdrawn extends Asked {
  /** `begun` may also have ended since. `unknown`: neither the store nor a worker could say, so it may yet run. */
  fate: Fate | 'unknown';
}

export function describeFate({ name, fate }: Withdrawn): string {
  if (fate === 'withdrawn') return 'The request is withdrawn, and changes nothing.';
  if (fate === 'begun') return `The request had begun to take effect, and carries on. See \`tempeh status ${name}\`.`;
  return (
    `Neither the store nor a worker confirmed that the request to ${name} is withdrawn, so it may still run. ` +
    `Once they are back, see \`tempeh status ${name}\`, and stop it with \`tempeh cancel ${name}\`.`
  );
}
