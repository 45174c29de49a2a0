// Builds everything that this machine has compilers for. Arguments go to turbo.
import { turbo } from '../lib/build.js';

export default function build(args: string[]): void {
  turbo('build', { select: args });
}
