import { randomBytes } from 'node:crypto';

/** Ids sort by time, and so do the logs that they name. */
export function newId(): string {
  return `${new Date().toISOString().replace(/\D/g, '').slice(0, 14)}-${randomBytes(5).toString('hex')}`;
}
