// The one reduction over classes, which serves crossEntropy, logSoftmax and its backward.
// An op is written once against `Group`, and sees every per-position value as a vector.
#pragma once

#include "row-tiles.h"

namespace loglik::LOGLIK_ISA {

// A vector of a slab. `At` is a `WholeVector` or `PartVector`.
template <class T, bool kAlong, class At>
struct Cell {
  LOGLIK_INLINE Vec<T> first() const { return at.get(slab.first); }
  LOGLIK_INLINE Vec<T> second() const { return at.get(slab.second); }
  LOGLIK_INLINE Vec<T> out() const { return at.get(slab.out); }
  LOGLIK_INLINE void put(Vec<T> value) const { at.put(slab.out, value); }

  // From an array with one element a class.
  LOGLIK_INLINE Vec<T> of_class(const T* values) const {
    return kAlong ? at.get(values + slab.begin) : splat(values[slab.begin + number]);
  }

  LOGLIK_INLINE void look_ahead(const Lookahead& ahead) const {
    prefetch(ahead.first + number * ahead.step);
    prefetch(ahead.out + number * ahead.step);
  }

  const Slab<T>& slab;
  At at;
  Index number;
};

// One position with its classes along the lanes, or a position a lane.
template <class T, bool kAlong>
struct Group {
  using V = Vec<T>;

  bool is_resident() const { return stage.tiling().is_resident(); }

  // These move per-position values between the group's lanes and an array over the tile.
  LOGLIK_INLINE V gather(const T* values) const {
    if constexpr (kAlong) return splat(values[place]);
    if (step == 1) return load_up_to(values + place, count);
    V gathered{};
    for (Index lane = 0; lane < count; lane++) gathered[lane] = values[place + lane * step];
    return gathered;
  }

  LOGLIK_INLINE void scatter(T* values, V value) const {
    if (!kAlong && step == 1) return store_up_to(values + place, value, count);
    for (Index lane = 0; lane < lanes(); lane++) values[place + lane * step] = value[lane];
  }

  // The first operand at each position's class. Where that is negative, the lane holds anything.
  LOGLIK_INLINE V pick(const Index* classes) const {
    V picked{};
    if (!kAlong && count == kLanes<T> && is_resident()) {
      LOGLIK_UNROLL
      for (int lane = 0; lane < kLanes<T>; lane++) {
        picked[lane] =
            resident.first[LOGLIK_ISA::max<Index>(classes[place + lane * step], 0) * resident.stride + lane];
      }
      return picked;
    }
    const RowTiling& tiling = stage.tiling();
    T values[kLanes<T>] = {};
    for (Index lane = 0; lane < lanes(); lane++) {
      const Index c = LOGLIK_ISA::max<Index>(classes[place + lane * step], 0);
      values[lane] = is_resident()
                         ? resident.first[c * resident.stride + lane]
                         : T(read_number(tiling.operands.first,
                                         tiling.layout.offset(position + lane) + c * tiling.layout.inner));
    }
    return kAlong ? splat(values[0]) : load(values);
  }

  // Subtracts from the slab's output at each position's class.
  LOGLIK_INLINE void subtract_at(const Slab<T>& slab, const Index* classes, V amounts) const {
    T values[kLanes<T>];
    store(values, amounts);
    for (Index lane = 0; lane < lanes(); lane++) {
      const Index c = classes[place + lane * step] - slab.begin;
      if (size_t(c) < size_t(slab.count)) slab.out[c * slab.stride + lane] -= values[lane];
    }
  }

  // The largest of the first operand. With a NaN among them it is one of the others, or NaN.
  LOGLIK_INLINE V max() const {
    const auto larger = [](V a, V b) LOGLIK_LAMBDA { return LOGLIK_ISA::max(a, b); };
    V peak = splat(-kInfinity<T>);
    for_slabs([&](const Slab<T> slab) LOGLIK_LAMBDA {
      peak =
          fold<4>(slab, 0, cells(slab), peak, larger, [](auto cell) LOGLIK_LAMBDA { return cell.first(); });
    });
    return kAlong ? splat(across_lanes(peak, larger)[0]) : peak;
  }

  template <class Term>
  LOGLIK_INLINE V sum(Term term) const {
    const auto plus = [](V a, V b) LOGLIK_LAMBDA { return a + b; };
    Sum<V> sum{};
    for_slabs([&](const Slab<T> slab) LOGLIK_LAMBDA {
      for (Index begin = 0, end = cells(slab); begin < end; begin += 2 * kPlainTerms) {
        sum.add(fold<2>(slab, begin, min(end, begin + 2 * kPlainTerms), V{}, plus, term));
      }
    });
    return kAlong ? across_lanes(sum.value(), plus) : sum.value();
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
    const auto visit = [&](auto cell) LOGLIK_LAMBDA { cell.put(value(cell)); };
    const Index whole = whole_cells(slab);
    for (Index i = 0; i < whole; i++) visit(whole_cell(slab, i));
    if constexpr (kAlong) {
      if (whole < cells(slab)) visit(last_cell(slab));
    }
  }

  const RowStage<T>& stage;
  Slab<T> resident;
  Lookahead ahead;
  // The first lane's position, in the tensor and in the tile, and the tile's positions from lane to lane.
  Index position, place, step;
  Index count;

 private:
  LOGLIK_INLINE Index lanes() const { return kAlong ? 1 : count; }

  static LOGLIK_INLINE Index cells(const Slab<T>& slab) {
    return whole_cells(slab) + (kAlong && slab.count % kLanes<T>);
  }
  static LOGLIK_INLINE Index whole_cells(const Slab<T>& slab) {
    return kAlong ? slab.count / kLanes<T> : slab.count;
  }

  static LOGLIK_INLINE auto whole_cell(const Slab<T>& slab, Index i) {
    return Cell<T, kAlong, WholeVector<T>>{slab, {i * (kAlong ? kLanes<T> : slab.stride)}, i};
  }

  static LOGLIK_INLINE auto last_cell(const Slab<T>& slab) {
    const Index i = whole_cells(slab);
    return Cell<T, kAlong, PartVector<T>>{slab, {i * kLanes<T>, slab.count % kLanes<T>}, i};
  }

  template <class Body>
  LOGLIK_INLINE void for_slabs(Body body) const {
    const RowTiling& tiling = stage.tiling();
    for (Index begin = 0; begin < tiling.layout.classes; begin += tiling.slab_classes) {
      body(LOGLIK_UNLIKELY(!is_resident()) ? stage.fetch(position, count, begin) : resident);
    }
  }

  // Combining `start` in more than once must be harmless.
  template <int kChains, class Combine, class Term>
  static LOGLIK_INLINE V fold(const Slab<T>& slab, Index begin, Index end, V start, Combine combine,
                              Term term) {
    V chains[kChains];
    LOGLIK_UNROLL
    for (int chain = 0; chain < kChains; chain++) chains[chain] = start;
    const Index whole = min(end, whole_cells(slab));
    Index i = begin;
    for (; i + kChains <= whole; i += kChains) {
      LOGLIK_UNROLL
      for (int chain = 0; chain < kChains; chain++)
        chains[chain] = combine(chains[chain], term(whole_cell(slab, i + chain)));
    }
    for (; i < whole; i++) chains[0] = combine(chains[0], term(whole_cell(slab, i)));
    if constexpr (kAlong) {
      const auto last = last_cell(slab);
      if (i < end) chains[1] = combine(chains[1], last.at.or_else(term(last), start));
    }
    LOGLIK_UNROLL
    for (int chain = 1; chain < kChains; chain++) chains[0] = combine(chains[0], chains[chain]);
    return chains[0];
  }
};

// Calls op(group) for the groups of the tile that has `count` positions from `first` on.
template <class T, class Op>
void for_groups(const RowStage<T>& stage, Index first, Index count, const Op& op) {
  constexpr Index kWidth = kLanes<T>;
  const RowTiling& tiling = stage.tiling();
  const RowOperands& operands = tiling.operands;
  const Index classes = tiling.layout.classes, inner = tiling.layout.inner;
  const uintptr_t element = size_of(operands.first.dtype);
  // The input of the next tile, and the output of this one.
  const auto lookahead = [&](uintptr_t offset, uintptr_t to_next, uintptr_t step) {
    const uintptr_t input = uintptr_t(operands.first.data) + (offset + to_next) * element;
    return Lookahead{input, operands.out ? uintptr_t(operands.out.data) + offset * element : input,
                     step * element};
  };

  if (tiling.form == RowTiling::Form::kAlong) {
    // Further on than the second-level cache could keep, a line would only be fetched twice.
    const Index distance = min<Index>(max<Index>(classes, 1024), 1 << 16);
    for (Index place = 0; place < count; place++) {
      const Index position = first + place;
      const Slab<T> slab = tiling.is_resident() ? stage.fetch(position, 1, 0) : Slab<T>{};
      Lookahead ahead = lookahead(position * classes, distance, kWidth);
      ahead.out += 1024;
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
      const Lookahead ahead = is_transposed ? lookahead(origin + shift, count * classes, kWidth * inner)
                                            : lookahead(origin + shift, count, inner);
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
  });
}

template <class T>
T* row_workspace(Context& context, const RowTiling& tiling) {
  return context.workspace<T>(double(tiling.schedule.workers) * tiling.buffers * tiling.buffer_size);
}

}  // namespace loglik::LOGLIK_ISA
