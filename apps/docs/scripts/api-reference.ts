import { fileURLToPath } from 'node:url';
import { Application, Converter, ReflectionKind, type TypeDocOptions } from 'typedoc';
import type { PluginOptions } from 'typedoc-plugin-markdown';
import { API_PAGES } from './api-pages.js';
import { giveEachOpAPage } from './api-ops.js';

const pathOf = (relative: string): string => fileURLToPath(new URL(relative, import.meta.url));

export async function writeApiReference(out: string): Promise<void> {
  const options: TypeDocOptions & PluginOptions = {
    plugin: ['typedoc-plugin-markdown'],
    tsconfig: pathOf('../tsconfig.api.json'),
    entryPoints: Object.values(API_PAGES).map((source) => pathOf(`../../../packages/${source}`)),
    out,
    name: 'Packages',
    readme: 'none',
    router: 'member',
    entryFileName: 'index',
    logLevel: 'Warn',
    groupOrder: ['Ops', 'Functions', '*'],
    sort: ['source-order'],
    // Each package's own type check covers this, with its own libraries.
    skipErrorChecking: true,
    disableSources: true,
    // The backends re-export core.
    excludeReferences: true,
    excludeExternals: true,
    externalPattern: ['**/node_modules/**'],
    hidePageHeader: true,
    hideBreadcrumbs: true,
    useCodeBlocks: true,
    useHTMLAnchors: true,
    sanitizeComments: true,
    expandParameters: true,
    parametersFormat: 'table',
    interfacePropertiesFormat: 'table',
    classPropertiesFormat: 'table',
    typeDeclarationFormat: 'table',
    tableColumnSettings: {
      hideDefaults: true,
      hideInherited: true,
      hideModifiers: true,
      hideOverrides: true,
    },
    pageTitleTemplates: { module: '@loglik/{name}' },
  };
  const app = await Application.bootstrapWithPlugins(options);
  app.converter.on(Converter.EVENT_CREATE_DECLARATION, (_, reflection) => {
    if (reflection.kind !== ReflectionKind.Module) return;
    const page = Object.entries(API_PAGES).find(([, source]) =>
      [source.replace(/\.ts$/, ''), source.replace('/index.ts', '')].includes(reflection.name),
    );
    if (page) reflection.name = page[0];
  });
  app.converter.on(Converter.EVENT_RESOLVE_BEGIN, ({ project }) => giveEachOpAPage(project));
  const project = await app.convert();
  if (project) await app.generateOutputs(project);
  if (!project || app.logger.hasErrors()) throw new Error('Could not generate the API reference.');
}
