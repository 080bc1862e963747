import * as z from 'zod';
import { LIMITS } from '../../model/limits.js';
import { listOf, recordOf } from './collections.js';
import { base64, flag, mapOf, name, strict, text, texts } from './common.js';

// What a caller has read from its own files. No field here can name a blob, or bring pins or files of an earlier run.

const long = z.string().max(LIMITS.inputBytes);
const yes = z.literal(true).optional();
const identifier = text.regex(/^[\p{L}_][\p{L}\p{M}\p{N}_-]*$/u, 'expected an identifier');

const inputs = mapOf(
  strict({
    value: z.union([strict({ json: long }), strict({ text: long }), strict({ hcl: long }), strict({ yaml: long })]),
    secret: yes,
    file: text.optional(),
  }),
);

const declared = { sensitive: z.boolean(), ephemeral: z.boolean(), description: long.optional() };

/** The names of variables and outputs are written into expressions. */
const moduleInfo = strict({
  variables: recordOf(
    identifier,
    strict({ ...declared, type: long.optional(), required: z.boolean(), constant: yes, default: long.optional() }),
  ),
  outputs: recordOf(identifier, strict(declared)),
  requiredProviders: mapOf(strict({ source: text.optional(), aliases: texts })),
  providerBlocks: mapOf(text),
  backend: text.optional(),
  hasImportBlocks: z.boolean(),
  hasEncryption: z.boolean(),
  usesAbsolutePath: z.boolean(),
  usesWorkspace: z.boolean(),
  emptyProviderBlocks: texts.optional(),
  usedProviders: mapOf(text).optional(),
  nestedProviderBlocks: mapOf(text).optional(),
  outside: texts.optional(),
  ignored: texts.optional(),
  cautions: listOf(strict({ summary: long, detail: long, where: text.optional() })).optional(),
});

const snapshot = strict({
  archive: text.describe('A key of `files`'),
  folder: text.regex(/^(?!\.\.?$)[^/\0]+$/, "expected a folder's name"),
  info: moduleInfo,
  digest: text,
  commit: strict({ id: text.regex(/^[0-9a-f]{40,64}$/), dirty: z.boolean() }).optional(),
  include: texts.optional(),
});

const spec = strict({
  module: z.discriminatedUnion('kind', [
    strict({ kind: z.literal('local'), path: text, snapshot }),
    strict({ kind: z.literal('remote'), source: text, version: text.optional() }),
  ]),
  layout: z.enum(['wrapped', 'root']),
  engine: z.enum(['tofu', 'terraform']),
  engineVersion: text,
  inputs,
  providers: mapOf(long).describe('Settings as JSON text'),
  env: mapOf(long),
  plainEnv: texts,
  ignoreBackend: z.literal(true),
}).partial();

const options = strict({
  targets: texts.optional(),
  replace: texts.optional(),
  imports: listOf(strict({ address: text, id: long })).optional(),
  parallelism: z.int().min(1).max(1000).optional(),
  upgrade: flag,
  skipRefresh: flag,
});

export const input = strict({ spec, moduleVersion: text, options, note: text }).partial();
export const adoptedInput = input.extend({
  adopted: strict({ call: identifier, pins: text.describe('A key of `files`'), inputs })
    .partial()
    .optional(),
});

export const files = mapOf(base64).describe('Archives of module copies, under keys of your choice');
export const upload = strict({ input, files });

/** An instance's name may have a dot and an output's may not, so `INSTANCE.OUTPUT` names one link. */
export const templates = mapOf(
  strict({
    syntax: z.enum(['json', 'yaml']),
    parts: listOf(z.union([long, strict({ instance: name, output: identifier })])),
  }),
);
