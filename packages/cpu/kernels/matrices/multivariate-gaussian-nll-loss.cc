// The elementwise steps of the multivariate Gaussian loss.
#include "../common/math.h"
#include "../common/transpose.h"
#include "../losses/loss.h"

namespace loglik::LOGLIK_ISA {

// `groups` covariances of `[n, n]`, each with `columns` vectors.
// @arguments
struct MultivariateLayout {
  Dtype dtype;
  Index groups, n, columns;
  Reduction reduction;

  Index vectors() const { return groups * columns; }

  // Calls body(group, column, done, length) for each group's share of `count` vectors from `first` on.
  template <class Body>
  void for_groups(Index first, Index count, Body body) const {
    for (Index done = 0, length; done < count; done += length) {
      const Index column = (first + done) % columns;
      body((first + done) / columns, column, done, length = min(count - done, columns - column));
    }
  }
};

// @arguments
struct MultivariateLoss {
  MultivariateLayout layout;
  const void *factor, *whitened;
  // `whitened` has one row, of the sums of squares. There is more than one column.
  bool is_summed;
  double constant;
  void* loss;
};

// @arguments
struct MultivariateGradient {
  MultivariateLayout layout;
  const void *factor, *solved;
  void* out;
};

// @arguments
struct MultivariateCovarianceGradient {
  MultivariateLayout layout;
  const void *outer, *solved;
  void* out;
};

namespace {

constexpr Index kVectorTile = 128;

// What a divisor of 0 makes of a covariance's results, given any entry of its factor or inverse: NaN if it
// failed, else 0.
template <class T>
T zero_unless_failed(T entry) {
  return entry == entry ? 0 : entry;
}

// Adds Σᵢ term(data[i · along + j · across]) to sums[j], for up to `kVectorTile` values of j.
template <class T, class Term>
void add_terms(T* sums, const T* data, Index n, Index along, Index count, Index across, Term term) {
  for (Index j = 0; j < count; j += kLanes<T>) {
    const Index lanes = min<Index>(kLanes<T>, count - j);
    Sum<Vec<T>> sum{};
    for (Index i = 0; i < n; i++) {
      const T* from = data + i * along + j * across;
      Vec<T> value;
      if (across == 1) {
        value = load_up_to(from, lanes);
      } else {
        value = Vec<T>{};
        LOGLIK_UNROLL
        for (int lane = 0; lane < kLanes<T>; lane++) value[lane] = from[min<Index>(lane, lanes - 1) * across];
      }
      sum.add(term(value));
    }
    store(sums + j, load(sums + j) + sum.value());
  }
}

template <class T>
void loss(const Context& context, const MultivariateLayout& layout, const T* factor, const T* whitened,
          bool is_summed, T constant, T* out) {
  const Index n = layout.n, rows = is_summed ? 1 : n, vectors = layout.vectors();
  const bool is_shared = layout.groups == 1;
  const auto logarithm = [](Vec<T> x) LOGLIK_LAMBDA { return log(x); };
  const auto half_square = [=](Vec<T> x) LOGLIK_LAMBDA { return is_summed ? x * T(0.5) : x * T(0.5) * x; };
  T shared[kLanes<T>] = {constant};
  if (is_shared && n > 0) add_terms(shared, factor, n, n + 1, 1, 0, logarithm);

  const Schedule schedule =
      context.schedule(divide_up(vectors, kVectorTile), (is_shared ? 0.5 : 3.0) * vectors * rows);
  const Totals totals = tally_ranges(context, schedule, [&](Index begin, Index end, int, Tally& tally) {
    for (Index tile = begin; tile < end; tile++) {
      const Index first = tile * kVectorTile, count = min(kVectorTile, vectors - first);
      // A group's last vector of losses may run past the tile.
      alignas(kCacheLine) T losses[kVectorTile + kLanes<T>];
      fill(losses, kVectorTile + kLanes<T>, shared[0]);
      if (n > 0 && is_shared) {
        add_terms(losses, whitened + first, rows, vectors, count, 1, half_square);
      } else if (n > 0 && layout.columns > 1) {
        layout.for_groups(first, count, [&](Index group, Index column, Index done, Index length) {
          T group_terms[kLanes<T>] = {constant};
          add_terms(group_terms, factor + group * n * n, n, n + 1, 1, 0, logarithm);
          fill(losses + done, length, group_terms[0]);
          add_terms(losses + done, whitened + group * rows * layout.columns + column, rows, layout.columns,
                    length, 1, half_square);
        });
      } else if (n > 0) {
        add_terms(losses, factor + first * n * n, n, n + 1, count, n * n, logarithm);
        add_terms(losses, whitened + first * n, n, 1, count, n, half_square);
      }
      if (layout.reduction.is_none) copy(out + first, losses, count);
      tally.loss.add(sum_of(losses, count));
    }
  });
  if (layout.reduction.is_none) return;
  *out = T(layout.reduction.reduce(totals.loss));
  if (vectors > 0 && !layout.reduction.has_zero_divisor()) return;
  for (Index group = 0; n > 0 && group < layout.groups; group++)
    *out += zero_unless_failed(factor[group * n * n]);
}

template <class T>
void gradient(const Context& context, const MultivariateLayout& layout, const T* factor, const T* solved,
              T* out) {
  const Index n = layout.n, columns = layout.columns;
  context.for_tiles(layout.vectors(), kVectorTile, 1.0 * layout.vectors() * n, [&](Index first, Index count) {
    T* to = out + first * n;
    if (layout.reduction.has_zero_divisor()) {
      for (Index i = 0; i < count; i++)
        fill(to + i * n, n, zero_unless_failed(factor[(first + i) / columns * n * n]));
      return;
    }
    if (columns > 1) {
      layout.for_groups(first, count, [&](Index group, Index column, Index done, Index length) {
        transpose_copy(to + done * n, n, solved + group * n * columns + column, columns, n, length);
      });
    }
    const T* from = columns > 1 ? to : solved + first * n;
    // A uniform scale makes the tile one long vector.
    const bool is_uniform = layout.reduction.has_uniform_scale();
    const Index rows = is_uniform ? 1 : count, length = is_uniform ? count * n : n;
    Scales<T> scales(layout.reduction);
    const T* scale = scales.read(first, rows);
    for (Index row = 0; row < rows; row++, to += length, from += length) {
      for_vectors<T>(length, [&](auto at) LOGLIK_LAMBDA { at.put(to, at.get(from) * scale[row]); });
    }
  });
}

template <class T>
T total_scale(const MultivariateLayout& layout, Index group) {
  if (layout.columns == 0) return 0;
  if (layout.reduction.has_uniform_scale()) return T(layout.reduction.uniform_scale() * layout.columns);
  Scales<T> scales(layout.reduction);
  Sum<double> sum{};
  for (Index first = 0, count; first < layout.columns; first += count) {
    count = min(kTile<T>, layout.columns - first);
    sum.add(sum_of(scales.read(group * layout.columns + first, count), count));
  }
  return T(sum.value());
}

// The inverse is exactly symmetric, and each entry is made by the same operations as its mirror image.
template <class T>
void covariance_gradient(const Context& context, const MultivariateLayout& layout, const T* outer,
                         const T* solved, T* out) {
  const Index n = layout.n, rows = layout.groups * n;
  context.for_tiles(rows, max<Index>(8, 512 / n), 1.0 * rows * n, [&](Index first, Index count) {
    if (layout.reduction.has_zero_divisor()) {
      for (Index row = first; row < first + count; row++)
        fill(out + row * n, n, zero_unless_failed(out[row * n]));
      return;
    }
    Scales<T> scales(layout.reduction);
    Index group = first / n, i = first % n, done = 0;
    const T* scale = layout.columns == 1 ? scales.read(group, (first + count - 1) / n + 1 - group) : nullptr;
    T total = 0;
    for (T* row = out + first * n; done < count; done++, row += n) {
      if (layout.columns == 1) {
        const T* a = solved + group * n;
        const T half = *scale * T(0.5), a_i = a[i];
        Index j = 0;
        for (; j + kLanes<T> <= n; j += kLanes<T>) store(row + j, (load(row + j) - load(a + j) * a_i) * half);
        for (; j < n; j++) row[j] = (row[j] - a[j] * a_i) * half;
      } else {
        if (done == 0 || i == 0) total = total_scale<T>(layout, group);
        for (Index j = 0; j < n; j++)
          row[j] = (total * row[j] - (outer ? outer[(group * n + max(i, j)) * n + min(i, j)] : 0)) * T(0.5);
      }
      if (++i < n) continue;
      i = 0, group++;
      if (scale) scale++;
    }
  });
}

}  // namespace

// @kernels MultivariateLoss: multivariate_loss
void multivariate_loss(Context& context, const MultivariateLoss& plan) {
  with_compute_type(plan.layout.dtype, [&](auto zero) {
    using T = decltype(zero);
    loss(context, plan.layout, static_cast<const T*>(plan.factor), static_cast<const T*>(plan.whitened),
         plan.is_summed, T(plan.constant), static_cast<T*>(plan.loss));
  });
}

// @kernels MultivariateGradient: multivariate_gradient
void multivariate_gradient(Context& context, const MultivariateGradient& plan) {
  with_compute_type(plan.layout.dtype, [&](auto zero) {
    using T = decltype(zero);
    gradient(context, plan.layout, static_cast<const T*>(plan.factor), static_cast<const T*>(plan.solved),
             static_cast<T*>(plan.out));
  });
}

// @kernels MultivariateCovarianceGradient: multivariate_covariance_gradient
void multivariate_covariance_gradient(Context& context, const MultivariateCovarianceGradient& plan) {
  with_compute_type(plan.layout.dtype, [&](auto zero) {
    using T = decltype(zero);
    covariance_gradient(context, plan.layout, static_cast<const T*>(plan.outer),
                        static_cast<const T*>(plan.solved), static_cast<T*>(plan.out));
  });
}

}  // namespace loglik::LOGLIK_ISA
