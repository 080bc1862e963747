/** Names an encrypted blob by a keyed digest of its content, so the id itself reveals nothing. */
export type BlobId = string;

export type EngineName = 'tofu' | 'terraform';
export type Layout = 'wrapped' | 'root';

/** An input as it was given. It stays text, so that numbers keep every digit and the declared type can decide. */
export type InputValue =
  /** One JSON value. */
  | { json: string }
  /** From `--var` or `--secret`: a string for a primitive type, else an HCL expression, as tofu reads `-var`. */
  | { text: string }
  /** One constant HCL expression, from a `.tfvars` file. */
  | { hcl: string }
  /** One YAML value, whose plain scalars are read by the declared type. */
  | { yaml: string };

export interface Input {
  value: InputValue;
  /** Masked everywhere, whatever the module declares. */
  secret?: true;
  /** The name of the variable file that gave it. Modules share those, so this one need not declare it. */
  file?: string;
  /** The other instances' outputs that it was made from, each with a keyed digest of its value then. */
  from?: { instance: string; output: string; digest: string }[];
  /** For a preview alone: the places in it that an upstream's apply has yet to fill. They hold null. */
  unknownAt?: ValuePath[];
}

export type ValuePath = (string | number)[];

export interface Variable {
  /** The declared type constraint, as HCL source. */
  type?: string;
  required: boolean;
  sensitive: boolean;
  ephemeral: boolean;
  /** The engine needs its value to load the configuration. */
  constant?: true | undefined;
  description?: string;
  /** The default as JSON text, for display and masking. The engine applies it, so large numbers may be rounded. */
  default?: string;
}

export interface Output {
  sensitive: boolean;
  ephemeral: boolean;
  description?: string;
}

/** What Tempeh needs to know of a module's own configuration. It is stored, so refresh never parses HCL. */
export interface ModuleInfo {
  variables: Record<string, Variable>;
  outputs: Record<string, Output>;
  /** By local name, from `required_providers`. */
  requiredProviders: Record<string, { source?: string; aliases: string[] }>;
  /** The `name` or `name.alias` of each `provider` block that holds settings, with its file. */
  providerBlocks: Record<string, string>;
  /** The type of its `backend` block, or `cloud`. */
  backend?: string;
  hasImportBlocks: boolean;
  hasEncryption: boolean;
  usesAbsolutePath: boolean;
  usesWorkspace: boolean;
}

/** A copy of a module's files in the store. */
export interface Snapshot {
  archive: BlobId;
  /** The name of the module's own folder. */
  folder: string;
  info: ModuleInfo;
  /** Of its files, and the same in every checkout. Absent from a copy that release 0.1.0 took. */
  digest?: string | undefined;
  commit?: Commit | undefined;
  /** What `--include` added, by path from the module's folder. */
  include?: string[] | undefined;
}

/** The git commit that a copy was taken at. It is `dirty` if a folder that it copied had uncommitted changes. */
export interface Commit {
  id: string;
  dirty: boolean;
}

export type ModuleSource =
  | { kind: 'local'; path: string; snapshot: Snapshot }
  /** `source` may hold credentials. */
  | { kind: 'remote'; source: string; version?: string };

/** What a user asked an instance to be. Always encrypted. */
export interface Spec {
  module: ModuleSource;
  layout: Layout;
  engine: EngineName;
  /** Exactly this version, where it is not to be whichever one the worker has. In a change, '' takes it away. */
  engineVersion?: string | undefined;
  inputs: Record<string, Input>;
  /** Settings as JSON text, by `name` or `name.alias`. */
  providers: Record<string, string>;
  env: Record<string, string>;
  /** The names in `env` whose values are no secrets. */
  plainEnv?: string[] | undefined;
  /** The module's `backend` block never held a state, so a new instance starts from none. */
  ignoreBackend?: true | undefined;
}

/** The files of an archive. `path` is relative and uses `/`; in a module's snapshot it may begin with `../`. */
export interface ArchiveEntry {
  path: string;
  mode: number;
  /** Absent for a directory or a link. */
  content?: Uint8Array;
  /** The target of a symbolic link. In a module's snapshot it stays inside the module's folder. */
  link?: string;
  /** Nanoseconds since the epoch, in decimal, where the exact time matters. */
  mtimeNs?: string;
}

/** How the engine's addresses relate to the user's: `call` names the wrapping module call, if there is one. */
export interface Addressing {
  call?: string;
}

export interface ImportRequest {
  address: string;
  id: string;
}
