import { turbo } from '../lib/build.js';
import { run } from '../lib/process.js';

export default function typecheck(): void {
  // A package is checked against the built types of its dependencies, which need no binaries.
  turbo('typecheck', { select: ['--continue'], skip: ['cpu', 'wasm', 'cuda'] });
  run(['tsc']);
}
