import { run } from '../lib/process.js';

export default function lint(args: string[]): void {
  run(['oxlint', '--deny-warnings', ...args]);
}
