// The elementwise steps of the multivariate Gaussian loss.
#include "../common/math.h"
#include "../common/transpose.h"
#include "loss.h"

namespace loglik::LOGLIK_ISA {
namespace {

struct Layout {
  explicit Layout(Context& context)
      : dtype(context.choice<Dtype>()),
        groups(context.count()),
        n(context.count()),
        columns(context.count()) {}

  Index vectors() const { return groups * columns; }

  Dtype dtype;
  Index groups, n, columns;
};

struct ReducedLayout : Layout {
  explicit ReducedLayout(Context& context) : Layout(context), reduction(context) {
    reduction.set_total_weight(vectors());
  }

  Reduction reduction;
};

// Calls body(first, count) for tiles of at most `step` of the units.
template <class Body>
void for_tiles(const Context& context, Index units, Index step, double nanoseconds, Body body) {
  context.for_ranges(context.schedule(divide_up(units, step), nanoseconds), [&](Index begin, Index end, int) {
    for (Index tile = begin; tile < end; tile++) body(tile * step, min(step, units - tile * step));
  });
}

constexpr Index kVectorTile = 128;

template <class T>
void residual(const Context& context, const Layout& layout, const T* input, const T* target, T* out) {
  const Index n = layout.n, columns = layout.columns, size = layout.vectors() * n;
  const auto subtract = [&](T* to, Index first, Index count) {
    for_vectors<T>(
        count, [&](auto at) LOGLIK_LAMBDA { at.put(to, at.get(input + first) - at.get(target + first)); });
  };
  if (columns == 1 || n == 1) {
    return for_tiles(context, size, kTile<T>, 0.5 * size,
                     [&](Index first, Index count) { subtract(out + first, first, count); });
  }
  constexpr Index kWidth = 32;
  for_tiles(context, columns, kVectorTile, 1.0 * size, [&](Index first, Index count) {
    alignas(kCacheLine) T buffer[kVectorTile * kWidth];
    for (Index i = 0; i < n; i += kWidth) {
      const Index width = min(kWidth, n - i);
      if (width == n) subtract(buffer, first * n, count * n);
      for (Index c = 0; width < n && c < count; c++) subtract(buffer + c * width, (first + c) * n + i, width);
      transpose_copy(out + i * columns + first, columns, buffer, width, count, width);
    }
  });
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
void loss(const Context& context, const ReducedLayout& layout, const T* factor, const T* whitened, T constant,
          T* out) {
  const Index n = layout.n, vectors = layout.vectors();
  const bool is_shared = layout.groups == 1;
  const auto logarithm = [](Vec<T> x) LOGLIK_LAMBDA { return log(x); };
  const auto half_square = [](Vec<T> x) LOGLIK_LAMBDA { return x * T(0.5) * x; };
  T shared[kLanes<T>] = {constant};
  if (is_shared && n > 0) add_terms(shared, factor, n, n + 1, 1, 0, logarithm);

  const Schedule schedule =
      context.schedule(divide_up(vectors, kVectorTile), (is_shared ? 0.5 : 3.0) * vectors * n);
  const Totals totals = tally_ranges(context, schedule, [&](Index begin, Index end, int, Tally& tally) {
    for (Index tile = begin; tile < end; tile++) {
      const Index first = tile * kVectorTile, count = min(kVectorTile, vectors - first);
      alignas(kCacheLine) T losses[kVectorTile];
      fill(losses, kVectorTile, shared[0]);
      if (n > 0 && is_shared) {
        add_terms(losses, whitened + first, n, vectors, count, 1, half_square);
      } else if (n > 0) {
        add_terms(losses, factor + first * n * n, n, n + 1, count, n * n, logarithm);
        add_terms(losses, whitened + first * n, n, 1, count, n, half_square);
      }
      if (layout.reduction.is_none()) copy(out + first, losses, count);
      tally.loss.add(sum_of(losses, count));
    }
  });
  layout.reduction.write(out, totals.loss);
}

template <class T>
void gradient(const Context& context, const ReducedLayout& layout, const T* solved, T* out) {
  const Index n = layout.n, columns = layout.columns;
  for_tiles(context, layout.vectors(), kVectorTile, 1.0 * layout.vectors() * n,
            [&](Index first, Index count) {
              T* to = out + first * n;
              if (layout.reduction.is_void()) return fill(to, count * n, T(0));
              if (columns > 1) transpose_copy(to, n, solved + first, columns, n, count);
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
T total_scale(const ReducedLayout& layout) {
  if (layout.columns == 0) return 0;
  if (layout.reduction.has_uniform_scale()) return T(layout.reduction.uniform_scale() * layout.columns);
  Scales<T> scales(layout.reduction);
  Sum<double> sum{};
  for (Index first = 0, count; first < layout.columns; first += count) {
    count = min(kTile<T>, layout.columns - first);
    sum.add(sum_of(scales.read(first, count), count));
  }
  return T(sum.value());
}

// The inverse is exactly symmetric, and each entry is made by the same operations as its mirror image.
template <class T>
void covariance_gradient(const Context& context, const ReducedLayout& layout, const T* outer, const T* solved,
                         T* out) {
  const Index n = layout.n, rows = layout.groups * n;
  const T total = layout.columns == 1 ? 0 : total_scale<T>(layout);
  for_tiles(context, rows, max<Index>(8, 512 / n), 1.0 * rows * n, [&](Index first, Index count) {
    if (layout.reduction.is_void()) return fill(out + first * n, count * n, T(0));
    Scales<T> scales(layout.reduction);
    Index group = first / n, i = first % n, done = 0;
    const T* scale = layout.columns == 1 ? scales.read(group, (first + count - 1) / n + 1 - group) : nullptr;
    for (T* row = out + first * n; done < count; done++, row += n) {
      if (layout.columns == 1) {
        const T* a = solved + group * n;
        const T half = *scale * T(0.5), own = a[i];
        Index j = 0;
        for (; j + kLanes<T> <= n; j += kLanes<T>) store(row + j, (load(row + j) - load(a + j) * own) * half);
        for (; j < n; j++) row[j] = (row[j] - a[j] * own) * half;
      } else {
        for (Index j = 0; j < n; j++)
          row[j] = (total * row[j] - (outer ? outer[max(i, j) * n + min(i, j)] : 0)) * T(0.5);
      }
      if (++i < n) continue;
      i = 0, group++;
      if (scale) scale++;
    }
  });
}

}  // namespace

void multivariate_residual(Context& context) {
  const Layout layout(context);
  with_compute_type(layout.dtype, [&](auto zero) {
    using T = decltype(zero);
    const T *input = context.pointer<T>(), *target = context.pointer<T>();
    residual(context, layout, input, target, context.pointer<T>());
  });
}

void multivariate_loss(Context& context) {
  const ReducedLayout layout(context);
  with_compute_type(layout.dtype, [&](auto zero) {
    using T = decltype(zero);
    const T *factor = context.pointer<T>(), *whitened = context.pointer<T>();
    const T constant = T(context.number());
    loss(context, layout, factor, whitened, constant, context.pointer<T>());
  });
}

void multivariate_gradient(Context& context) {
  const ReducedLayout layout(context);
  with_compute_type(layout.dtype, [&](auto zero) {
    using T = decltype(zero);
    const T* solved = context.pointer<T>();
    gradient(context, layout, solved, context.pointer<T>());
  });
}

void multivariate_covariance_gradient(Context& context) {
  const ReducedLayout layout(context);
  with_compute_type(layout.dtype, [&](auto zero) {
    using T = decltype(zero);
    const T *outer = context.pointer<T>(), *solved = context.pointer<T>();
    covariance_gradient(context, layout, outer, solved, context.pointer<T>());
  });
}

}  // namespace loglik::LOGLIK_ISA
