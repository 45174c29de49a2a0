#pragma once

#include "../../common/kernel.cuh"

// Every thread of a row gets the sums of them all. `parity` flips from one row to the next.
template <class Sums, class Rate>
DEVICE void mergeRow(Sums& sums, int lanes, int cluster, int parity, Rate rate) {
  // Two of each, so that the next row's writes need no barrier of their own.
  __shared__ Sums ofWarps[2][16], ofBlock[2];
  sums.mergeLanes(least(lanes, 32), rate);
  if (lanes > 32) {
    if (laneIndex() == 0) ofWarps[parity][warpIndex()] = sums;
    __syncthreads();
    sums = ofWarps[parity][laneIndex() & (lanes / 32 - 1)];
    sums.mergeLanes(lanes / 32, rate);
  }
  if (cluster > 1) {
    if (threadIdx.x == 0) ofBlock[parity] = sums;
    syncCluster();
    sums = *inClusterBlock(ofBlock + parity, laneIndex() & (cluster - 1));
    sums.mergeLanes(cluster, rate);
  }
  __syncwarp();
}
