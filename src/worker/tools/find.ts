import { join } from 'node:path';
import { isProgram, onPath } from '../../engine/path.js';
import type { Settings } from '../../model/settings.js';
import { PINS, type Pin, type ToolName } from './pins.js';

/** Installs under way in this process, by target, so that many activities at once cause one download. */
const installing = new Map<string, Promise<void>>();

/** The program on PATH, else the copy installed in the home. It installs nothing. */
export function locateTool(name: ToolName, settings: Settings, pin: Pin = PINS[name]): string | undefined {
  return onPath(name, settings.env) ?? [targetOf(name, settings, pin)].find(isProgram);
}

/** The absolute path of a program: from PATH, else its pinned version, installed into the home on first need. */
export async function findTool(
  name: ToolName,
  settings: Settings,
  notice: (text: string) => void,
  pin: Pin = PINS[name],
): Promise<string> {
  const found = locateTool(name, settings, pin);
  if (found) return found;
  const target = targetOf(name, settings, pin);
  await installOnce(target, async () => (await import('./install.js')).install(pin, target, settings.env, notice));
  return target;
}

export function installOnce(target: string, install: () => Promise<void>): Promise<void> {
  const pending = installing.get(target) ?? install().finally(() => installing.delete(target));
  installing.set(target, pending);
  return pending;
}

export function targetOf(name: ToolName, settings: Settings, pin: Pin): string {
  return join(settings.home, 'tools', `${name}-${pin.version}`, name);
}
