// A warpgroup's sums on their way to `out`, in boxes that are swizzled as the stages are.
#pragma once

#include "warpgroup-stages.cuh"

template <class Stored>
DEVICE Stored* inBox(SharedAddress box, int row, int column) {
  const unsigned byte = column * sizeof(Stored) ^ row % 8 * 16;
  return static_cast<Stored*>(__cvta_shared_to_generic(box + row * kLineBytes + byte));
}

template <class Stored, class T>
__device__ __noinline__ void storeBoxByThreads(const WarpgroupProductArguments<T>& args, int3 corner,
                                               SharedAddress box) {
  constexpr int kWidth = kLineBytes / sizeof(Stored);
  const int thread = threadIdx.x % 128, column = thread % kWidth;
  const int rows = corner.x + column < args.sizes.columns ? clampCount(args.sizes.rows - corner.y, kBox) : 0;
  Stored* const to =
      static_cast<Stored*>(args.out.data) + args.out.offset(corner.z, corner.y, corner.x + column);
  const Index stride = args.out.rowStride;
  const bool accumulate = args.out.accumulate;
  constexpr int kStep = 128 / kWidth, kAtOnce = 4;
#pragma unroll 1
  for (int first = thread / kWidth; first < rows; first += kAtOnce * kStep) {
    Stored values[kAtOnce];
#pragma unroll
    for (int i = 0, row = first; i < kAtOnce; i++, row += kStep) {
      values[i] = *inBox<Stored>(box, row, column);
      if constexpr (sizeof(Stored) == 4) values[i] += accumulate && row < rows ? to[row * stride] : -0.0f;
    }
#pragma unroll
    for (int i = 0, row = first; i < kAtOnce; i++, row += kStep) {
      if (row < rows) to[row * stride] = values[i];
    }
  }
}

// A warpgroup's 64 rows go out through its two boxes in turn.
template <class Stored, int Columns, class T>
DEVICE void storeSums(const WarpgroupProductArguments<T>& args, const float (&sums)[Columns / 2],
                      float factor, int3 corner, int group, SharedAddress& box, SharedAddress& otherBox) {
  constexpr int kWidth = kLineBytes / sizeof(Stored);
  const int row = warpIndex() % 4 * 16 + laneIndex() / 4, column = laneIndex() % 4 * 2;
  const bool leads = threadIdx.x % 128 == 0;
#pragma unroll
  for (int first = 0; first < Columns; first += kWidth, corner.x += kWidth) {
    if (corner.x >= args.sizes.columns) break;
    if (leads) awaitBoxesRead<1>();
    syncWarpgroup(group);
#pragma unroll
    for (int pair = 0; pair < kWidth / 4; pair++) {
      const float x = sums[first / 2 + 2 * pair] * factor, y = sums[first / 2 + 2 * pair + 1] * factor;
      Stored* const to = inBox<Stored>(box, row + pair % 2 * 8, column + pair / 2 * 8);
      if constexpr (std::is_same_v<Stored, Float16>)
        *reinterpret_cast<__half2*>(to) = __floats2half2_rn(x, y);
      else if constexpr (std::is_same_v<Stored, Bfloat16>)
        *reinterpret_cast<__nv_bfloat162*>(to) = __floats2bfloat162_rn(x, y);
      else
        *reinterpret_cast<float2*>(to) = {x, y};
    }
    publishToBulkCopies();
    syncWarpgroup(group);
    // Nothing else adds to these elements, so the sum has one order.
    if (!args.hasOutMap)
      storeBoxByThreads<Stored>(args, corner, box);
    else if (leads)
      storeBox(args.outMap, corner, box, args.out.accumulate);
    const SharedAddress used = box;
    box = otherBox;
    otherBox = used;
  }
}
