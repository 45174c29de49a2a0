import type { AllPlans, CurrentKernelName, Fault, Scratch } from '@loglik/core/backend';
import type { Memory } from '../device/engine.js';
import type { Launcher } from '../device/launcher.js';

/** Turns a plan into its kernel's arguments, and runs it. */
export type CpuKernel<Name extends CurrentKernelName> = (
  launcher: Launcher,
  plan: AllPlans<Memory>[Name],
  scratch: Scratch<Memory>,
) => Fault | undefined;
