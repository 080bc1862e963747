import type { GcReport, Rotation } from '../../index.js';
import { table } from '../terminal.js';

export function renderGc({ dryRun, retention, removed, trashed, restored }: GcReport): string {
  const [remove, trash, restore] = dryRun
    ? ['Would remove', 'Would trash', 'Would restore']
    : ['Removed', 'Trashed', 'Restored'];
  const lines = [
    [remove, 'logs and results of operations', removed.operations],
    [remove, 'journals', removed.journals],
    [remove, 'records of fleet runs', removed.fleetRuns],
    [remove, 'cache entries', removed.cacheEntries],
    [remove, 'blobs from the trash', removed.blobs],
    [trash, 'unused blobs', trashed],
    [restore, 'blobs from the trash', restored],
  ] as const;
  const rows = lines
    .filter(([, , { count }]) => count > 0)
    .map(([verb, what, { count, bytes }]) => [verb, what, String(count), `${Math.ceil(bytes / 1024)} KiB`]);
  const later = trashed.count > 0 ? ' To empty the trash, run `tempeh gc` again a day or more later.' : '';
  return `${table(rows) || 'Nothing to remove.'}\nEvery state version is kept, and so is everything from the last ${retention}.${later}`;
}

export function renderRotation({ keyId, keyPosition, keyFile, resealed, retired, waitingFor }: Rotation): string {
  const { workers, instances } = waitingFor;
  const lines = [
    `The store's key is ${keyId}, ${keyPosition === 1 ? 'the first' : `number ${keyPosition}`} in ${keyFile ?? 'TEMPEH_KEY'}. Keep a copy. Blobs encrypted anew: ${resealed}.`,
    retired ? 'No older key opens the store. Older backups still need theirs.' : 'The old key still opens the store.',
    workers.length > 0 && `These workers need the new key: ${workers.join(', ')}.`,
    instances.length > 0 && `These instances have an operation that must end first: ${instances.join(', ')}.`,
    !retired && 'Then run `tempeh key rotate` again, to retire the old key.',
    retired &&
      (keyFile
        ? 'Running this again starts a new rotation.'
        : 'To rotate again, put another new key first in TEMPEH_KEY.'),
  ];
  return lines.filter(Boolean).join('\n');
}
