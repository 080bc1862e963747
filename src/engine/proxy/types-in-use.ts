import { readConfiguration } from '../modules.js';
import type { Reach } from '../sandbox/reach.js';

const WORD = /\w+/g;

/**
 * Tells whether the engine may need the schema of a type. Any word of the configuration counts, even in a comment,
 * which takes in `moved`, `removed` and `import` blocks without parsing them. Throws where it cannot be sure.
 */
export async function typesInUse(ctx: Reach, state: Uint8Array | undefined): Promise<(type: string) => boolean> {
  const words = new Set<string>();
  const addWords = (text: string) => {
    for (const word of text.match(WORD) ?? []) words.add(word);
  };
  for (const text of (await readConfiguration(ctx)).values()) addWords(text);

  if (state?.length) {
    const text = Buffer.from(state.buffer, state.byteOffset, state.byteLength).toString('latin1');
    if (!/"version"\s*:\s*4\b/.test(text)) throw new Error('the state is not in a format that Tempeh can read');
    for (const [, type = ''] of text.matchAll(/"type"\s*:\s*"([^"]{1,300})"/g)) addWords(type);
  }
  // A name with other characters in it, such as a dash, counts when all of its words do.
  return (type) => (type.match(WORD) ?? []).every((word) => words.has(word));
}
