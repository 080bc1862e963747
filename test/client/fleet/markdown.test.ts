import { expect, test } from 'vitest';
import { renderMarkdown } from '../../../src/client/fleet/markdown.js';
import { outcomeOf, reportOf, reviewOf } from '../../cli/render/runs.js';

const names = Array.from({ length: 1000 }, (_, index) => `tenant-${'x'.repeat(40)}-${index}`);
const oddValue = (group: number, value: string) => ({
  group,
  address: 'x.app',
  attribute: 'size',
  omitted: 0,
  values: [
    { value, count: 1, instances: ['acme'] },
    { value: '"large"', count: 48, instances: [] },
  ],
});

test('a review of 1,000 instances that all differ fits a comment, and counts what it cuts', () => {
  const long = 'y'.repeat(5000);
  const review = reviewOf({
    groups: names.map((name) => ({
      instances: [name],
      effects: [
        { action: 'delete', address: `x.db["${name}"]` },
        { action: 'update', address: long },
      ],
    })),
    values: names.map((_, group) => oddValue(group, long)),
    differences: names.map((name) => ({ kind: 'input', name: long, instances: [name] })),
    warnings: names.map((name) => ({ summary: long, detail: long, instances: [name] })),
    waves: names.slice(0, 100).map(() => names),
  });
  const text = renderMarkdown(
    reportOf({ status: 'planned', review, instances: names.map((name) => outcomeOf(name, 'failed', name + long)) }),
  );
  expect(text.length).toBeLessThan(65_000);
  expect(text.match(/^### .*/gm)).toEqual(
    [
      'Deletes, replacements and actions',
      'Problems',
      'Values that stand out',
      'Warnings',
      'Specs and settings',
      'Changes',
      'Also',
    ].map((title) => `### ${title}`),
  );
  const [shown, cut] = [
    text.match(/^- \*\*delete\*\*/gm)?.length ?? 0,
    Number(/(\d+) more such changes cut/.exec(text)?.[1]),
  ];
  expect([shown > 100, shown + cut]).toEqual([true, 1000]);
  expect(text.match(/<details>/g)?.length).toBe(text.match(/<\/details>/g)?.length);
});

test("users' text stays inside code, where it is no markup, mention or command", () => {
  const nasty = 'a` </details><img src=x> @all [l](http://e) ```\n/merge\n# h \u202e';
  const review = reviewOf({
    groups: [{ instances: ['acme'], effects: [{ action: 'replace', address: nasty }] }],
    values: [oddValue(0, nasty)],
    differences: [{ kind: 'env', name: nasty, instances: ['acme'] }],
    warnings: [{ summary: nasty, detail: nasty, where: nasty, instances: ['acme'] }],
  });
  const text = renderMarkdown(reportOf({ review, reason: nasty, instances: [outcomeOf('acme', 'failed', nasty)] }));
  const outsideCode = text.replace(/^(`{3,})text\n[\s\S]*?\n\1$/gm, '').replace(/(?<!`)(`+)(?!`).*?(?<!`)\1(?!`)/g, '');
  expect(text).toContain('@all');
  expect(outsideCode).not.toMatch(/`|<img|@all|http|\/merge|^# /m);
  expect(text).not.toContain('\u202e');
});

test('nothing is cut while there is room', () => {
  const effects = Array.from({ length: 400 }, (_, index) => ({
    action: 'update',
    address: `aws_route53_record.page[${index}]`,
  }));
  const text = renderMarkdown(reportOf({ review: reviewOf({ groups: [{ instances: ['acme'], effects }] }) }));
  expect([text.includes('page[399]'), text.includes('cut for length')]).toEqual([true, false]);
});
