// Points, laid out so that a warp's loads of one feature are few lines, at an offset that is quick to find.
#pragma once

#include "../common/kernel.cuh"

constexpr int kBlockPoints = 8;

// One feature after another of two neighbouring points.
template <class T>
struct PointPair {
  const T* data;

  DEVICE Run<T, 2> operator[](unsigned feature) const {
    return *reinterpret_cast<const Run<T, 2>*>(data + Index(feature) * kBlockPoints);
  }
};

// Sets of `count` points, as [sets, blocks, features, 8]. The last point also fills its block.
// @arguments
template <class T>
struct PointBlocks {
  T* data;
  Index count, blockStride, setStride;

  DEVICE T* at(Index set, Index point) const {
    return data + set * setStride + (point >> 3) * blockStride + (point & 7);
  }
  // A pair past the end is the last again.
  DEVICE PointPair<T> pairAt(Index set, Index first) const {
    return {computedOnce(at(set, least(first, (count - 1) & ~1)))};
  }
};
