// A thread takes a series of up to 4 states and 2 numbers a step. A symbol's size is those two digits.
#include "kalman-steps.cuh"
#include "state-space.cuh"

// @kernels StateSpaceArguments: seriesInThread
#define SERIES_IN_THREAD(M)                                                  \
  SERIES_KERNELS(seriesInThread##M##1, 64, 1, KalmanSteps<ThreadTeam<M, 1>>) \
  SERIES_KERNELS(seriesInThread##M##2, 64, 1, KalmanSteps<ThreadTeam<M, 2>>)
SERIES_IN_THREAD(1)
SERIES_IN_THREAD(2)
SERIES_IN_THREAD(3)
SERIES_IN_THREAD(4)
