import { STATUS_CODES } from 'node:http';
import { errnoOf, messageOf } from '../model/errors.js';

// What the SDK's errors mean: whether to try again, and what to tell a person.

/** Room for a refusal that names a role, a right and a key. */
const MESSAGE_CHARACTERS = 600;
/** They come with a status of 400 or 403, and pass all the same. `BadDigest` is a write that was damaged on its way. */
const PASSING = [
  'RequestTimeout',
  'RequestTimeTooSkewed',
  'BadDigest',
  'ThrottlingException',
  'KMS.ThrottlingException',
];

export function statusOf(error: unknown): number | undefined {
  return (error as { $metadata?: { httpStatusCode?: number } } | undefined)?.$metadata?.httpStatusCode;
}

export function nameOf(error: unknown): string {
  return error instanceof Error ? error.name : '';
}

function isUnconfigured(error: unknown): boolean {
  return nameOf(error) === 'CredentialsProviderError' || messageOf(error) === 'Region is missing';
}

/** A 409 is S3's answer to a conditional write that overlapped another request, and 503 is its throttling. */
export function isTransient(error: unknown): boolean {
  const status = statusOf(error);
  if (status === undefined || status < 300) return !isUnconfigured(error);
  return PASSING.includes(nameOf(error)) || [408, 409, 429].includes(status) || (status >= 500 && status !== 501);
}

export function causeOf(error: unknown): string {
  const status = statusOf(error);
  if (status === undefined) return messageOf(error) || (errnoOf(error) ?? nameOf(error));
  // A proxy or a gateway answers with a page of its own, of which the SDK says only that it is not XML.
  if (!(error as { Code?: string }).Code) return `${status} ${STATUS_CODES[status] ?? nameOf(error)}`;
  const said = ownWords(error);
  return `${status} ${nameOf(error)}${said && `: ${said}`}`;
}

export function remedyOf(error: unknown): string {
  if (nameOf(error) === 'NoSuchBucket') return 'Create the bucket, or correct TEMPEH_STORE.';
  if (isUnconfigured(error)) return 'Give it a region and credentials, in TEMPEH_STORE_* or AWS_* variables.';
  if (/\b(KMS|kms:)/.test(`${nameOf(error)} ${ownWords(error)}`)) {
    return "Check that the bucket's KMS key is enabled, and that the store's credentials have kms:GenerateDataKey and kms:Decrypt on it.";
  }
  if (statusOf(error) === 403 || nameOf(error) === 'ExpiredToken') {
    return 'Check that its credentials, in TEMPEH_STORE_* or else AWS_*, are current and allow s3:GetObject, PutObject, DeleteObject and ListBucket.';
  }
  return 'Check the network, its region and TEMPEH_STORE_ENDPOINT, then try again.';
}

/** The server's `Message`, on one line. The SDK makes up `UnknownError` where there is none. */
function ownWords(error: unknown): string {
  if (!(error as { Code?: string }).Code || messageOf(error) === 'UnknownError') return '';
  return messageOf(error).replace(/\s+/g, ' ').trim().replace(/\.$/, '').slice(0, MESSAGE_CHARACTERS);
}
