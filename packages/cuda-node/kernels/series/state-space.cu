// A block takes a series of any size.
#include "kalman-steps.cuh"
#include "state-space.cuh"

// @kernels StateSpaceArguments: seriesInBlock seriesOffChip
SERIES_KERNELS(seriesInBlock, 256, 2, KalmanSteps<BlockTeam<true>>)
SERIES_KERNELS(seriesOffChip, 256, 1, KalmanSteps<BlockTeam<false>>)
