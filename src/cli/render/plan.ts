import type { Plan } from '../../index.js';
import { type Colour, paint } from '../terminal.js';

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

export function renderPlan({ text, notes }: Plan): string {
  return [colourMarks(text.trimEnd()), ...notes.map((note) => paint('dim', `Note: ${note}`))].join('\n');
}
