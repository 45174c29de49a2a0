// Sums whose error does not grow with their length, and whose order does not depend on the threads.
#pragma once

#include "context.h"
#include "pair.h"
#include "shuffle.h"

namespace loglik::LOGLIK_ISA {

// How many terms an accumulator takes plainly, before its value moves into a `Sum`.
constexpr Index kPlainTerms = 32;

// Keeps the rounding error of each addition. V is a number, a vector or a pair. Begin with `{}` or `start`.
template <class V>
class Sum {
 public:
  LOGLIK_INLINE void start(V term) { high_ = term, low_ = V{}; }

  LOGLIK_INLINE void add(V term) {
    const V total = high_ + term;
    const V taken = total - high_;
    low_ = low_ + ((high_ - (total - taken)) + (term - taken));
    high_ = total;
  }

  // The error is NaN once the sum is infinite.
  LOGLIK_INLINE V value() const { return select(low_ == low_, high_ + low_, high_); }

 private:
  V high_, low_;
};

template <class T>
double sum_of(const T* terms, Index count) {
  constexpr Index kStep = kLanes<T>;
  Sum<Vec<T>> sum{};
  for (Index i = 0; i < count;) {
    const Index end = min(count, i + 4 * kStep * kPlainTerms);
    Vec<T> parts[4] = {};
    for (; i + 4 * kStep <= end; i += 4 * kStep) {
      LOGLIK_UNROLL
      for (int part = 0; part < 4; part++) parts[part] += load(terms + i + part * kStep);
    }
    for (; i < end; i += kStep) parts[0] += load_up_to(terms + i, end - i);
    sum.add((parts[0] + parts[1]) + (parts[2] + parts[3]));
  }
  const T total = sum_lanes(sum.value());
  if (!kIsFloat<T> || is_finite(total)) return total;
  // Floats may overflow in a sum whose mean they can hold.
  double wide = 0;
  for (Index i = 0; i < count; i++) wide += terms[i];
  return wide;
}

// What a pass over a loss's terms finds.
struct Totals {
  double loss, weight;
  Index fault;
};

class Tally {
 public:
  Sum<double> loss{}, weight{};

  void fault(Index index) { fault_ = min(fault_, index); }
  Totals totals() const { return {loss.value(), weight.value(), fault_}; }

 private:
  Index fault_ = kNoFault;
};

// Calls body(begin, end, worker, tally) for each task's units, and adds the tallies in order.
template <class Body>
Totals tally_ranges(const Context& context, const Schedule& schedule, Body body) {
  Totals parts[kMaxTasks];
  context.for_tasks(schedule.tasks, schedule.workers, [&](Index task, int worker) {
    Tally tally;
    body(schedule.begin(task), schedule.begin(task + 1), worker, tally);
    parts[task] = tally.totals();
  });
  Tally whole;
  for (Index task = 0; task < schedule.tasks; task++) {
    whole.loss.add(parts[task].loss);
    whole.weight.add(parts[task].weight);
    whole.fault(parts[task].fault);
  }
  return whole.totals();
}

}  // namespace loglik::LOGLIK_ISA
