// A package of a few kernel files in a temporary folder, and the compilers that judge what is generated for it.
import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import ts from 'typescript';
import { onTestFinished } from 'vitest';
import { generateArguments } from '../src/index.js';

export function write(folder: string, files: Record<string, string>): void {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), text);
  }
}

export function generated(backend: 'cpu' | 'cuda', kernels: Record<string, string>): string {
  const folder = mkdtempSync(join(tmpdir(), 'loglik-arguments-'));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  write(join(folder, 'kernels'), kernels);
  generateArguments(folder, backend);
  return folder;
}

/** The compiler's complaints, if it fails. The generated CUDA is plain C++, so it needs no nvcc. */
export function compile(folder: string, args: string[], compiler = process.env.CXX ?? 'c++'): string {
  const flags = ['-std=c++17', '-DLOGLIK_ISA=baseline', '-Ibuild/generated', '-Ikernels', '-xc++', ...args];
  const { status, stderr, error } = spawnSync(compiler, flags, { cwd: folder, encoding: 'utf8' });
  if (error) throw error;
  return status === 0 ? '' : stderr;
}

/** The lines of `program` that do not type-check. The generated file must. */
export function linesRefused(folder: string, program: string): string[] {
  write(folder, { 'src/use.ts': program });
  const options = { strict: true, noUncheckedIndexedAccess: true, lib: ['lib.es2022.d.ts'], types: [] };
  const errors = ts.getPreEmitDiagnostics(ts.createProgram([join(folder, 'src/use.ts')], options));
  const lines = errors.map(
    ({ file, start }) => file!.text.split('\n')[file!.getLineAndCharacterOfPosition(start!).line]!,
  );
  return [...new Set(lines)];
}
