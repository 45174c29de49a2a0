import { fileURLToPath } from 'node:url';
import spawn from 'cross-spawn';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Where the user typed the command, which their relative paths start from. npm itself moves to the root. */
export const USER_FOLDER = process.env.INIT_CWD ?? process.cwd();

/** The items of an environment variable, between commas. */
export const listIn = (variable: string): string[] => process.env[variable]?.split(',').filter(Boolean) ?? [];

export type Command = readonly [program: string, ...args: string[]];

export interface RunOptions {
  cwd?: string;
  env?: NodeJS.ProcessEnv;
}

function start([program, ...args]: Command, { cwd = ROOT, env }: RunOptions, stdio: 'inherit' | 'pipe') {
  const options = { cwd, stdio, env: { ...process.env, ...env }, maxBuffer: 2 ** 28 };
  return spawn.sync(program, args, { ...options, encoding: 'utf8' });
}

/** Runs a command in view. It explains its own failure, so the error thrown for that has no message. */
export function run(command: Command, options: RunOptions = {}): void {
  const { status, signal, error } = start(command, options, 'inherit');
  if (status !== 0) throw new Error(error?.message ?? (signal ? `${command[0]} ended on ${signal}` : ''));
}

/** Gives what a command printed. If it fails, that is in the error. */
export function capture(command: Command, options: RunOptions = {}): string {
  const { status, stdout, stderr, error } = start(command, options, 'pipe');
  if (status !== 0) throw new Error(`${command.join(' ')} failed:\n${error?.message ?? stdout + stderr}`);
  return stdout;
}

export function succeeds(command: Command, options: RunOptions = {}): boolean {
  return start(command, options, 'pipe').status === 0;
}
