import { posix } from 'node:path';
import type { Warning } from '../../model/changes.js';
import type { ArchiveEntry, Layout } from '../../model/spec.js';
import { textOf } from '../../model/text.js';
import { isConfigFile } from '../module/config-files.js';

/** A listing of a folder that an expression names. */
const COMPUTED_LISTING = /\bfileset\(\s*(?:abspath\(\s*)?(?:"(?:\$\{path\.\w+\}\/)?\$\{\s*)?(?!path\.|abspath\()[a-z]/;
/** A variable's default is checked with the inputs. */
const WORKING_DIRECTORY = /(?<!\bdefault\s*)=\s*"\.\/?"/;
const NAME_OF_ROOT = /\bbasename\(\s*(?:abspath\(\s*)?path\.(?:cwd|root)\b/;
const NAME_OF_MODULE = /\bbasename\(\s*(?:abspath\(\s*)?path\.module\b/;
const DATA_FILE = /\.(?:ya?ml|json)$/;
const PATH_ABOVE = /(?<=["'\s])\.\.\/[\w./-]+/g;

/** Warns where a path that only the engine works out would give another value than in the module's own folder. */
export function computedPathWarnings(entries: ArchiveEntry[], layout: Layout): Warning[] {
  const isConfig = ({ path }: ArchiveEntry) => isConfigFile(posix.basename(path));
  const configs = entries.filter(isConfig).map(({ path, content }) => ({ path, text: textOf(content) }));
  const lists = configs.some(({ text }) => COMPUTED_LISTING.test(text));
  const isWrapped = layout === 'wrapped';

  const named = configs.find(
    ({ path, text }) => NAME_OF_ROOT.test(text) || (!path.includes('/') && NAME_OF_MODULE.test(text)),
  );
  const here = lists && configs.find(({ text }) => WORKING_DIRECTORY.test(text));
  const isCopied = (path: string) => entries.some((entry) => `${entry.path}/`.startsWith(posix.join(path, '/')));
  const isData = (entry: ArchiveEntry) => DATA_FILE.test(entry.path) && !isConfig(entry);
  const data =
    lists &&
    entries.filter(isData).find(({ content }) =>
      textOf(content)
        .match(PATH_ABOVE)
        ?.some((path) => !isCopied(path)),
    );
  return [
    isWrapped &&
      named && {
        summary: "A value is made from the name of the module's folder",
        detail:
          'Wrapped, that folder is called "module", and the working directory "root". Pass the name as an input, or use --root.',
        where: named.path,
      },
    isWrapped &&
      here && {
        summary: 'fileset() may list the working directory',
        detail: `Wrapped, "." is the wrapper's folder, which has files of Tempeh's too. Use path.module, or --root.`,
        where: here.path,
      },
    data && {
      summary: 'A data file names a path that is not in the copy of the module',
      detail: 'If the module lists it, fileset() finds nothing and gives no error. Add it with --include.',
      where: data.path,
    },
  ].flatMap((warning) => warning || []);
}
