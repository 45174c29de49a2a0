import { selectWebGpuDriver } from '../scripts/lib/webgpu-driver.js';

/** The tests' processes inherit the choice. Where there is no driver, their suites say so. */
export function setup(): void {
  selectWebGpuDriver();
}
