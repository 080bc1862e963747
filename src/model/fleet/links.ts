/** One instance's output, as another's input. */
export interface Link {
  instance: string;
  output: string;
}

/** An input's JSON or YAML text, with holes that outputs fill. */
export interface Template {
  syntax: 'json' | 'yaml';
  parts: (string | Link)[];
}

export const describeLink = ({ instance, output }: Link): string => `${instance}.${output}`;

export function linksOf(templates: Record<string, Template> = {}): Link[] {
  return Object.values(templates).flatMap(({ parts }) => parts.filter((part) => typeof part !== 'string'));
}
