import type { Engine } from '../engine/engine.js';
import type { Sandbox } from '../engine/sandbox/sandbox.js';
import type { Settings } from '../model/settings.js';
import type { EngineName } from '../model/spec.js';
import type { Store } from '../store/store.js';
import type { Policy } from './policy.js';
import type { UnstoredRequests } from './quick/recording.js';

export interface HostOptions {
  id: string;
  /** How many chains it runs at once. */
  capacity: number;
  settings: Settings;
  store: Store;
  policy?: Policy | undefined;
  sandbox?: Sandbox | undefined;
  /** Cleans up after dead workers and supervisors. It never throws. */
  cleanUp(): Promise<void>;
  /** Finds an engine's binary, installing it if need be. With no `version`, it is whichever the host has. */
  findEngine(name: EngineName, notice: (text: string) => void, version?: string): Promise<string>;
}

/** What a host does for each of its workspaces. */
export interface HostServices {
  readonly options: HostOptions;
  readonly cacheDir: string;
  readonly unstoredRequests: UnstoredRequests;
  engine(name: EngineName, notice: (text: string) => void, version?: string): Promise<Engine>;
  close(chain: string): Promise<void>;
}
