// A block takes a series of any size.
#include "state-space.cuh"

// @kernels StateSpaceArguments: seriesInBlock seriesOffChip
SERIES_KERNELS(seriesInBlock, 256, 2, BlockTeam<true>)
SERIES_KERNELS(seriesOffChip, 256, 1, BlockTeam<false>)
