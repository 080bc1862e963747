import { describe, expect, it } from 'vitest';
import { plainState } from '../../../src/formats/state/saved.js';
import { asPowerShell } from '../../support/plain-engine.js';
import { refusal } from '../module/tree.js';
import { holding, STATE, text } from './sample.js';

describe('a saved state', () => {
  it.each([
    ['as the engine wrote it', STATE],
    ['with a BOM', `\uFEFF${STATE}`],
    ['with CRLF', Buffer.from(STATE.replaceAll('\n', '\r\n'))],
    ['in UTF-16', asPowerShell(STATE)],
  ])('gives the same bytes %s', async (_, given) => expect(text(await plainState(given))).toBe(STATE));

  it('may repeat a key in other objects, as a value, or in another case within attributes', async () => {
    const state = holding('{"attributes": {"a": {"id": "id"}, "id": "\\"id\\":", "ID": 1}}, {"deposed": "0000abcd"}');
    expect(text(await plainState(state))).toBe(state);
  });

  it('may have comments', async () => {
    expect(text(await plainState(`// pulled today\n${STATE}`)).trim()).toBe(STATE.trim());
  });

  it.each([
    [STATE.slice(0, 50), /^f, line 4: The state is truncated/],
    ['', /^f: The state is empty/],
    [Buffer.from(STATE, 'latin1'), /^f, line 5: this is not UTF-8/],
    [Buffer.from([0x50, 0x4b, 3, 4, 0, 0xff]), /saved plan/],
    [JSON.parse(STATE), /text or the bytes/],
    [STATE.replace('"resources"', '"outputs": {},\n"resources"'), /^f, line 6: The state sets a key twice/],
    [holding('{"attributes": {"id": "}", "\\u0069d" : 1}}'), /^f, line 6: The state sets a key twice/],
    [STATE.replace('"resources"', '"Resources"'), /not in lower case/],
    [STATE.replace('"type"', '"Sensitive": true, "type"'), /not in lower case/],
    [holding('{"\u017ftatus": "tainted"}'), /not in lower case/],
    [holding('{"index_key": 0}, {"index_key": 0}'), /one resource instance twice/],
  ])('is refused by name and cause (%#)', async (given, expected) => {
    expect(await refusal(plainState(given, 'f'))).toMatch(expected);
  });
});
