import { readFileSync } from 'node:fs';
import type { DefaultTheme } from 'vitepress';

const PORTING_ROWS = readFileSync(new URL('../pages/guide/porting.md', import.meta.url), 'utf8').split('\n');

/** The peers' calls that the porting tables link to a page, so that each name is written once. */
function peerNamesOf(page: string): string {
  const rows = PORTING_ROWS.filter((row) => row.startsWith('|') && row.includes(`](../${page})`));
  const calls = rows
    .flatMap((row) => row.match(/`[^`]+`/g) ?? [])
    .filter((code) => !/^`(k\.|fit[A-Z])/.test(code));
  return calls.flatMap((code) => code.match(/\w{3,}/g) ?? []).join(' ');
}

// VitePress sends these functions to the browser as text, so they use nothing from outside themselves.
export const SEARCH: DefaultTheme.LocalSearchOptions = {
  _render(source, environment, markdown) {
    const page = environment.relativePath;
    // Generated pages repeat every name many times.
    if (/^(benchmarks\/runs|reference\/(api|support))/.test(page)) return '';
    return markdown.render(
      source.replace(/^# .*\n/m, (title) => `${title}\n${peerNamesOf(page)}\n`),
      environment,
    );
  },
  miniSearch: {
    options: {
      // With its underscores gone, cross_entropy is crossEntropy.
      tokenize: (text) => text.replaceAll('_', '').split(/[^\p{L}\p{N}]+/u),
    },
    searchOptions: {
      fuzzy: 0.1,
      combineWith: 'AND',
      boostDocument: (id: string) =>
        /^\/(ops|fits)\//.test(id) ? 3 : /^\/(benchmarks|develop)\/|porting/.test(id) ? 0.3 : 1,
    },
  },
};
