// Installs every system package that CI uses, or fails with the commands to run. `setup arm64` adds the cross compiler.
import { demand } from '../lib/system-packages.js';

export default function setup(args: string[]): void {
  demand('cmake', 'ccache', 'cpu', 'wasm', 'browser', 'webgpu', 'format');
  if (args.includes('arm64')) demand('arm64');
}
