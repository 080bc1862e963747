import { invalid } from '../../model/errors.js';
import type { ImportRequest } from '../../model/spec.js';
import { escapeTemplate } from '../files/hcl.js';

const NAME = String.raw`[\p{L}_][\p{L}\p{M}\p{N}_-]*`;
const KEY = String.raw`(?:\[(?:\d+|"(?:[^"\\\n]|\\["\\nrtuU])*")\])?`;
const RESOURCE = new RegExp(String.raw`^(?:module\.${NAME}${KEY}\.)*(?!module\.|data\.)${NAME}\.${NAME}${KEY}$`, 'u');

/** `prefix` leads from the root to the user's module. */
export function importBlocks(imports: ImportRequest[], prefix: string): object[] {
  const seen = new Set<string>();
  return imports.map(({ address, id }) => {
    if (!RESOURCE.test(address) || /(?<!\$)\$\{|(?<!%)%\{/.test(address)) {
      throw invalid(
        `Cannot import to ${JSON.stringify(address)}: it is not a resource's address. ` +
          'Write TYPE.NAME, TYPE.NAME[0], TYPE.NAME["key"] or module.CALL.TYPE.NAME, quoted for the shell.',
      );
    }
    if (seen.has(address)) throw invalid(`${address} is imported twice. Give it one id.`);
    if (id === '') throw invalid(`The import of ${address} has no id. Write ADDRESS=ID.`);
    seen.add(address);
    return { to: `${prefix}${address}`, id: escapeTemplate(id) };
  });
}
