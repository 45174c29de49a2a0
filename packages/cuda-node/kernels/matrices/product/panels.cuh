// A panel is `Depth` values of k for `Extent` rows of an operand, in shared memory.
#pragma once

#include "../view.cuh"
#include "warp-instructions.cuh"

// The rows of an operand that a tile needs, from the next panel on. A line is a contiguous stretch of it.
template <class T>
struct Source {
  const T* next;
  Index lineStride;
  int rows;
  bool runsAlongDepth, isAligned;

  DEVICE Source(const View<T>& view, int rows) : next(view.data), rows(rows) {
    runsAlongDepth = view.columnStride == 1;
    lineStride = runsAlongDepth ? view.rowStride : view.columnStride;
    isAligned = (reinterpret_cast<Index>(next) | lineStride * sizeof(T)) % 16 == 0;
  }
  DEVICE void advance(int depth) { next += runsAlongDepth ? depth : depth * lineStride; }
};

// How a block copies `Lines` lines of `Length`: `Width` elements at once, with at most `MaxLanes` threads
// side by side. Element i of line j goes to j · `LineStep` + i · `ElementStep`.
template <int Threads, int Lines, int Length, int Width, int MaxLanes, int LineStep, int ElementStep>
struct LineCopy {
  static constexpr int kLanes = Length / Width < MaxLanes ? Length / Width : MaxLanes;
  static constexpr int kLinesAtOnce = Threads / kLanes, kSpan = kLanes * Width;
  static_assert(Length % kSpan == 0 && (Lines % kLinesAtOnce == 0 || Lines < kLinesAtOnce));

  // What lies beyond `lines` and `length` becomes 0. The loop of a steady fill has no other way of copying.
  template <bool IsSteady, class Staged, class T>
  DEVICE static void start(Staged* to, const Source<T>& source, int lines, int length) {
    unsigned thread = threadIdx.x;
    Index lineStride = source.lineStride;
    // Or the offsets of every way of copying are worked out before the loop, in more registers than there
    // are.
    if (!IsSteady) asm volatile("" : "+r"(thread), "+l"(lineStride));
    const int line = thread / kLanes, element = thread % kLanes * Width;
    if (kLinesAtOnce > Lines && line >= Lines) return;
    const T* from = source.next + line * lineStride + element;
    to += line * LineStep + element * ElementStep;
#pragma unroll(Width == 1 && sizeof(T) != 4 ? (Length / kSpan > 2 ? 2 : 8) : Lines)
    for (int j = 0; j < Lines; j += kLinesAtOnce, from += kLinesAtOnce * lineStride) {
#pragma unroll
      for (int i = 0; i < Length; i += kSpan) {
        Staged* const slot = to + j * LineStep + i * ElementStep;
        const bool counts = j < lines - line && i < length - element;
        if constexpr (Width > 1)
          copyStartAsync(slot, from + i, counts ? least(length - element - i, Width) : 0);
        else if constexpr (!std::is_same_v<Staged, T>)
          *slot = counts ? widen(from[i]) : 0;
        else if constexpr (sizeof(T) == 2)
          slot->bits = counts ? __ldg(&from[i].bits) : 0;
        else
          copyAsyncOrZero(slot, from + i, counts);
      }
    }
  }
};

// Rows are side by side whatever the operand's layout, so that a thread reads four at once.
template <class T, int Extent, int Depth>
struct DepthMajorPanel {
  using Staged = Compute<T>;
  static constexpr int kPitch = Extent + 4, kSize = Depth * kPitch;

  DEVICE static bool fillsQuickly(const Source<T>& source) {
    return source.runsAlongDepth || source.isAligned;
  }

  template <int Threads, bool IsSteady>
  DEVICE static void fill(Staged* to, const Source<T>& source, int depth) {
    using Transposing = LineCopy<Threads, Extent, Depth, 1, 16, 1, kPitch>;
    using Packed = LineCopy<Threads, Depth, Extent, sizeof(T) == 4 ? 4 : 1, 32, kPitch, 1>;
    using Unaligned = LineCopy<Threads, Depth, Extent, 1, 32, kPitch, 1>;
    if (source.runsAlongDepth)
      Transposing::template start<IsSteady>(to, source, source.rows, depth);
    else if (IsSteady || source.isAligned)
      Packed::template start<IsSteady>(to, source, depth, source.rows);
    else
      Unaligned::template start<IsSteady>(to, source, depth, source.rows);
  }
};

// The operand keeps its layout, since tensor cores' fragments can be read from either.
template <class T, int Extent, int Depth>
struct NaturalPanel {
  using Staged = T;
  // It keeps fragments free of bank conflicts.
  static constexpr int kPadding = sizeof(T) == 2 ? 8 : 4;
  static constexpr int kRowPitch = Depth + kPadding, kDepthPitch = Extent + kPadding;
  static constexpr int kSize = Extent * Depth + kPadding * (Extent > Depth ? Extent : Depth);

  DEVICE static int slot(bool runsAlongDepth, int row, int k) {
    return row * (runsAlongDepth ? kRowPitch : 1) + k * (runsAlongDepth ? 1 : kDepthPitch);
  }

  DEVICE static bool fillsQuickly(const Source<T>& source) { return source.isAligned; }

  template <int Threads, bool IsSteady, int Width>
  DEVICE static void fillBy(T* to, const Source<T>& source, int depth) {
    using AlongDepth = LineCopy<Threads, Extent, Depth, Width, 32, kRowPitch, 1>;
    using AlongRows = LineCopy<Threads, Depth, Extent, Width, 32, kDepthPitch, 1>;
    if (source.runsAlongDepth)
      AlongDepth::template start<IsSteady>(to, source, source.rows, depth);
    else
      AlongRows::template start<IsSteady>(to, source, depth, source.rows);
  }

  template <int Threads, bool IsSteady>
  DEVICE static void fill(T* to, const Source<T>& source, int depth) {
    if (IsSteady || source.isAligned)
      fillBy<Threads, IsSteady, 16 / sizeof(T)>(to, source, depth);
    else
      fillBy<Threads, false, 1>(to, source, depth);
  }
};
