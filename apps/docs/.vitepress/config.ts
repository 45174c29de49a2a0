import { readFileSync } from 'node:fs';
import { type DefaultTheme, defineConfig } from 'vitepress';
import { API_PAGES } from '../scripts/api-pages.js';
import { linkOf, titleOf } from '../scripts/benchmark-pages.js';
import { benchmarkRecords } from '../scripts/records.js';
import { SEARCH } from '../scripts/search.js';

const section = (text: string, pages: Record<string, string>): DefaultTheme.SidebarItem => ({
  text,
  items: Object.entries(pages).map(([link, title]) => ({ text: title, link })),
});

/** In the order of the table on the folder's first page. */
function pagesIn(folder: string): Record<string, string> {
  const index = readFileSync(new URL(`../pages/${folder}/index.md`, import.meta.url), 'utf8');
  const rows = index.matchAll(/^\| \[`(\w+)`\]\(\.\/([\w-]+)\.md\)/gm);
  return Object.fromEntries([...rows].map(([, op, page]) => [`/${folder}/${page}`, op!]));
}

export default defineConfig({
  title: 'loglik',
  description: 'Fast losses and statistical models for TypeScript',
  srcDir: 'pages',
  head: [['link', { rel: 'icon', href: '/logo.svg' }]],
  markdown: { math: true },
  // The packages use BigInt and private fields, and the search index is one large chunk.
  vite: { build: { target: 'es2022', chunkSizeWarningLimit: 1000 } },
  themeConfig: {
    logo: '/logo.svg',
    search: { provider: 'local', options: SEARCH },
    outline: [2, 3],
    nav: [
      { text: 'Guide', link: '/guide/getting-started', activeMatch: '^/(guide|jobs|fits|ops)/' },
      { text: 'Benchmarks', link: '/benchmarks/', activeMatch: '^/benchmarks/' },
      { text: 'Live', link: '/live' },
      { text: 'Reference', link: '/reference/', activeMatch: '^/reference/' },
    ],
    sidebar: [
      section('Start', {
        '/guide/getting-started': 'Getting started',
        '/jobs/score-a-language-model': 'Score a language model',
        '/jobs/train-with-tfjs': 'Train with TensorFlow.js',
        '/jobs/fit-a-regression': 'Fit a regression',
        '/jobs/forecast-a-series': 'Forecast a series',
        '/jobs/fit-a-gaussian-process': 'Fit a Gaussian process',
        '/live': 'Try it live',
      }),
      section('Guide', {
        '/guide/backends': 'Choosing a backend',
        '/guide/tensors': 'Tensors and operands',
        '/guide/memory': 'Memory',
        '/guide/errors': 'Errors',
        '/guide/frameworks': 'Frameworks',
        '/guide/porting': 'Coming from Python or R',
        '/guide/deploying': 'Deploying',
        '/guide/accuracy': 'Accuracy',
        '/guide/limits': 'Limits',
      }),
      section('Fits', { '/fits/': 'What the fits share', ...pagesIn('fits') }),
      section('Ops', {
        '/ops/': 'What the ops share',
        ...pagesIn('ops'),
      }),
      section('Benchmarks', {
        '/benchmarks/': 'Summary and method',
        ...Object.fromEntries(benchmarkRecords().map((run) => [linkOf(run), titleOf(run)])),
      }),
      section('Reference', {
        '/reference/support': 'Support table',
        '/reference/': 'API',
        ...Object.fromEntries(
          Object.keys(API_PAGES).map((name) => [`/reference/api/${name}/`, `@loglik/${name}`]),
        ),
      }),
      section('Develop', {
        '/develop/architecture': 'Architecture',
        '/develop/commands': 'Building and testing',
        '/develop/adding-an-op': 'Adding an op',
        '/develop/writing-a-backend': 'Writing a backend',
      }),
    ],
  },
});
