// The sums that are the gradient of an operand that repeats along some of the input's axes.
#pragma once

#include "../common/loop.h"
#include "../common/sum.h"
#include "broadcast.h"

namespace loglik::LOGLIK_ISA {

// Visits the input a contiguous block at a time, in an order that lets one task own each sum of a broadcast
// operand's gradient. Blocks that feed the same sums form a group, and a few long groups are cut into parts.
template <class T>
class BroadcastFold {
 public:
  BroadcastFold(const Context& context, const Axes& operand, double nanoseconds) {
    int split = operand.count - 1;
    for (; split > 0 && operand.sizes[split] <= kTile<T> / unit_; split--) unit_ *= operand.sizes[split];
    split_size_ = operand.sizes[split];
    varies_along_split_ = operand.strides[split] != 0;
    chunk_ = min(split_size_, kTile<T> / unit_);
    chunks_ = divide_up(split_size_, chunk_);
    for (int axis = split; axis < operand.count; axis++) {
      block_.add(axis == split ? chunk_ : operand.sizes[axis], operand.strides[axis]);
      if (axis > split && operand.strides[axis]) unit_sums_ *= operand.sizes[axis];
    }
    Index stride = operand.size();
    for (int axis = 0; axis < split; axis++) {
      (operand.strides[axis] ? varying_ : summed_).add(operand.sizes[axis], stride /= operand.sizes[axis]);
    }
    groups_ = varying_.size() * (varies_along_split_ ? chunks_ : 1);
    blocks_ = summed_.size() * (varies_along_split_ ? 1 : chunks_);
    sums_ = varying_.size() * (varies_along_split_ ? split_size_ : 1) * unit_sums_;
    parts_ = context.schedule(min(blocks_, divide_up(64, groups_)), nanoseconds / groups_).tasks;
    schedule_ = context.schedule(groups_ * parts_, nanoseconds);
  }

  Index workspace_size() const { return parts_ > 1 ? parts_ * sums_ : 0; }

  // make(tally) gives a task's worker, whose terms(first, count) handles those elements and returns their
  // terms.
  template <class Make>
  Totals run(const Context& context, Typed out, double* partials, Make make) const {
    const Totals totals = tally_ranges(context, schedule_, [&](Index begin, Index end, int, Tally& tally) {
      auto worker = make(tally);
      for (Index unit = begin; unit < end; unit++)
        run_part(worker, unit / parts_, unit % parts_, out, partials);
    });
    if (parts_ == 1) return totals;
    context.for_ranges(context.schedule(sums_, 0.5 * parts_ * sums_), [&](Index begin, Index end, int) {
      for (Index part = 1; part < parts_; part++)
        add(partials + begin, partials + part * sums_ + begin, end - begin);
      for (Index i = begin; i < end; i += kTile<T>) deliver(out, i, partials + i, min(kTile<T>, end - i));
    });
    return totals;
  }

 private:
  template <class From>
  static LOGLIK_INLINE void add(double* to, const From* from, Index count) {
    using Narrow = typename VectorOf<From, kLanes<double>>::Unaligned;
    Index i = 0;
    for (; i + kLanes<double> <= count; i += kLanes<double>) {
      store(to + i,
            load(to + i) + __builtin_convertvector(*reinterpret_cast<const Narrow*>(from + i), Vec<double>));
    }
    for (; i < count; i++) to[i] += from[i];
  }

  static void deliver(Typed out, Index offset, double* sums, Index count) {
    T buffer[kTile<T>];
    write_from(out, offset, read({reinterpret_cast<char*>(sums), Dtype::kFloat64}, 0, count, buffer), count);
  }

  // These leave the sums of each row, or of each column, at the start of the terms.
  static void sum_rows(T* terms, Index rows, Index run) {
    Index row = 0;
    for (; row + kLanes<T> <= rows; row += kLanes<T>) {
      Vec<T> sum{};
      for (const T *column = terms + row * run, *end = column + run; column < end; column++)
        sum += from_lanes<T>([&](int lane) LOGLIK_LAMBDA { return column[lane * run]; });
      store(terms + row, sum);
    }
    for (; row < rows; row++) {
      T sum = 0;
      for (Index i = 0; i < run; i++) sum += terms[row * run + i];
      terms[row] = sum;
    }
  }

  static void sum_columns(T* terms, Index rows, Index run) {
    for (; rows > 1; rows -= rows / 2) {
      const T* last = terms + (rows - rows / 2) * run;
      for_vectors<T>(rows / 2 * run,
                     [&](auto at) LOGLIK_LAMBDA { at.put(terms, at.get(terms) + at.get(last)); });
    }
  }

  // It may spoil the terms.
  void fold_block(double* sums, T* terms, Index count) const {
    const bool is_summed = block_.last_stride() == 0;
    const Index run = block_.last_size();
    if (block_.count == 2 && run <= (is_summed ? kShortRun / 4 : kShortRun)) {
      is_summed ? sum_rows(terms, count / run, run) : sum_columns(terms, count / run, run);
      return add(sums, terms, is_summed ? count / run : run);
    }
    block_.for_runs(0, count, [&](Index done, Index offset, Index length) LOGLIK_LAMBDA {
      if (!is_summed) return add(sums + offset, terms + done, length);
      if (length < 4) {
        T sum = terms[done];
        for (Index i = 1; i < length; i++) sum += terms[done + i];
        return void(sums[offset] += sum);
      }
      if (length > kPlainTerms * kLanes<T>) return void(sums[offset] += sum_of(terms + done, length));
      Vec<T> sum{};
      for_vectors<T>(length, [&](auto at) LOGLIK_LAMBDA { sum += at.get(terms + done); });
      sums[offset] += sum_lanes(sum);
    });
  }

  template <class Worker>
  void run_part(Worker& worker, Index group, Index part, Typed out, double* partials) const {
    const Index outer = varies_along_split_ ? group / chunks_ : group,
                group_chunk = varies_along_split_ ? group % chunks_ : 0;
    const Index first_sum =
        (varies_along_split_ ? outer * split_size_ + group_chunk * chunk_ : outer) * unit_sums_;
    const Index count =
        (varies_along_split_ ? min(chunk_, split_size_ - group_chunk * chunk_) : 1) * unit_sums_;
    const Schedule cuts{blocks_, parts_, 1};
    const Index begin = cuts.begin(part), end = cuts.begin(part + 1);

    alignas(kCacheLine) double sums[kTile<T>];
    Sum<Vec<double>> totals[kTile<T> / kLanes<double>];
    for (Index block = begin; block < end;) {
      fill(sums, round_up(count, kLanes<double>), 0.0);
      for (const Index stop = min(end, block + kPlainTerms); block < stop; block++) {
        const Index chunk = varies_along_split_ ? group_chunk : block % chunks_;
        const Index first = varying_.offset(outer) +
                            summed_.offset(varies_along_split_ ? block : block / chunks_) +
                            chunk * chunk_ * unit_;
        const Index length = min(chunk_, split_size_ - chunk * chunk_) * unit_;
        fold_block(sums, worker.terms(first, length), length);
      }
      if (end - begin <= kPlainTerms) break;
      for (Index i = 0; i < count; i += kLanes<double>) {
        Sum<Vec<double>>& total = totals[i / kLanes<double>];
        block - begin == kPlainTerms ? total.start(load(sums + i)) : total.add(load(sums + i));
        store(sums + i, total.value());
      }
    }
    if (parts_ == 1) return deliver(out, first_sum, sums, count);
    copy(partials + part * sums_ + first_sum, sums, count);
  }

  // A block is `chunk_` steps along the split axis. A step has `unit_` elements, and they feed `unit_sums_`
  // sums.
  Index split_size_, chunk_, chunks_, unit_ = 1, unit_sums_ = 1;
  bool varies_along_split_;
  // The operand's strides within a block, and the input's along the axes outside it.
  Axes block_, varying_, summed_;
  Index groups_, blocks_, parts_, sums_;
  Schedule schedule_;
};

}  // namespace loglik::LOGLIK_ISA
