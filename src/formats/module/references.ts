/** A literal path in a module's configuration. */
export interface PathReference {
  /** What it is relative to: the folder of the module that holds it, or the engine's working directory. */
  base: 'module' | 'cwd';
  /** Its literal part. In a command, the arguments follow it. */
  text: string;
  /** An expression follows the literal part. */
  computed: boolean;
  /** `read`: the module certainly reads it. `guess`: it merely looks like a path. */
  use: 'read' | 'named' | 'guess';
  /** It lists a folder's files, and would find nothing rather than fail. */
  lists?: true;
}

const READER = String.raw`(?<![\w.:])(?:file(?:set|exists|md5|sha\d+|base64(?:sha\d+)?)?|templatefile)\(\s*(?:abspath\(\s*)?"`;
/** Attributes that are paths, each with the function that reads the same. */
const READ_ATTRIBUTES = new Map([
  ['source_dir', 'fileset'],
  ['source_file', 'file'],
]);
/** These mention paths that nothing reads. */
const PROSE_ATTRIBUTES = new Set(['description', 'error_message']);
const LITERAL = String.raw`((?:(?![$%]\{)[^"\n\\])*)([$%]\{)?`;
const ANCHOR = String.raw`path\.(?:module|root|cwd)`;
const ANCESTOR = String.raw`((?:dirname\(\s*)+)(${ANCHOR})[\s)]+`;

const ANCHORED = new RegExp(String.raw`(${READER})?\$\{path\.(module|root|cwd)\}/${LITERAL}`, 'g');
const BARE_READ = new RegExp(String.raw`(${READER})(?![/~]|[$%]\{)${LITERAL}`, 'g');
const LOOSE = new RegExp(String.raw`(?<=^|[\s"'=])(?=(?:\./)?\.\./)(?=${LITERAL})`, 'g');

/** Other ways to spell `"${path.module}/x"`, each with its plain form. */
const SPELLINGS: [RegExp, (...groups: string[]) => string][] = [
  [new RegExp(String.raw`abspath\(\s*(${ANCHOR})\s*\)`, 'g'), (anchor) => anchor],
  [new RegExp(String.raw`\$\{~?\s*(${ANCHOR})\s*~?\}`, 'g'), (anchor) => `\${${anchor}}`],
  [new RegExp(String.raw`\$\{\s*${ANCESTOR}\}`, 'g'), ancestor],
  [new RegExp(String.raw`fileset\(\s*${ANCESTOR},`, 'g'), (calls, anchor) => `fileset("${ancestor(calls, anchor)}",`],
  [
    new RegExp(String.raw`format\(\s*"%[sv](/[^"]*)"\s*,\s*(${ANCHOR})`, 'g'),
    (rest, anchor) => `"\${${anchor}}${rest.replace(/%.*/, '${}')}"`,
  ],
  [
    new RegExp(String.raw`join\(\s*"/"\s*,\s*\[\s*(${ANCHOR})((?:\s*,\s*"[^"]*")+)\s*,?\s*(\]?)`, 'g'),
    (anchor, parts, end) => `"\${${anchor}}${parts.replace(/\s*,\s*"([^"]*)"/g, '/$1')}${end ? '' : '/${}'}"`,
  ],
  [
    new RegExp(String.raw`fileset\(\s*(?:(${ANCHOR})|"\$\{(${ANCHOR})\}([^"]*)")\s*,\s*"`, 'g'),
    (bare, quoted, rest) => `fileset("\${${bare || quoted}}${rest}/`,
  ],
  [/fileset\(\s*"\.\/?"\s*,\s*"/g, () => 'fileset("./'],
];

/**
 * Finds the literal paths in part of a configuration, given in the shape of its JSON syntax, where every
 * expression is a template. `locals` lets a path be built on a local value.
 */
export function findReferences(config: unknown, locals: Map<string, string>): PathReference[] {
  const found = new Map<string, PathReference>();
  const visit = (value: unknown, key: string): void => {
    if (Array.isArray(value)) {
      for (const item of value) visit(item, key);
    } else if (typeof value === 'object' && value !== null) {
      for (const [name, item] of Object.entries(value)) visit(item, name);
    } else if (typeof value === 'string' && key !== '//') {
      const template = READ_ATTRIBUTES.has(key) ? `${READ_ATTRIBUTES.get(key)}("${value}")` : value;
      for (const reference of referencesIn(plainForm(template, locals))) {
        const isMention = PROSE_ATTRIBUTES.has(key) && !(reference.use === 'read' && reference.base === 'module');
        if (!isMention) found.set(JSON.stringify(reference), reference);
      }
    }
  };
  visit(config, '');
  return [...found.values()];
}

/** The local values that are paths, given all that are templates. */
export function pathLocals(locals: [string, unknown][]): Map<string, string> {
  const paths = new Map<string, string>();
  // A few passes, since one may be built on another in any order.
  for (let pass = 0; pass < 3; pass++) {
    for (const [name, value] of locals) {
      if (typeof value !== 'string' || value.length > 1024) continue;
      const path = plainForm(value, paths).replace(/^\$\{abspath\("([^"]*)"\)\}$/, '$1');
      if (/^(?:\$\{path\.\w+\}|\.\.(?=\/|$))[^"\n]{0,1024}$/.test(path)) paths.set(name, path);
    }
  }
  return paths;
}

function ancestor(dirnameCalls: string, anchor: string): string {
  return `\${${anchor}}${dirnameCalls.replace(/dirname\(\s*/g, '/..')}`;
}

function plainForm(template: string, locals: Map<string, string>): string {
  let text = template
    .replace(/^[ \t]*(?:#|\/\/).*/gm, '')
    .replace(/\$\{\s*local\.([\w-]+)\s*\}/g, (whole, name: string) => locals.get(name) ?? whole)
    .replace(/(?<=\(\s*)local\.([\w-]+)(?=\s*[,)])/g, (whole, name: string) =>
      locals.has(name) ? `"${locals.get(name)}"` : whole,
    );
  for (const [pattern, respell] of SPELLINGS) {
    text = text.replace(pattern, (_, ...groups: unknown[]) => respell(...groups.map((group) => String(group ?? ''))));
  }
  return text;
}

const listing = (reader: string) => (reader.startsWith('fileset') ? { lists: true as const } : {});

function* referencesIn(template: string): Generator<PathReference> {
  // A command may hold several paths, so each search resumes just after the last one's start.
  ANCHORED.lastIndex = 0;
  for (let match = ANCHORED.exec(template); match; match = ANCHORED.exec(template)) {
    const [, reader = '', anchor, text = '', next] = match;
    ANCHORED.lastIndex = match.index + reader.length + 1;
    const base = anchor === 'module' ? 'module' : 'cwd';
    yield { base, text, computed: !!next, use: reader ? 'read' : 'named', ...listing(reader) };
  }
  for (const [, reader = '', text = '', next] of template.matchAll(BARE_READ)) {
    yield { base: 'cwd', text, computed: !!next, use: 'read', ...listing(reader) };
  }
  for (const [, text = '', next] of template.matchAll(LOOSE)) {
    // A `working_dir`, or a variable that is joined to `path.module`, makes it relative to the module.
    for (const base of ['cwd', 'module'] as const) yield { base, text, computed: !!next, use: 'guess' };
  }
}
