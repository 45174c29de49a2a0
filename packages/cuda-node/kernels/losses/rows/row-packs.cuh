#pragma once

#include "../../common/pack.cuh"

// The packs that a contiguous row touches. What they hold of its neighbours reads as masked.
template <class T>
struct RowPacks {
  static constexpr int P = kPack<T>;
  // The flat index of class 0, and the elements before it in its pack.
  Index start;
  int classes, lead;

  DEVICE RowPacks(Index position, int classes)
      : start(position * classes), classes(classes), lead(start & (P - 1)) {}

  DEVICE int count() const { return classes > 0 ? unsigned(lead + classes + P - 1) / P : 0; }
  DEVICE int firstClass(int pack) const { return pack * P - lead; }
  DEVICE bool has(int c) const { return unsigned(c) < unsigned(classes); }
  DEVICE bool isWhole(int pack) const { return firstClass(pack) >= 0 && firstClass(pack) + P <= classes; }

  __device__ __noinline__ static uint4 gather(const T* row, int first, int classes) {
    Run<T, P> run;
#pragma unroll
    for (int i = 0; i < P; i++)
      run.at[i] = unsigned(first + i) < unsigned(classes) ? row[first + i] : narrow<T>(-Compute<T>(INFINITY));
    return bitCast<uint4>(run);
  }

  __device__ __noinline__ static void scatter(T* row, uint4 bits, int first, int classes) {
    const auto run = bitCast<Run<T, P>>(bits);
#pragma unroll
    for (int i = 0; i < P; i++) {
      if (unsigned(first + i) < unsigned(classes)) row[first + i] = run.at[i];
    }
  }

  DEVICE uint4 load(const T* tensor, int pack) const {
    if (!isWhole(pack) || !isAligned(tensor)) return gather(tensor + start, firstClass(pack), classes);
    return *reinterpret_cast<const uint4*>(tensor + start + firstClass(pack));
  }

  // Starts a pack on its way to shared memory.
  DEVICE void stage(uint4* to, const T* tensor, int pack) const {
    if (isWhole(pack) && isAligned(tensor))
      copyAsync(to, reinterpret_cast<const uint4*>(tensor + start + firstClass(pack)));
    else
      *to = gather(tensor + start, firstClass(pack), classes);
  }

  DEVICE void store(T* tensor, int pack, uint4 bits) const {
    if (isWhole(pack) && isAligned(tensor))
      storeGlobal(tensor + start + firstClass(pack), bits);
    else
      scatter(tensor + start, bits, firstClass(pack), classes);
  }
};
