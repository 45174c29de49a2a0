// A warp takes a series of up to 16 states and one number a step. It needs the tensor cores of sm_80.
#include "state-space.cuh"
#include "warp-steps.cuh"

// @kernels StateSpaceArguments: seriesInWarp
SERIES_KERNELS(seriesInWarp, 32, 8, WarpSteps)
