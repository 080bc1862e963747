// Takes one resource through its life. Run: node examples/own-state/main.mjs
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { Tempeh } from 'tempeh-iac';
import { moduleProvider } from './provider.mjs';

const tempeh = await Tempeh.connect();
const provider = moduleProvider(tempeh, fileURLToPath(new URL('note', import.meta.url)));
const folder = mkdtempSync(join(tmpdir(), 'own-state-'));
const path = join(folder, 'note.txt');

let saved = await provider.create('note', { path, text: 'one' });
console.log('create: changed', saved.changed, 'length', saved.outputs.length);
console.log('diff:', (await provider.diff('note', { path, text: 'three' }, saved)).changes.join());
saved = await provider.update('note', { path, text: 'three' }, saved);
console.log('update: changed', saved.changed, 'length', saved.outputs.length);
saved = await provider.update('note', { path, text: 'three' }, saved);
console.log('update again: changed', saved.changed);
rmSync(path);
saved = await provider.read('note', saved);
console.log('read: changed', saved.changed, 'drifted', saved.drifted.join());
await provider.delete('note', saved);
console.log('delete:', (await tempeh.instance('note').status()).status);

rmSync(folder, { recursive: true });
await tempeh.close();
