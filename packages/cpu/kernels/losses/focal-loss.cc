#include "../common/math.h"
#include "labels.h"
#include "loss.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct FocalLoss {
  Loss loss;
  Index rows, columns;
  Typed targets;
  Labels labels;
  double positive_weight, negative_weight, gamma, smoothing;
};

namespace {

// For the gradient, where an infinite entropy meets a factor that tends to 0 faster.
template <class V>
LOGLIK_INLINE V finite(V entropy) {
  return min(all<V>(kLargest<LaneOf<V>> / 4), entropy);
}

// SSE2 and WebAssembly take three.
constexpr bool kSelectsInOneStep = kHasFma;

// sigmoid(x), sigmoid(-x) and ln(1 + e), each with full relative accuracy, from e = exp(-|x|).
template <class V, class T = LaneOf<V>>
struct Logistic {
  LOGLIK_INLINE Logistic(V x, V e) {
    const V one = all<V>(1), larger = one / (e + one);
    if constexpr (kSelectsInOneStep) {
      p = select(x > T(0), larger, e * larger), q = select(x > T(0), e * larger, larger);
    } else {
      const V step = where(x > T(0), one);
      p = max(step, e) * larger, q = max(one - step, e) * larger;
    }
    tail = log1p_reduced(e);
  }

  V p, q, tail;
};

template <class T>
struct Cells {
  const T* input;
  const T* scales;
  T* losses;
  T* grads;
  Index count;
};

// Leaves exp(-|x|) in the losses. As a pass of its own it has registers enough for four vectors at once.
template <class T>
LOGLIK_NOINLINE void exponentiate(const Cells<T>& given) {
  // A copy, which the stores cannot alias. As an argument's copy it would wait for the last tile's stores.
  const Cells<T> cells = given;
  for_vectors<T, 4>(cells.count, [&](auto at) LOGLIK_LAMBDA {
    at.prefetch(cells.grads, 0);
    at.put(cells.losses, exp_nonpositive(-abs(at.get(cells.input))));
  });
}

// Cells whose target is 0. A cell whose target is 1 is the same function of -x.
template <class T, bool kIsSquare, bool kIsSmoothed>
LOGLIK_NOINLINE void negative_cells(const Cells<T>& given, T weight, T gamma, T floor) {
  exponentiate(given);
  const Cells<T> cells = given;
  for_vectors<T, 2>(cells.count, [&](auto at) LOGLIK_LAMBDA {
    using V = decltype(at.get(cells.input));
    at.prefetch(cells.input, kTile<T>);
    const V x = at.get(cells.input), zero = all<V>(0);
    const Logistic<V> logistic(x, at.get(cells.losses));
    const V p = logistic.p, q = logistic.q, tail = logistic.tail;
    V entropy = tail + max(x, zero), slope = p, focus;
    if constexpr (kIsSmoothed) {
      entropy = tail + times(select(x > zero, all<V>(1 - floor), all<V>(-floor)), x);
      slope = fnma(q, all<V>(floor), p * (1 - floor));
    }
    if constexpr (kIsSquare) {
      focus = p * weight * p;
    } else {
      focus = gamma == 0 ? all<V>(weight) : exp_nonpositive((min(x, zero) - tail) * gamma) * weight;
    }
    at.put(cells.losses, kIsSmoothed ? times(focus, entropy) : focus * entropy);
    const V grad = kIsSquare ? focus * fma(q + q, finite(entropy), slope)
                             : fma(focus * q * gamma, finite(entropy), focus * slope);
    at.put(cells.grads, grad * at.get(cells.scales));
  });
}

template <class T>
void hard_cells(const FocalLoss& plan, const Cells<T>& cells, double weight) {
  if (weight == 0) {
    fill(cells.losses, cells.count, T(0));
    return fill(cells.grads, cells.count, T(0));
  }
  const auto kernel = plan.gamma != 2       ? negative_cells<T, false, true>
                      : plan.smoothing != 0 ? negative_cells<T, true, true>
                                            : negative_cells<T, true, false>;
  kernel(cells, T(weight), T(plan.gamma), T(plan.smoothing / 2));
}

template <class T, bool kIsSquare>
LOGLIK_NOINLINE void dense_cells(const FocalLoss& plan, const Cells<T>& given, const T* targets) {
  const T gamma = T(plan.gamma), floor = T(plan.smoothing / 2), unsmoothed = T(1 - plan.smoothing);
  const T positive_weight = T(plan.positive_weight), negative_weight = T(plan.negative_weight);
  exponentiate(given);
  const Cells<T> cells = given;
  for_vectors<T>(cells.count, [&](auto at) LOGLIK_LAMBDA {
    at.prefetch(cells.input, kTile<T>), at.prefetch(targets, kTile<T>);
    const Vec<T> x = at.get(cells.input), t = at.get(targets), u = T(1) - t;
    const auto [p, q, tail] = Logistic<Vec<T>>(x, at.get(cells.losses));
    const Vec<T> smooth_t = fma(t, splat(unsmoothed), splat(floor)),
                 smooth_u = fma(u, splat(unsmoothed), splat(floor));
    const Vec<T> entropy = tail + times(x > T(0) ? smooth_u : -smooth_t, x);
    const Vec<T> slope = fnma(q, smooth_t, p * smooth_u);
    const Vec<T> miss = fma(t, q, u * p), weight = fma(t, splat(positive_weight), u * negative_weight);
    // `focus` is miss^gamma, and `focus_slope` its derivative.
    Vec<T> focus = splat(T(1)), focus_slope{};
    if constexpr (kIsSquare) {
      focus = miss * miss;
      focus_slope = (miss + miss) * (u - t) * (p * q);
    } else if (gamma != 0) {
      // With a target of 0 or 1, `miss` can underflow while its power does not.
      const Mask<T> is_hard = (t == T(0)) | (u == T(0));
      Vec<T> log_miss = min(t == T(0) ? x : -x, Vec<T>{}) - tail, ratio = t == T(0) ? q : p;
      if (any(~is_hard)) {
        log_miss = is_hard ? log_miss : log(is_hard ? splat(T(1)) : miss);
        ratio = is_hard ? ratio : p * q / miss;
      }
      focus = exp(log_miss * gamma);
      focus_slope = focus * ratio * (u - t) * gamma;
    }
    at.put(cells.losses, times(weight, times(focus, entropy)));
    at.put(cells.grads,
           times(weight, fma(focus_slope, finite(entropy), focus * slope) * at.get(cells.scales)));
  });
}

// Treats every cell as a negative, in one flat pass that ignores the rows, and then mends the others.
template <class T>
void labelled_cells(const FocalLoss& plan, const Cells<T>& cells, Index first, Tally& tally) {
  const Index columns = plan.columns, classes = plan.labels.classes;
  const Index first_row = first / columns, rows = (first + cells.count - 1) / columns + 1 - first_row;
  const Index origin = first_row * columns - first;
  Index labels[kLabelTile], places[kLabelTile], positives = 0;
  T logits[kLabelTile], scales[kLabelTile], losses[kLabelTile];
  plan.labels.decode(labels, first_row, rows, tally);
  for (Index row = 0; row < rows; row++) {
    const Index place = places[positives] = origin + row * columns + labels[row];
    positives += (labels[row] >= 0) & (place >= 0) & (place < cells.count);
  }
  for (Index i = 0; i < positives; i++)
    logits[i] = -cells.input[places[i]], scales[i] = -cells.scales[places[i]];

  hard_cells(plan, cells, plan.negative_weight);
  hard_cells(plan, Cells<T>{logits, scales, losses, logits, positives}, plan.positive_weight);
  for (Index i = 0; i < positives; i++)
    cells.losses[places[i]] = losses[i], cells.grads[places[i]] = logits[i];
  for (Index row = 0; row < rows; row++) {
    const Index counted = labels[row] < Labels::kBackground ? 0 : classes;
    if (counted == columns) continue;
    const Index start = origin + row * columns;
    const Index begin = max<Index>(0, start + counted), end = min(cells.count, start + columns);
    if (begin >= end) continue;
    fill(cells.losses + begin, end - begin, T(0));
    fill(cells.grads + begin, end - begin, T(0));
  }
}

template <class T>
void run_focal(Context& context, FocalLoss& plan) {
  Loss& loss = plan.loss;
  const Index size = plan.rows * plan.columns;
  if (plan.labels.array) {
    const Totals totals = plan.labels.survey<T>(context, plan.rows, nullptr);
    if (plan.labels.report(context, totals)) return;
    loss.reduction.set_count(totals.weight * plan.labels.classes);
  } else {
    loss.reduction.set_count(size);
  }
  // A tile that starts within a row touches one row more than it has room for.
  const Index step =
      plan.labels.array ? min(kTile<T>, (kLabelTile - kLanes<T>)*min(plan.columns, kTile<T>)) : kTile<T>;
  const Schedule schedule = context.schedule(size ? divide_up(size, step) : 0, 1.0 * size);
  const Totals totals = tally_ranges(context, schedule, [&](Index begin, Index end, int, Tally& tally) {
    alignas(kCacheLine) T input[kTile<T>], targets[kTile<T>], losses[kTile<T>], grads[kTile<T>];
    Scales<T> scales(loss.reduction);
    for (Index tile = begin; tile < end; tile++) {
      const Index first = tile * step, count = min(step, size - first);
      const Cells<T> cells{read(loss.input, first, count, input), scales.read(first, count),
                           loss.losses(first, losses), destination(loss.grad, first, grads), count};
      if (plan.labels.array) {
        labelled_cells(plan, cells, first, tally);
      } else {
        const auto kernel = plan.gamma == 2 ? dense_cells<T, true> : dense_cells<T, false>;
        kernel(plan, cells, read(plan.targets, first, count, targets));
      }
      loss.collect(tally, first, cells.losses, count);
      commit(loss.grad, first, cells.grads, count);
    }
  });
  loss.finish(totals.loss, size);
}

}  // namespace

// @kernels FocalLoss: focal_loss
void focal_loss(Context& context, FocalLoss& plan) {
  // Such a power makes something of numbers that float32 rounds to 0.
  const bool is_extreme = plan.gamma > 0x1p64 || (plan.gamma > 0 && plan.gamma < 0x1p-64);
  with_compute_type(is_extreme ? Dtype::kFloat64 : plan.loss.input.dtype,
                    [&](auto zero) { run_focal<decltype(zero)>(context, plan); });
}

}  // namespace loglik::LOGLIK_ISA
