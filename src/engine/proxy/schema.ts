import { readFile, rm, stat } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { textOf } from '../../model/text.js';
import { digestOf, ifMissing, namesIn, writeAtomically } from '../cache-files.js';
import { ask, STATUS } from './grpc.js';
import type { Protocol, ProviderProcess } from './provider-process.js';
import { fieldOf, fieldsOf } from './wire.js';

/** The maps by type name in a schema reply: resources, data sources, ephemeral and list resources, and actions. */
const SCHEMA_MAPS = new Set([2, 3, 8, 9, 11]);
const IDENTITY_MAPS = new Set([1]);
const SCHEMA_DIAGNOSTICS = 4;
const IDENTITY_DIAGNOSTICS = 2;
const CAPABILITIES = 6;
const SCHEMA_OPTIONAL = 2;
const VARIANTS_KEPT = 4;

export const SCHEMA_METHOD = { 5: '/tfplugin5.Provider/GetSchema', 6: '/tfplugin6.Provider/GetProviderSchema' };

export interface ProviderSchema {
  protocol: Protocol;
  schema: Buffer;
  /** Absent when the provider predates resource identities. */
  identities?: Buffer;
}

/**
 * Some providers change their schema by a switch in the environment, so each set of switches has its own file.
 * Other variables stay out of the name, or every new credential would be a miss.
 */
export function schemaFile(providerDir: string, env: Record<string, string>): string {
  return join(providerDir, 'schemas', digestOf(Object.entries(env).filter(isSwitch).sort()));
}

export function isSwitch([name, value]: [string, string]): boolean {
  return (
    name !== 'SHLVL' &&
    (/^(true|false|yes|no|on|off|0|1)$/i.test(value) ||
      /EXPERIMENT|FEATURE|BETA|ALPHA|PREVIEW|ENABLE|^TF_X_/.test(name))
  );
}

/** Throws unless the provider answers cleanly, since a complaint may not hold for the next run. */
export async function fetchSchema({ session, protocol }: ProviderProcess): Promise<ProviderSchema> {
  const { message: schema } = await ask(session, SCHEMA_METHOD[protocol]);
  const { status, message: identities } = await ask(
    session,
    `/tfplugin${protocol}.Provider/GetResourceIdentitySchemas`,
  );
  const identitiesClean = identities ? !fieldOf(identities, IDENTITY_DIAGNOSTICS) : status === STATUS.unimplemented;
  if (!schema || fieldOf(schema, SCHEMA_DIAGNOSTICS) || !identitiesClean) {
    throw new Error('It did not give its schema cleanly.');
  }
  return { protocol, schema, identities };
}

// A file holds the protocol (1 byte), the two replies' lengths (4 bytes each, -1 for none), and the replies.
const HEADER_BYTES = 9;

export async function readSchema(file: string): Promise<ProviderSchema | undefined> {
  const bytes = await readFile(file).catch(ifMissing);
  if (!bytes || bytes.length < HEADER_BYTES) return undefined;
  const protocol = bytes[0];
  const split = HEADER_BYTES + bytes.readInt32BE(1);
  const rest = bytes.readInt32BE(5);
  if ((protocol !== 5 && protocol !== 6) || split + Math.max(rest, 0) !== bytes.length) return undefined;
  return {
    protocol,
    schema: bytes.subarray(HEADER_BYTES, split),
    identities: rest < 0 ? undefined : bytes.subarray(split),
  };
}

export async function writeSchema(file: string, { protocol, schema, identities }: ProviderSchema): Promise<void> {
  const header = Buffer.alloc(HEADER_BYTES, protocol);
  header.writeInt32BE(schema.length, 1);
  header.writeInt32BE(identities?.length ?? -1, 5);
  await writeAtomically(file, Buffer.concat(identities ? [header, schema, identities] : [header, schema]));

  const paths = (await namesIn(dirname(file))).map((name) => join(dirname(file), name));
  const dated = await Promise.all(
    paths.map(async (path) => ({ path, at: (await stat(path).catch(ifMissing))?.mtimeMs ?? 0 })),
  );
  for (const { path } of dated.sort((a, b) => b.at - a.at).slice(VARIANTS_KEPT)) await rm(path, { force: true });
}

export function trimSchema(whole: ProviderSchema, inUse: (type: string) => boolean): ProviderSchema {
  const trim = (message: Buffer, maps: Set<number>) => {
    const kept = [...fieldsOf(message)].filter(
      ({ number, value }) => !maps.has(number) || inUse(textOf(fieldOf(value, 1))),
    );
    return Buffer.concat(kept.map(({ raw }) => raw));
  };
  return {
    protocol: whole.protocol,
    schema: trim(whole.schema, SCHEMA_MAPS),
    identities: whole.identities && trim(whole.identities, IDENTITY_MAPS),
  };
}

/** Whether a trimmed schema has any type left, so that the engine will call its provider. */
export function hasTypes({ schema }: ProviderSchema): boolean {
  return [...fieldsOf(schema)].some(({ number }) => SCHEMA_MAPS.has(number));
}

/** Whether the provider works without first being asked for its schema. */
export function schemaIsOptional({ schema }: ProviderSchema): boolean {
  const capabilities = fieldOf(schema, CAPABILITIES);
  return capabilities !== undefined && fieldOf(capabilities, SCHEMA_OPTIONAL)?.[0] === 1;
}
