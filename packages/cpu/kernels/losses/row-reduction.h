// The one reduction over classes, which serves crossEntropy and the softmax family.
// An op is written once against `Group`, and sees every per-position value as a vector.
#pragma once

#include "../common/math.h"
#include "row-tiles.h"
#include "softcap.h"

namespace loglik::LOGLIK_ISA {

// Some vectors of a slab: its `number`th along a row, or those of its `number`th class. `At` says how many.
template <class T, bool kAlong, class At>
struct Cell {
  using V = decltype(At{}.get(nullptr));

  LOGLIK_INLINE V first() const { return at.get(slab.first); }
  LOGLIK_INLINE V second() const { return at.get(slab.second); }
  LOGLIK_INLINE V out() const { return at.get(slab.out); }
  LOGLIK_INLINE void put(V value) const { at.put(slab.out, value); }

  // Across positions, where a cell has one class.
  LOGLIK_INLINE auto is_class(V classes) const { return classes == T(int(slab.begin + number)); }

  // From an array with one element a class.
  LOGLIK_INLINE V of_class(const T* values) const {
    return kAlong ? at.get(values + slab.begin) : all<V>(values[slab.begin + number]);
  }

  LOGLIK_INLINE void look_ahead(uintptr_t start, uintptr_t step) const {
    unrolled<divide_up(sizeof(V), kCacheLine)>(
        [&](auto line) LOGLIK_LAMBDA { touch(start + number * step + line * kCacheLine); });
  }

  LOGLIK_INLINE void look_ahead(const Lookahead& ahead) const {
    look_ahead(ahead.first, ahead.step), look_ahead(ahead.out, ahead.step);
  }

  const Slab<T>& slab;
  At at;
  Index number;
};

// Where Σ exp(logit - peak) is less than this, the peak's class is near-certain: the sum has rounded away
// much of what the other classes add.
constexpr double kCertainTotal = 1.0625;
// A second logit this close to the peak brings the sum above that.
constexpr double kRivalGap = 2.75;

template <class V>
struct Peak {
  V value;
  // False if every position is known to have a rival.
  bool may_be_certain;
};

// Σ exp(logit - peak), and that less the peak's 1, each with full relative accuracy.
template <class V>
struct ExponentialSums {
  V total, others;
  // False if no total is below `kCertainTotal`.
  bool may_be_certain;
};

// One position with its classes along the lanes, or a position in each lane of several vectors.
template <class T, bool kAlong>
struct Group {
  using Lanes = Vectors<T, kAlong ? 1 : kGroupVectors>;
  // A value for each position.
  using V = decltype(Lanes{}.get(nullptr));
  static constexpr Index kPositions = kAlong ? 1 : kGroupVectors * kLanes<T>;

  bool is_resident() const { return stage.tiling().is_resident(); }

  // These move per-position values between the group's lanes and an array over the tile.
  LOGLIK_INLINE V gather(const T* values) const {
    if constexpr (kAlong) return splat(values[place]);
    T lanes[kPositions];
    return Lanes{}.get(is_whole() ? values + place : collect(lanes, values));
  }

  LOGLIK_INLINE void scatter(T* values, V value) const {
    T lanes[sizeof(V) / sizeof(T)];
    Lanes{}.put(is_whole() ? values + place : lanes, value);
    for (Index lane = 0; !is_whole() && lane < positions(); lane++) values[place + lane * step] = lanes[lane];
  }

  struct LaneValues {
    explicit LOGLIK_INLINE LaneValues(V value) { Lanes{}.put(lanes, value); }
    LOGLIK_INLINE T operator[](Index lane) const { return lanes[lane]; }

    T lanes[sizeof(V) / sizeof(T)];
  };

  // The first operand at each position's class. Where that is negative, the lane holds anything.
  LOGLIK_INLINE V pick(const Index* classes) const {
    T lanes[kPositions];
    if (positions() < kPositions) fill(lanes, kPositions, T(0));
    if (is_resident()) {
      const Slab<T> slab = resident;
      for_lanes(classes, [&](Index lane, Index c) LOGLIK_LAMBDA {
        lanes[lane] = slab.first[max<Index>(c, 0) * slab.stride + lane];
      });
    } else {
      classes += place;
      const RowTiling& tiling = stage.tiling();
      for (Index lane = 0; lane < positions(); lane++) {
        const Index offset =
            tiling.layout.offset(position + lane) + max<Index>(classes[lane], 0) * tiling.layout.inner;
        lanes[lane] = T(read_number(tiling.operands.first, offset));
      }
      if (tiling.softcap != 0) cap_logits(lanes, lanes, positions(), T(tiling.softcap));
    }
    if constexpr (kAlong) return splat(lanes[0]);
    return Lanes{}.get(lanes);
  }

  // Calls update(output, lane) for the slab's output at each position's class.
  template <class Update>
  LOGLIK_INLINE void at_classes(const Slab<T> slab, const Index* classes, Update update) const {
    for_lanes(classes, [&](Index lane, Index c) LOGLIK_LAMBDA {
      c -= slab.begin;
      if (size_t(c) < size_t(slab.count)) update(slab.out[c * slab.stride + lane], lane);
    });
  }

  // The largest of the first operand. With a NaN among them it is one of the others, or NaN.
  LOGLIK_INLINE Peak<V> peak() const {
    const auto larger = [](auto a, auto b) LOGLIK_LAMBDA { return max(a, b); };
    const V lowest = all<V>(-kInfinity<T>);
    // Rivals come free: they are the peaks of the other lanes, or of every other class.
    if constexpr (kAlong) {
      V lanes = lowest;
      for_slabs([&](const Slab<T> slab) LOGLIK_LAMBDA {
        for_cells(slab, 0, cells(slab), [&](auto cell) LOGLIK_LAMBDA {
          lanes = max(lanes, merge(cell.at.or_else(cell.first(), -kInfinity<T>), larger));
        });
      });
      const V peak = splat(across_lanes(lanes, larger)[0]);
      return {peak, sum_lanes(where(peak - lanes < T(kRivalGap), all<V>(1))) < 2};
    } else {
      V even = lowest, odd = lowest;
      for_slabs([&](const Slab<T> slab) LOGLIK_LAMBDA {
        const auto logits = [&](Index c) LOGLIK_LAMBDA { return Lanes{c * slab.stride}.get(slab.first); };
        Index c = 0;
        for (; c + 1 < slab.count; c += 2) even = max(even, logits(c)), odd = max(odd, logits(c + 1));
        if (c < slab.count) even = max(even, logits(c));
      });
      return {max(even, odd), any(~(abs(even - odd) < T(kRivalGap)))};
    }
  }

  // Several sums in one pass: terms(cell, add) calls add(i, term) for each.
  template <int kCount, class Terms>
  LOGLIK_INLINE void sums(V (&totals)[kCount], Terms terms) const {
    constexpr Index kBlock = (kAlong ? kGroupVectors : 1) * kPlainTerms;
    const auto plus = [](auto a, auto b) LOGLIK_LAMBDA { return a + b; };
    Sum<V> blocks[kCount];
    Index count = 0;
    unrolled<kCount>([&](auto i) LOGLIK_LAMBDA { totals[i] = all<V>(0); });
    for_slabs([&](const Slab<T> slab) LOGLIK_LAMBDA {
      for (Index begin = 0, end = cells(slab); begin < end; begin += kBlock, count++) {
        V block[kCount];
        unrolled<kCount>([&](auto i) LOGLIK_LAMBDA { block[i] = all<V>(0); });
        for_cells(slab, begin, min(end, begin + kBlock), [&](auto cell) LOGLIK_LAMBDA {
          terms(cell, [&](int i, auto term) LOGLIK_LAMBDA {
            if constexpr (kAlong) block[i] = block[i] + merge(cell.at.or_else(term, 0), plus);
            if constexpr (!kAlong) block[i] = block[i] + term;
          });
        });
        // Short rows are one block, and their latency matters.
        unrolled<kCount>([&](auto i) LOGLIK_LAMBDA {
          count == 0 ? blocks[i].start(totals[i] = block[i]) : blocks[i].add(block[i]);
        });
      }
    });
    unrolled<kCount>([&](auto i) LOGLIK_LAMBDA {
      if (count > 1) totals[i] = blocks[i].value();
      if constexpr (kAlong) totals[i] = across_lanes(totals[i], plus);
    });
  }

  template <class Term>
  LOGLIK_INLINE V sum(Term term) const {
    V totals[1];
    sums(totals, [&](auto cell, auto add) LOGLIK_LAMBDA { add(0, term(cell)); });
    return totals[0];
  }

  // Σ exp(first - peak). If `is_saved`, which needs a resident group, the terms are left in the output.
  LOGLIK_INLINE V total_exponential(V peak, bool is_saved) const {
    return sum([&, ahead = ahead](auto cell)
                   LOGLIK_LAMBDA { return exponential(cell, peak, is_saved, ahead); });
  }

  // The same, and the part of the other classes. Each way gives the same bits.
  LOGLIK_INLINE ExponentialSums<V> sum_exponentials(const Peak<V>& peak, bool is_saved) const {
    const auto unless_peak = [](auto e) LOGLIK_LAMBDA { return where(e != T(1), e); };
    V totals[2];
    if (is_saved || !peak.may_be_certain) {
      totals[0] = total_exponential(peak.value, is_saved);
      if (!is_saved || !any(totals[0] < T(kCertainTotal))) return {totals[0], totals[0] - T(1), false};
      totals[1] = sum([&](auto cell) LOGLIK_LAMBDA { return unless_peak(cell.out()); });
    } else {
      sums(totals, [&, ahead = ahead](auto cell, auto add) LOGLIK_LAMBDA {
        const auto e = exponential(cell, peak.value, false, ahead);
        add(0, e), add(1, unless_peak(e));
      });
    }
    return {totals[0], select(totals[0] < T(kCertainTotal), totals[1], totals[0] - T(1)), true};
  }

  static LOGLIK_NOINLINE void put_exponentials(const Slab<T> slab, V peak) {
    put(slab, [&](auto cell) LOGLIK_LAMBDA { return exp_nonpositive(cell.first() - peak); });
  }

  // Calls body(slab), which fills the slab's output.
  template <class Body>
  LOGLIK_INLINE void write(Body body) const {
    for_slabs([&](const Slab<T> slab) LOGLIK_LAMBDA {
      body(slab);
      if (!is_resident()) stage.deliver(position, count, slab);
    });
  }

  // Sets each of the slab's outputs to value(cell).
  template <class Value>
  static LOGLIK_INLINE void put(const Slab<T> slab, Value value) {
    for_cells(slab, 0, cells(slab), [&](auto cell) LOGLIK_LAMBDA { cell.put(value(cell)); });
  }

  const RowStage<T>& stage;
  Slab<T> resident;
  Lookahead ahead;
  // The first lane's position, in the tensor and in the tile, and the tile's positions from lane to lane.
  Index position, place, step;
  Index count;

 private:
  LOGLIK_INLINE Index positions() const { return kAlong ? 1 : count; }
  LOGLIK_INLINE bool is_whole() const { return !kAlong && count == kPositions && step == 1; }

  // Calls body(lane, class) for each position.
  template <class Body>
  LOGLIK_INLINE void for_lanes(const Index* classes, Body body) const {
    classes += place;
    if (is_whole()) {
      LOGLIK_UNROLL
      for (Index lane = 0; lane < kPositions; lane++) body(lane, classes[lane]);
    } else {
      for (Index lane = 0, end = positions(), stride = step; lane < end; lane++)
        body(lane, classes[lane * stride]);
    }
  }

  LOGLIK_NOINLINE const T* collect(T* lanes, const T* values) const {
    for (Index lane = 0; lane < kPositions; lane++)
      lanes[lane] = lane < count ? values[place + lane * step] : 0;
    return lanes;
  }

  static LOGLIK_INLINE Index cells(const Slab<T>& slab) {
    return whole_cells(slab) + (kAlong && slab.count % kLanes<T>);
  }
  static LOGLIK_INLINE Index whole_cells(const Slab<T>& slab) {
    return kAlong ? slab.count / kLanes<T> : slab.count;
  }

  template <class Body>
  static LOGLIK_INLINE void for_cells(const Slab<T>& slab, Index begin, Index end, Body body) {
    using Several = Cell<T, kAlong, Vectors<T, kGroupVectors>>;
    if constexpr (kAlong) {
      const Index whole = min(end, whole_cells(slab));
      Index i = begin;
      for (; i + kGroupVectors <= whole; i += kGroupVectors) body(Several{slab, {i * kLanes<T>}, i});
      for (; i < whole; i++) body(Cell<T, true, Vectors<T>>{slab, {i * kLanes<T>}, i});
      if (i < end) body(Cell<T, true, PartVector<T>>{slab, {i * kLanes<T>, slab.count % kLanes<T>}, i});
    } else {
      for (Index i = begin; i < end; i++) body(Several{slab, {i * slab.stride}, i});
    }
  }

  template <class Body>
  LOGLIK_INLINE void for_slabs(Body body) const {
    const RowTiling& tiling = stage.tiling();
    for (Index begin = 0; begin < tiling.layout.classes; begin += tiling.slab_classes) {
      body(LOGLIK_UNLIKELY(!is_resident()) ? stage.fetch(position, count, begin) : resident);
    }
  }

  template <class Cells>
  static LOGLIK_INLINE auto exponential(Cells cell, V peak, bool is_saved, const Lookahead& ahead) {
    cell.look_ahead(ahead);
    const auto e = exp_nonpositive(cell.first() - peak);
    if (is_saved) cell.put(e);
    return e;
  }
};

// Calls op(group) for the groups of the tile that has `count` positions from `first` on.
template <class T, class Op>
void for_groups(const RowStage<T>& stage, Index first, Index count, const Op& op) {
  constexpr Index kWidth = Group<T, false>::kPositions;
  const RowTiling& tiling = stage.tiling();
  const RowOperands& operands = tiling.operands;
  const Index classes = tiling.layout.classes, inner = tiling.layout.inner;
  const uintptr_t element = size_of(operands.first.dtype);
  const bool fetches_out = operands.out && operands.out.dtype == operands.first.dtype && !tiling.is_streamed;
  // Input that lies `to_next` further on, and this output. Near the tensor's end it is only the first
  // element.
  const auto lookahead = [&](Index offset, Index to_next, Index step, Index steps) {
    if (tiling.layout.size() - offset - to_next <= step * (steps - 1)) offset = to_next = step = 0;
    const uintptr_t input = uintptr_t(operands.first.memory) + (offset + to_next) * element;
    return Lookahead{input, fetches_out ? uintptr_t(operands.out.memory) + offset * element : input,
                     step * element};
  };

  if (tiling.form == RowTiling::Form::kAlong) {
    // Further on than the second-level cache could keep, a line would only be fetched twice.
    const Index distance = min<Index>(max<Index>(classes, 1024), 1 << 16);
    for (Index place = 0; place < count; place++) {
      const Index position = first + place;
      const Slab<T> slab = tiling.is_resident() ? stage.fetch(position, 1, 0) : Slab<T>{};
      const Lookahead ahead =
          lookahead(position * classes + 256, distance - 256, kLanes<T>, classes / kLanes<T> + 1);
      op(Group<T, true>{stage, slab, ahead, position, place, 1, 1});
      if (tiling.is_resident() && operands.out) stage.deliver(position, 1, slab);
    }
    return;
  }

  const Slab<T> tile = tiling.is_resident() ? stage.fetch(first, count, 0) : Slab<T>{};
  const bool is_transposed = tiling.form == RowTiling::Form::kTransposed;
  const Index step = is_transposed ? inner : 1, origin = tiling.layout.offset(first);
  for (Index start = 0; start < count; start += kWidth * step) {
    const Index lanes = step == 1 ? min(kWidth, count - start) : min(kWidth, (count - start) / step);
    for (Index within = 0; within < step; within++) {
      const Index shift = is_transposed ? start * classes + within * kWidth : start;
      Slab<T> slab = tile;
      if (tiling.is_resident()) slab.first += shift, slab.second += shift, slab.out += shift;
      const Lookahead ahead = is_transposed ? lookahead(origin + (start + within * kWidth) * classes,
                                                        count * classes, kWidth, classes)
                                            : lookahead(origin + shift, count, inner, classes);
      op(Group<T, false>{stage, slab, ahead, first + start + within, start + within, step, lanes});
    }
  }
  if (tiling.is_resident() && operands.out) stage.deliver(first, count, tile);
}

// Calls body(stage, first, count, tally) for each tile. `workspace` is what `row_workspace` gave.
template <class T, class Body>
Totals for_row_tiles(const Context& context, const RowTiling& tiling, T* workspace, Body body) {
  return tally_ranges(context, tiling.schedule, [&](Index begin, Index end, int worker, Tally& tally) {
    const RowStage<T> stage(tiling, workspace, worker);
    for (Index tile = begin; tile < end; tile++) {
      const Index first = tile * tiling.tile_positions;
      body(stage, first, min(tiling.tile_positions, tiling.layout.positions - first), tally);
    }
    if (tiling.is_streamed) finish_streaming();
  });
}

template <class T>
T* row_workspace(Context& context, const RowTiling& tiling) {
  return context.workspace<T>(double(tiling.schedule.workers) * tiling.buffers * tiling.buffer_size);
}

// @arguments
struct RowMap {
  ClassLayout layout;
  RowOperands operands;
};

// The whole kernel of an op that is no loss. op_for(T{}, first) gives the op of the tile from that position
// on.
template <class OpFor>
void reduce_rows(Context& context, const RowMap& plan, OpFor op_for) {
  with_compute_type(plan.operands.first.dtype, [&](auto zero) {
    using T = decltype(zero);
    const RowTiling tiling(context, plan.layout, plan.operands, kDtypeOf<T>);
    T* workspace = row_workspace<T>(context, tiling);
    if (!workspace) return;
    for_row_tiles(context, tiling, workspace,
                  [&](const RowStage<T>& stage, Index first, Index count, Tally&) {
                    for_groups(stage, first, count, op_for(zero, first));
                  });
  });
}

template <class Op>
void map_rows(Context& context, const RowMap& plan, Op op) {
  reduce_rows(context, plan, [&](auto, Index) { return op; });
}

}  // namespace loglik::LOGLIK_ISA
