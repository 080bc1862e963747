import { describe, expect, it } from 'vitest';
import { snapshotModule } from '../../../src/formats/module/snapshot.js';
import { folderWith } from './tree.js';

describe("a root's encryption block", () => {
  const copied = async (name: string, content: string) => {
    const { entries } = await snapshotModule(folderWith({ [name]: content }), { include: [], layout: 'root' });
    return Buffer.from(entries[0]?.content as Uint8Array).toString();
  };

  it('loses only its state and plan, and no line moves', async () => {
    const kept =
      'resource "a" "b" {\n  state { x = "}" }\n}\nterraform {\n  # state {\n  encryption {\n    method "m" "n" {}\n';
    const copy = await copied(
      'main.tf',
      `${kept}    state {\n      fallback {}\n    }\n    plan { enforced = true }\n  }\n}\n`,
    );
    expect(copy.replace(/ +$/gm, '')).toBe(`${kept}\n\n\n\n  }\n}\n`);
  });

  it('loses them in JSON too', async () => {
    const copy = await copied('main.tf.json', '{"terraform": [{}, {"encryption": {"state": {"enforced": true}}}]}');
    expect(JSON.parse(copy).terraform[1].encryption).toEqual({ '//': { enforced: true } });
  });
});
