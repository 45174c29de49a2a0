// Installs every system package that the checks use, or fails with the commands to run.
import { demand } from '../lib/system-packages.js';

export default function setup(): void {
  demand('cmake', 'ccache', 'cpu', 'wasm', 'browser', 'webgpu', 'arm64', 'format');
}
