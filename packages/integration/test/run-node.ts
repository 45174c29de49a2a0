import { execFile } from 'node:child_process';
import { createRequire } from 'node:module';
import { fileURLToPath } from 'node:url';
import type { Subject } from './backends.js';

export interface Exit {
  /** `null` if it crashed, or was killed for not exiting. */
  code: number | null;
  output: string;
}

export function runNode(args: string[], timeout = 120_000): Promise<Exit> {
  return new Promise((resolve) => {
    const child = execFile(process.execPath, args, { timeout, killSignal: 'SIGKILL' }, (_, stdout, stderr) =>
      resolve({ code: child.exitCode, output: stdout + stderr }),
    );
  });
}

export const program = (name: string): string => fileURLToPath(new URL(`programs/${name}`, import.meta.url));

export const CONFORMANCE = createRequire(import.meta.url)
  .resolve('@loglik/conformance')
  .replace(/index\.cjs$/, 'cli.js');

const ADAPTER = new URL('../../webgpu/test/adapter.ts', import.meta.url).href;

/** Node's arguments for a program that takes a backend's name. A software GPU is set up as it is in these tests. */
export function onBackend(file: string, { name, isSoftwareGpu }: Subject): string[] {
  return [...(isSoftwareGpu ? ['--import', 'tsx', '--import', ADAPTER] : []), file, name];
}

export const conformanceOf = (subject: Subject): string[] => onBackend(CONFORMANCE, subject);
