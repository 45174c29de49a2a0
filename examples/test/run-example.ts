import { execFile } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';

/** Runs a built example as a user would, and gives what it printed. */
export async function runExample(name: string, ...args: string[]): Promise<string> {
  const program = fileURLToPath(new URL(`../dist/${name}.js`, import.meta.url));
  return (await promisify(execFile)(process.execPath, [program, ...args])).stdout;
}

/** Every number that follows `label: `. */
export function figures(output: string, label: string): number[] {
  return output.split(`${label}: `).slice(1).map(parseFloat);
}
