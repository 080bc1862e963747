import { posix } from 'node:path';
import { stripVTControlCharacters } from 'node:util';
import type { Warning } from '../model/changes.js';
import type { Diagnostic } from '../model/events.js';
import { printable } from '../model/printable.js';
import { GENERATED, WRAPPER_FILE } from './module/config-files.js';
import { withoutCredentials } from './module/source.js';
import type { View } from './state/mask.js';
import { plural, shorten } from './state/print.js';

export type DiagnosticView = View & {
  /** The prefix of the user's files as the engine names them, or '' if it has none. */
  moduleDir: string;
  /** The engine withheld a provisioner's output as sensitive. Its error quotes the command and the output anyway. */
  suppressed?: boolean;
};

const MOST_DIAGNOSTICS = 30;
const MOST_SNIPPET_LINES = 8;
const LONGEST_LINE = 400;
const LONGEST_DETAIL = 8000;
const WITHHELD = 'Its command and output are not shown, because they hold sensitive values.';
/** Warnings about how Tempeh runs the engine, on which a user cannot act. */
const OWN_DOING =
  /^(?:(?:backend|cloud) (?:configuration|block) ignored|resource targeting is in effect|applied changes may be incomplete)/i;

const isWarning = ({ severity, summary }: Diagnostic) => severity !== 'error' && !OWN_DOING.test(summary);

/** The engine's warnings for the reader of a plan, each once. Where there are too many, the last counts the rest. */
export function warningsOf(diagnostics: Diagnostic[], view: DiagnosticView): Warning[] {
  const all = diagnostics.filter(isWarning).map(({ summary, detail = '', address, range }): Warning => {
    const line = range && !isGenerated(range.filename) && `${userPath(range.filename, view)} line ${range.start.line}`;
    const where = [address && view.secrets.scrubKeys(address), line].filter(Boolean).join(', ');
    return {
      summary: cleanText(summary, view),
      detail: cleanText(detail, view, LONGEST_DETAIL).trim(),
      ...(where && { where: cleanText(where, view) }),
    };
  });
  // The engine's order varies, and a plan's id must not.
  const distinct = [...new Map(all.map((warning) => [JSON.stringify(warning), warning]))].sort(([a], [b]) =>
    a < b ? -1 : 1,
  );
  const rest = distinct.length - MOST_DIAGNOSTICS;
  const shown = distinct.slice(0, MOST_DIAGNOSTICS).map(([, warning]) => warning);
  return rest > 0 ? [...shown, { summary: `And ${plural(rest, 'more warning')}`, detail: '' }] : shown;
}

/** The engine's errors and warnings in its own style, in the terms of the user's module and with no secret. */
export function renderDiagnostics(diagnostics: Diagnostic[], view: DiagnosticView, stderr = ''): string {
  const errors = diagnostics.filter(({ severity }) => severity === 'error');
  const warnings = diagnostics.filter(isWarning);
  const all = [...new Set([...errors, ...warnings].map((diagnostic) => renderOne(diagnostic, view)))];
  const blocks = all.slice(0, MOST_DIAGNOSTICS);
  if (all.length > blocks.length) blocks.push(`(and ${plural(all.length - blocks.length, 'more message')})`);
  blocks.push(cleanText(withoutQuotedSecrets(stderr, view), view, LONGEST_DETAIL).trim());
  return blocks.filter((block) => block !== '').join('\n\n');
}

function renderOne(diagnostic: Diagnostic, view: DiagnosticView): string {
  const { severity, summary, detail = '' } = diagnostic;
  const withheld = view.suppressed === true && /provisioner error/i.test(summary);
  return [
    `${severity === 'error' ? 'Error' : 'Warning'}: ${cleanText(summary, view, LONGEST_DETAIL)}`,
    renderPlace(withheld ? { ...diagnostic, snippet: undefined } : diagnostic, view).join('\n'),
    withheld ? describeFailure(detail) : cleanText(detail, view, LONGEST_DETAIL).trimEnd(),
  ]
    .filter((part) => part !== '')
    .join('\n\n');
}

function renderPlace({ address, range, snippet }: Diagnostic, view: DiagnosticView): string[] {
  const located = range !== undefined && !isGenerated(range.filename);
  const lines = address ? [`  with ${cleanText(address, view)}${located ? ',' : ''}`] : [];
  if (!located) return lines;
  // The user has no such file to open, but its line tells which input or setting is meant.
  const inWrapper = view.moduleDir !== '' && range.filename === WRAPPER_FILE;
  const place = inWrapper
    ? '  in the root module that Tempeh writes'
    : `  on ${printable(view.secrets.scrub(userPath(range.filename, view)))} line ${range.start.line}`;
  if (!snippet || holdsValues(range.filename)) return [...lines, place];

  lines.push(`${place}${snippet.context ? `, in ${cleanText(snippet.context, view)}` : ''}:`);
  const code = withoutCredentials(view.secrets.scrub(snippet.code)).split(/\r?\n/).slice(0, MOST_SNIPPET_LINES);
  for (const [offset, line] of code.entries()) {
    const number = inWrapper ? '' : `${String(range.start.line + offset).padStart(4)}: `;
    lines.push(number + printable(shorten(line, LONGEST_LINE)));
  }
  if (snippet.values?.length) lines.push('    ├────────────────');
  for (const { traversal, statement } of snippet.values ?? [])
    lines.push(`    │ ${cleanText(`${traversal} ${statement}`, view)}`);
  return lines;
}

function describeFailure(detail: string): string {
  const status = /': (exit status \d{1,3})\. Output:/.exec(detail)?.[1];
  return `The provisioner failed${status ? ` with ${status}` : ''}. ${WITHHELD}`;
}

function isGenerated(filename: string): boolean {
  return posix.basename(filename).includes(GENERATED);
}

/** A line of such a file holds the values of other variables too. */
function holdsValues(filename: string): boolean {
  return isGenerated(filename) || /\.tfvars(?:\.json)?$/i.test(filename) || filename.startsWith('<');
}

function userPath(filename: string, { moduleDir }: DiagnosticView): string {
  const [top] = moduleDir.split('/');
  const isBeside = moduleDir !== '' && filename.startsWith(`${top}/`);
  return isBeside ? posix.relative(`/${moduleDir}`, `/${filename}`) : filename;
}

/** Secrets go first: once text is rewritten or shortened, they might no longer be recognised. */
export function cleanText(text: string, view: DiagnosticView, longest = LONGEST_LINE): string {
  let result = view.secrets.scrub(text);
  const plain = stripVTControlCharacters(result).replaceAll('\r\n', '\n');
  if (plain !== result) result = view.secrets.scrub(plain);
  result = withoutCredentials(result);
  if (view.moduleDir !== '') result = result.replaceAll(`${view.moduleDir}/`, '');
  if (view.call !== undefined) {
    // Only at the start of an address: the user's module may have a call of the same name.
    const call = view.call.replace(/[^\w]/g, '\\$&');
    result = result.replace(new RegExp(String.raw`(?<![\w.-])module\.${call}\.`, 'g'), '');
  }
  return printable(shorten(result, longest));
}

/** Some failures come only as the engine's plain text, which quotes the same things as its diagnostics. */
function withoutQuotedSecrets(stderr: string, view: DiagnosticView): string {
  const kept: string[] = [];
  let inSnippet = false;
  for (const boxed of stripVTControlCharacters(stderr).split(/\r?\n/)) {
    if (/^[╷╵]$/.test(boxed)) continue;
    const line = boxed.replace(/^│ ?/, '');
    if (view.suppressed && /provisioner error|Error running command/i.test(line)) {
      return [...kept, `Error: A provisioner failed. ${WITHHELD}`].join('\n');
    }
    const file = /^\s+on (.+?) line \d+/.exec(line)?.[1];
    if (line.trim() === '') inSnippet = false;
    if (!inSnippet) kept.push(line);
    if (file !== undefined) inSnippet = holdsValues(file);
  }
  return kept.join('\n');
}
