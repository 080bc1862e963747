import { toBase64 } from '../../model/text.js';
import type { AdoptRowsCall } from '../../service/adoption/types.js';
import type { AdoptCall, Files, OperationCall, RunCall, Upload } from '../../service/backend.js';

// The Backend's calls as the bodies of requests. Bytes travel in base64, and a route takes no field that it would ignore.

/** A result has the type that it will have once it is decoded. */
export const fromBase64 = (encoded: string | Uint8Array): Uint8Array => Buffer.from(encoded as string, 'base64');

const encodeFiles = (files: Files) =>
  Object.fromEntries(Object.entries(files).map(([key, one]) => [key, toBase64(one)]));

export const encodeUpload = ({ input, files }: Upload) => ({ input, files: encodeFiles(files) });

export function encodeOperation({ name: _, kind, upload, state, rollback, returnState, ...rest }: OperationCall) {
  const body = {
    ...rest,
    ...(kind === 'edit' ? { edit: upload?.input.edit } : { upload: upload && encodeUpload(upload) }),
    state: state === null || state === undefined ? state : toBase64(state),
    returnState: returnState || undefined,
    to: rollback?.to,
  };
  return { command: rollback ? 'rollback' : kind, body };
}

export function encodeAdoption({ upload, state, ...rest }: Omit<AdoptCall, 'name'>) {
  return { ...rest, upload: encodeUpload(upload), state: toBase64(state) };
}

export function encodeRows({ rows, files, ...rest }: AdoptRowsCall) {
  const encoded = rows.map((row) =>
    'source' in row && 'state' in row.source
      ? { ...row, source: { ...row.source, state: toBase64(row.source.state) } }
      : row,
  );
  return { ...rest, rows: encoded, files: encodeFiles(files) };
}

export function encodeRun({ request: { kind, files, undoes, orphans, waves, ...rest }, dryRun: _, ...how }: RunCall) {
  const request = {
    ...rest,
    files: encodeFiles(files),
    ...(orphans.length > 0 && { orphans }),
    ...(waves.length > 0 && { waves }),
  };
  return { ...how, request: kind === 'undo' ? { undoes } : request };
}
