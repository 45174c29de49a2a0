// The innermost loops of real products. They read and write matrices where they lie, and each element's terms
// are added in the same order wherever it falls in a tile.
#pragma once

#include "../common/simd.h"

namespace loglik::LOGLIK_ISA {

// So many sums, with a row of the right operand, fill the registers.
constexpr int kTileRows = kRegisters > 16 ? 8 : 4;
constexpr int kTileVectors = kVectorBytes > 16 || kRegisters > 16 ? 3 : 2;

// The width of the next tile, in whole vectors. It avoids leaving one vector alone, which runs slowly.
template <class T>
constexpr Index tile_width(Index columns_left) {
  const Index vectors = (size_t(columns_left) + kLanes<T> - 1) / kLanes<T>;
  return (vectors == 4 ? 2 : min<Index>(vectors, kTileVectors)) * kLanes<T>;
}

// WebAssembly's tiles are fastest with the left's terms side by side, and the right packed.
#if defined(__wasm__)
constexpr bool kCanPrefetch = false, kPrefersRows = true;
#else
constexpr bool kCanPrefetch = true, kPrefersRows = false;
#endif

// Runs of memory that will be wanted soon. Tiles fetch them bit by bit, while their arithmetic is busy.
class Upcoming {
 public:
  void add(uintptr_t address, uintptr_t bytes) { runs_[count_++] = {address, address + bytes}; }

  // The address of the next so many bytes, or 0.
  uintptr_t take(uintptr_t bytes) {
    if (count_ == 0) return 0;
    auto& run = runs_[count_ - 1];
    if ((run.next += bytes) >= run.end) count_--;
    return run.next - bytes;
  }

 private:
  int count_ = 0;
  struct {
    uintptr_t next, end;
  } runs_[3];
};

// out = left · right, or out += that, for up to `kTileRows` rows.
template <class T>
struct TileRow {
  // Each has its stride from one term to the next in `step`.
  const T* left;
  Index left_stride, left_step;
  // The first `columns_in_place` end on a tile's edge, and can be read in whole vectors.
  const T* right;
  Index right_step, columns_in_place;
  // The other columns: each tile's `[depth, tile_width]`, one after another.
  const T* packed;
  T* out;
  Index out_stride;
  Index rows, columns, depth;
  bool accumulates;
  // In bytes, from `left` to rows that will be wanted soon, or 0.
  Index lookahead = 0;
  Upcoming* upcoming = nullptr;

  void multiply() const;
};

// The same for operands that both have their terms side by side, with the vectors along the terms.
template <class T>
struct DotProducts {
  const T* left;
  Index left_stride;
  const T* right;
  Index right_stride;
  T* out;
  Index out_stride;
  Index rows, columns, depth;
  bool accumulates;

  void multiply() const;
};

}  // namespace loglik::LOGLIK_ISA
