import { readFileSync } from 'node:fs';
import { type DefaultTheme, defineConfig } from 'vitepress';
import { API_PAGES } from '../scripts/api-pages.js';
import { linkOf, titleOf } from '../scripts/benchmark-pages.js';
import { benchmarkRecords } from '../scripts/records.js';

const section = (text: string, pages: Record<string, string>): DefaultTheme.SidebarItem => ({
  text,
  items: Object.entries(pages).map(([link, title]) => ({ text: title, link })),
});

/** In the order of the table on the ops' first page. */
function opPages(): Record<string, string> {
  const index = readFileSync(new URL('../pages/ops/index.md', import.meta.url), 'utf8');
  const rows = index.matchAll(/^\| \[`(\w+)`\]\(\.\/([\w-]+)\.md\)/gm);
  return Object.fromEntries([...rows].map(([, op, page]) => [`/ops/${page}`, op!]));
}

export default defineConfig({
  title: 'loglik',
  description: 'Fast likelihood kernels for TypeScript',
  srcDir: 'pages',
  head: [['link', { rel: 'icon', href: '/logo.svg' }]],
  markdown: { math: true },
  // The packages use BigInt and private fields, and the search index is one large chunk.
  vite: { build: { target: 'es2022', chunkSizeWarningLimit: 1000 } },
  themeConfig: {
    logo: '/logo.svg',
    search: { provider: 'local' },
    outline: [2, 3],
    nav: [
      { text: 'Guide', link: '/guide/getting-started', activeMatch: '^/(guide|ops)/' },
      { text: 'Benchmarks', link: '/benchmarks/', activeMatch: '^/benchmarks/' },
      { text: 'Live', link: '/live' },
      { text: 'Reference', link: '/reference/', activeMatch: '^/reference/' },
    ],
    sidebar: [
      section('Guide', {
        '/guide/getting-started': 'Getting started',
        '/guide/backends': 'Choosing a backend',
        '/live': 'Try it live',
        '/guide/tensors': 'Tensors and operands',
        '/guide/memory': 'Memory',
        '/guide/errors': 'Errors',
        '/guide/frameworks': 'Frameworks',
        '/guide/porting': 'Coming from PyTorch and others',
        '/guide/accuracy': 'Accuracy',
        '/guide/limits': 'Limits',
      }),
      section('Ops', {
        '/ops/': 'What the ops share',
        ...opPages(),
      }),
      section('Benchmarks', {
        '/benchmarks/': 'Summary and method',
        ...Object.fromEntries(benchmarkRecords().map((run) => [linkOf(run), titleOf(run)])),
      }),
      section('Reference', {
        '/reference/support': 'Support table',
        '/reference/': 'API',
        ...Object.fromEntries(
          Object.keys(API_PAGES).map((name) => [`/reference/api/${name}`, `@loglik/${name}`]),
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
