import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { PAGES, ROOT, SITE, filesIn } from './pages.js';

// VitePress's own check covers neither anchors nor the sidebar.
test('every link in the built site leads to a page, and to its anchor', () => {
  const site = new Map(
    filesIn(SITE, '.html').map((file) => [`/${file}`, readFileSync(join(SITE, file), 'utf8')]),
  );
  expect(site.size).toBeGreaterThan(PAGES.length);
  const dead = [...site].flatMap(([page, html]) =>
    [...html.matchAll(/<a [^>]*?href="([^":]*)"/g)].flatMap(([, link]) => {
      const { pathname, hash } = new URL(link!, `file://${page}`);
      const target = site.get(pathname.replace(/\/$/, '/index.html'));
      const isAlive = target && (!hash || target.includes(` id="${decodeURIComponent(hash.slice(1))}"`));
      return isAlive ? [] : `${page}: ${link}`;
    }),
  );
  expect([...new Set(dead)]).toEqual([]);
});

test.for(PAGES)('the files that $path links to or names exist', ({ path, text }) => {
  const linked = [...text.matchAll(/\]\(([^):#]+)[^)]*\)/g)].map(([, link]) => join(dirname(path), link!));
  const named = [...text.matchAll(/`((?:packages|apps|examples)\/[\w./-]+)`/g)].map(([, file]) => file!);
  expect([...linked, ...named].filter((file) => !existsSync(join(ROOT, file)))).toEqual([]);
});
