import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Extractor, ExtractorConfig } from '@microsoft/api-extractor';
import type { Package } from './packages.js';

/** Every declaration that a built package's main entry exposes, without its comments. */
export function reportOf({ name, folder }: Package): string {
  const scratch = mkdtempSync(join(tmpdir(), 'loglik-api-'));
  const config = ExtractorConfig.prepare({
    configObjectFullPath: undefined,
    packageJsonFullPath: join(folder, 'package.json'),
    configObject: {
      projectFolder: folder,
      mainEntryPointFilePath: 'dist/index.d.ts',
      compiler: { tsconfigFilePath: 'tsconfig.json' },
      newlineKind: 'lf',
      apiReport: {
        enabled: true,
        reportFileName: 'report',
        reportFolder: scratch,
        reportTempFolder: scratch,
        includeForgottenExports: true,
      },
    },
  });
  const { succeeded } = Extractor.invoke(config, {
    localBuild: true,
    messageCallback: (message) => void (message.handled = message.logLevel !== 'error'),
  });
  if (!succeeded) throw new Error(`Could not read the API of ${name}.`);
  const report = readFileSync(join(scratch, 'report.api.md'), 'utf8');
  rmSync(scratch, { recursive: true });
  // Adding or removing a comment is no change of API.
  return report.replace(/^ *\/\/ (@public.*|\(undocumented\).*|\(No @packageDocumentation.*)\n/gm, '');
}
