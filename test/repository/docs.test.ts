import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { describe, expect, test } from 'vitest';

const ROOT = fileURLToPath(new URL('../..', import.meta.url));
/** Prose wraps at 120. A table's row cannot wrap, and one past this has a paragraph in a cell. */
const LONGEST_LINE = 200;

const pagesIn = (folder: string) =>
  readdirSync(join(ROOT, folder), { recursive: true, encoding: 'utf8' })
    .filter((file) => file.endsWith('.md') && !file.includes('node_modules'))
    .map((file) => join(folder, file));
const PAGES = ['README.md', ...pagesIn('docs'), ...pagesIn('examples')];

const read = (page: string) => readFileSync(join(ROOT, page), 'utf8');
const withoutCodeBlocks = (text: string) => text.replace(/^ *```[\s\S]*?^ *```/gm, '');

/** The anchors that GitHub gives the headings. It numbers those that repeat. */
function anchorsOf(text: string): string[] {
  const seen = new Map<string, number>();
  return [...withoutCodeBlocks(text).matchAll(/^#+ (.+)$/gm)].map(([, heading = '']) => {
    const anchor = heading
      .toLowerCase()
      .replace(/[^\p{L}\p{N} _-]/gu, '')
      .replaceAll(' ', '-');
    const before = seen.get(anchor) ?? 0;
    seen.set(anchor, before + 1);
    return before > 0 ? `${anchor}-${before}` : anchor;
  });
}

function brokenLinks(page: string, text: string): string[] {
  const prose = withoutCodeBlocks(text).replace(/`[^`]*`/g, '');
  const links = [...prose.matchAll(/\]\(([^)\s]+)/g)].map(([, link = '']) => link);
  return links.filter((link) => {
    if (/^[a-z]+:/.test(link)) return false;
    const [path = '', anchor] = link.split('#');
    const target = join(dirname(page), path);
    if (!existsSync(join(ROOT, target))) return true;
    return anchor !== undefined && !anchorsOf(path ? read(target) : text).includes(anchor);
  });
}

describe.each(PAGES)('%s', (page) => {
  test(`has no line of more than ${LONGEST_LINE} characters`, () => {
    const lines = read(page).split('\n');
    expect(lines.flatMap((line, index) => (line.length > LONGEST_LINE ? `${page}:${index + 1}` : []))).toEqual([]);
  });

  test('links only to files and headings that exist', () => {
    expect(brokenLinks(page, read(page))).toEqual([]);
  });
});

test('a link to a missing file or heading is found, and one in code is not taken for a link', () => {
  const text = [
    '## The `up` command, twice',
    '## The `up` command, twice',
    '```sh\n# A comment\n[code](gone.md)\n```',
    '`[code](gone.md)` [web](https://example.com/gone) [folder](../examples) [page](reference.md#commands)',
    '[first](#the-up-command-twice) [second](#the-up-command-twice-1)',
    '[file](gone.md) [heading](reference.md#gone) [comment](#a-comment) ![image](images/gone.png)',
  ].join('\n\n');
  expect(brokenLinks('docs/page.md', text)).toEqual(['gone.md', 'reference.md#gone', '#a-comment', 'images/gone.png']);
});
