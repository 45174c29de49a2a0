// Brings the positions of an `[outer, classes, inner]` tensor into the cache, in a form that fills vectors.
#pragma once

#include "class-loss.h"

namespace loglik::LOGLIK_ISA {

// The vectors that a row reduction has in flight. Across positions, they hold at most 32 of them.
constexpr int kGroupVectors = kVectorBytes == 64 ? 2 : 4;

// One or two inputs and at most one output, all of the layout's shape.
// @arguments
struct RowOperands {
  Typed first, second, out;
};

// A range of classes in memory of type T. `out` may be the same memory as `first`.
template <class T>
struct Slab {
  const T* first;
  const T* second;
  T* out;
  Index begin, count;
  // From one class to the next.
  Index stride;
};

// Memory that will be wanted soon, to be fetched a `step` at a time while the arithmetic is busy.
struct Lookahead {
  uintptr_t first, out, step;
};

// How a layout is cut into tiles of positions.
struct RowTiling {
  enum class Form {
    // Vectors run along one position's classes.
    kAlong,
    // Vectors have one class of several positions. They come from whole blocks of `[classes, inner]`...
    kTransposed,
    // ...or from runs along `inner`.
    kRuns,
  };

  RowTiling(const Context& context, const ClassLayout& layout, const RowOperands& operands, Dtype compute,
            double softcap = 0);

  bool is_resident() const { return slab_classes == layout.classes; }

  const ClassLayout& layout;
  RowOperands operands;
  // Unless it is 0, `first` is staged capped, and `out` is a gradient that is taken back through the cap.
  double softcap;
  Form form;
  Index tile_positions;
  // Fewer than all when they do not fit: each pass then stages them again.
  Index slab_classes;
  // Elements in each of a worker's buffers, and how many of those it has.
  Index buffer_size, buffers;
  // Whether the output goes past the caches.
  bool is_streamed = false;
  Schedule schedule;
};

template <class T>
class RowStage {
 public:
  RowStage(const RowTiling& tiling, T* workspace, int worker)
      : tiling_(tiling), buffer_(workspace + worker * tiling.buffers * tiling.buffer_size) {}

  // Stages `count` positions from `position` on, and the slab of classes from `begin` on.
  Slab<T> fetch(Index position, Index count, Index begin) const;
  // Delivers what was put in its `out`.
  void deliver(Index position, Index count, const Slab<T>& slab) const;

  const RowTiling& tiling() const { return tiling_; }

 private:
  const T* fetch_operand(Typed from, T* buffer, Index position, Index count, const Slab<T>& slab) const;
  // How much of a buffer the slab takes.
  Index extent(const Slab<T>& slab) const {
    return tiling_.form == RowTiling::Form::kAlong ? slab.count : tiling_.buffer_size;
  }
  T* spare_buffer() const { return buffer_ + (tiling_.buffers - 1) * tiling_.buffer_size; }

  const RowTiling& tiling_;
  T* buffer_;
};

}  // namespace loglik::LOGLIK_ISA
