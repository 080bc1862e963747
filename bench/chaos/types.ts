// The chaos run's data. A trial is also a line of its --out file.

/** One of a scenario's objects: what the run does to it, and the value that it should leave. */
export interface Planned {
  name: string;
  fate: 'keep' | 'create' | 'update' | 'delete' | 'replace';
  value: number;
  dependency?: string;
  dependant?: string;
}

export interface Traits {
  replaceBy?: 'trigger' | 'flag';
  createFirst?: boolean;
  imports?: boolean;
  moves?: boolean;
  destroys?: boolean;
  actions?: boolean;
  onlyEngine?: Kill['engine'];
}

export interface Scenario extends Traits {
  objects: Planned[];
  existing: Planned[];
  /** The writes and actions of a run that nothing disturbs. */
  steps: number;
}

export interface Kill {
  seed: number;
  scenario: keyof typeof import('./scenarios.mjs').SCENARIOS;
  engine: 'tofu' | 'terraform';
  recovery: 'retry' | 'import';
  part: 'cli' | 'worker' | 'temporal' | 'provider' | 'engine' | 'supervisor' | 'host';
  step: number;
  delayMs: number;
}

export type CloudObject = { id: string; name: string; value: number };
export type Write = { method: string; id: string; name: string };
export type Cloud = Awaited<ReturnType<typeof import('./cloud.mjs').startCloud>>;

export interface World {
  initial: CloudObject[];
  live: CloudObject[];
  /** In order of arrival. */
  writes: Write[];
  /** Each is `began NAME` or `ended NAME`. */
  actionEvents: string[];
}

/** An object in a state. `label` is the resource's name, and `sound` is false if it is tainted or deposed. */
export type Recorded = { label: string; id: string; value: number | undefined; sound: boolean };
/** The addresses that were given as in doubt, once for each naming, and the ids that the operator imported. */
export type Told = { inDoubt: string[]; imported: string[] };
/** By kind. */
export type Findings = Record<string, string[]>;
export type Result = { landed: boolean; findings: Findings };

export interface Trial extends Kill {
  seconds: number;
  broken: string[];
  tempeh: Result & { errors: string[] };
  plain?: Result;
}
