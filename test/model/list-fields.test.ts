import { expect, test } from 'vitest';
import { MASKED } from '../../src/model/changes.js';
import { type Listed, meets, parseCondition } from '../../src/model/list-fields.js';

const ACME: Listed = {
  status: 'ready',
  module: './site',
  labels: { tier: 'free' },
  spec: {
    inputs: { size: 3, query: 'a=b!=c', tags: { b: '2', a: '1' }, token: MASKED, db: { user: 'u', password: MASKED } },
    layout: 'wrapped',
    moduleDigest: '5eec7ba3938c',
    commit: '40f806dcd1f7-dirty',
    engine: { name: 'tofu', version: '1.11.5' },
    providers: { 'hashicorp/aws': '6.46.0' },
  },
};

test.each([
  ['moduleDigest=5EEC', true],
  ['moduleDigest=', false],
  ['commit=40f806d', false],
  ['commit=40f806d-dirty', true],
  ['engine=tofu', true],
  ['engine=tofu 1.11', true],
  ['engine.version=1.1', false],
  ['providers.aws=6', true],
  ['providers.aws=6.4', false],
  ['providers.hashicorp/aws=6.46.0', true],
  ['inputs.size=3', true],
  ['inputs.query=a=b!=c', true],
  ['inputs.tags={"a": "1", "b": "2"}', true],
  ['inputs.constructor=', true],
  ['inputs.unset=x', false],
  ['labels.tier=free', true],
])('%s is %s, and its negation is not', (text, holds) => {
  const verdicts = [text, text.replace('=', '!=')].map((one) => meets(ACME, parseCondition(one)));
  expect(verdicts).toEqual([holds, !holds]);
});

test.each(['inputs.token=guess', 'inputs.token!=guess', `inputs.token=${MASKED}`, 'inputs.db={}', 'inputs!={}'])(
  '%s is never decided',
  (text) => expect(meets(ACME, parseCondition(text))).toBe('masked'),
);

test.each([
  ['digest=hunter2', /^"digest" is not a field\. Use one of .*moduleDigest.*inputs\.NAME/],
  ['constructor.x=hunter2', /is not a field/],
  ['hunter2', /takes FIELD=VALUE or FIELD!=VALUE/],
  ['commit!=hunter2', /first 4 hex digits or more/],
])('%s is refused, and its value is not repeated', (text, message) => {
  expect(() => parseCondition(text)).toThrow(message);
  expect(() => parseCondition(text)).not.toThrow('hunter2');
});
