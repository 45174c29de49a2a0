// How a tile's operands reach shared memory, a panel at a time.
#pragma once

#include "fma-tile.cuh"
#include "product/warp-instructions.cuh"

// `rows` rows of a view. Entries outside `triangle` are 0. The matrix's diagonal is where k = m + `diagonal`.
template <class T>
struct Strip {
  View<T> view;
  int rows;
  Triangle triangle = Triangle::kFull;
  int diagonal = 0;

  template <int S>
  DEVICE bool isWhole(int start, int end) const {
    return start + kPanelDepth <= end && isInTriangle(triangle, S, start - diagonal) &&
           isInTriangle(triangle, 0, start - diagonal + kPanelDepth);
  }

  template <int S, bool AlongK, class Panel>
  DEVICE void stageElements(const Panel& panel, int start, int end) const {
    constexpr int kStepM = AlongK ? 2 * S / kPanelDepth : 0, kStepK = AlongK ? 0 : 2;
    // Where this is the rarer way, its offsets must not hold registers through the loop.
    const unsigned thread = kUsesMma<T> ? computedOnce(int(threadIdx.x)) : threadIdx.x;
    const int m = AlongK ? thread / kPanelDepth : thread % S, k = AlongK ? thread % kPanelDepth : thread / S;
    const T* from = view.at(0, m, start + k).data;
    const Index step = AlongK ? kStepM * view.rowStride : kStepK * view.columnStride;
    if (rows == S && isWhole<S>(start, end)) {
#pragma unroll
      for (int i = 0; i < 8; i++, from += step)
        copyAsync(panel.values + panel.slot(m + i * kStepM, k + i * kStepK), from);
      return;
    }
#pragma unroll 2
    for (int i = 0; i < 8; i++, from += step) {
      const int row = m + i * kStepM, column = start + k + i * kStepK;
      const bool counts = row < rows && column < end && isInTriangle(triangle, row, column - diagonal);
      copyAsyncOrZero(panel.values + panel.slot(row, column - start), from, counts);
    }
  }
};

// Each call of `stage` starts the thread's share of the next panel on its way, with 0 from `end` on.
template <class Panel>
struct Feed;

template <class T, int S>
struct Feed<FmaPanel<T, S>> {
  const Strip<T>& strip;

  DEVICE Feed(const Strip<T>& rows, int, int) : strip(rows) {}

  DEVICE void stage(T* memory, int start, int end) {
    if (strip.view.runsAlongRows())
      strip.template stageElements<S, true>(FmaPanel<T, S>(memory, strip.view), start, end);
    else
      strip.template stageElements<S, false>(FmaPanel<T, S>(memory, strip.view), start, end);
  }
};

// Whole, aligned panels move 16 bytes at a time. A block that others wait for is as slow as this is long, so
// all that can be is worked out once.
template <class T, int S, bool AlongK>
struct Feed<MmaPanel<T, S, AlongK>> {
  using Panel = MmaPanel<T, S, AlongK>;
  static constexpr int W = 16 / sizeof(T), kLanes = (AlongK ? kPanelDepth : S) / W, kLines = 2 * S / kLanes;
  const Strip<T>& strip;
  const T* from;
  Index lineStep;
  int slot, rowsLeft, firstWhole, lastWhole;

  DEVICE Feed(const Strip<T>& rows, int begin, int end) : strip(rows) {
    const View<T>& view = strip.view;
    const Panel panel(nullptr, view);
    const Index lineStride = AlongK ? view.rowStride : view.columnStride;
    const int line = threadIdx.x / kLanes, element = threadIdx.x % kLanes * W;
    const int m = AlongK ? line : element, k = AlongK ? element : line;
    from = view.at(0, m, begin + k).data - panel.flip;
    lineStep = computedOnce(kLines * lineStride);
    slot = computedOnce(panel.slot(m, k) & -W);
    rowsLeft = strip.rows - m;
    const bool isAligned =
        (reinterpret_cast<Index>(view.data - panel.flip) | lineStride * sizeof(T)) % 16 == 0;
    firstWhole = computedOnce(!isAligned || (!AlongK && strip.rows % W != 0) ? end
                              : strip.triangle == Triangle::kUpper           ? strip.diagonal + S
                                                                             : 0);
    lastWhole =
        computedOnce((strip.triangle == Triangle::kLower ? least(end, strip.diagonal) : end) - kPanelDepth);
  }

  DEVICE void stage(T* memory, int start, int end) {
    const T* next = from = computedOnce(from);
    if (start >= firstWhole && start <= lastWhole) {
#pragma unroll
      for (int i = 0; i < 8 / W * kLines; i += kLines, next += lineStep) {
        const int m = AlongK ? i : 0;
        copyStartAsync(memory + Panel::moved(slot, m, i - m), next, m < rowsLeft ? W : 0);
      }
    } else {
      strip.template stageElements<S, AlongK>(Panel(memory, strip.view), start, end);
    }
    from += AlongK ? kPanelDepth * strip.view.columnStride : 8 / W * lineStep;
  }
};
