import type { Plan } from '../../index.js';
import type { Warning } from '../../model/changes.js';
import { type Colour, paint } from '../terminal.js';
import { indent } from './words.js';

const COLOURS: Record<string, Colour> = {
  '+': 'green',
  '-': 'red',
  '~': 'yellow',
  '-/+': 'red',
  '+/-': 'red',
  '<=': 'cyan',
  '!': 'red',
};

export function colourMarks(text: string): string {
  return text
    .replace(
      /^( *)(-\/\+|\+\/-|<=|[-+~!])(?= )/gm,
      (_, indent: string, mark: string) => indent + paint(COLOURS[mark] ?? 'bold', mark),
    )
    .replace(/# forces replacement$/gm, (note) => paint('red', note));
}

export function renderPlan({ text, notes, warnings }: Plan): string {
  const noted = [colourMarks(text.trimEnd()), ...notes.map((note) => paint('dim', `Note: ${note}`))].join('\n');
  return [noted, ...warnings.map(renderWarning)].join('\n\n');
}

export function renderWarning({ summary, detail, where }: Warning): string {
  return [
    paint('yellow', `Warning: ${summary}`) + (where ? ` (${where})` : ''),
    ...(detail ? [indent(detail)] : []),
  ].join('\n');
}
