#include "kernel-tree.h"

#include "../common/loop.h"
#include "../common/sine.h"

namespace loglik::LOGLIK_ISA {
namespace {

// WebAssembly's engines run out of registers sooner, and browsers download every copy of a formula.
#if defined(__wasm__)
constexpr int kAtOnce = 2;
#else
constexpr int kAtOnce = 4;
#endif

template <class T, class Body>
LOGLIK_INLINE void for_cells(Index cells, Body body) {
  for (Index cell = 0; cell < cells; cell += kAtOnce) body(Vectors<T, kAtOnce>{cell * kLanes<T>});
}

template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V root(V value) {
  return each(value, [](Vec<T> v) LOGLIK_LAMBDA { return sqrt(v); });
}

// Keeps a polynomial in the distance finite, so that the exponential can make it 0. NaN stays.
template <class V, class T = LaneOf<V>>
LOGLIK_INLINE V bounded(V value) {
  return min(all<V>(kLargest<T> / 16), value);
}

}  // namespace

template <class T>
double KernelTiles<T>::bytes(const KernelTree& tree, Index features) {
  const Index fixed = 2 * (2 * tree.leaves - 1) * sizeof(Tile) + tree.leaves * sizeof(LeafTiles);
  return fixed + double(round_up(tree.parameters, 2)) * sizeof(Sum<Vec<T>>) +
         double(round_up(features, 2)) * sizeof(Row);
}

template <class T>
KernelTiles<T>::KernelTiles(const KernelTree& tree, Index features, char* memory)
    : tree_(tree),
      features_(features),
      values_(reinterpret_cast<Tile*>(memory)),
      weights_(values_ + nodes()),
      kept_(reinterpret_cast<LeafTiles*>(weights_ + nodes())),
      sums_(reinterpret_cast<Sum<Vec<T>>*>(kept_ + tree.leaves)),
      columns_(reinterpret_cast<Row*>(sums_ + tree.parameters)) {}

template <class T>
void KernelTiles<T>::set_columns(const T* points, Index count) const {
  for (Index c = 0; c < P::kWidth; c++) {
    const T* point = points + min(c, count - 1) * features_;
    for (Index feature = 0; feature < features_; feature++) columns_[feature].reals()[c] = point[feature];
  }
}

// Each cell becomes term(axis, a, b, sum) for each of the leaf's axes in turn, from a sum of 0.
template <class T>
template <class Term>
LOGLIK_INLINE void KernelTiles<T>::sum_over_axes(const KernelLeaf& leaf, const Rows& rows, Tile& out,
                                                 Term term) const {
  const int32_t* columns = columns_of(leaf);
  for (Index r = 0; r < rows.count; r += 2) {
    Vec<T> sums[2 * kVectors] = {};
    for (Index axis = 0; axis < leaf.columns; axis++) {
      const Index column = columns[axis];
      unrolled<2 * kVectors>([&](auto i) LOGLIK_LAMBDA {
        sums[i] = term(axis, splat(rows.of[r + i / kVectors][column]),
                       columns_[column].packs[i % kVectors].part[0], sums[i]);
      });
    }
    unrolled<2 * kVectors>([&](auto i) LOGLIK_LAMBDA { out.cells[r * kVectors + i] = sums[i]; });
  }
}

template <class T>
LOGLIK_NOINLINE void KernelTiles<T>::differences(Index column, const Rows& rows, T scale, Tile& out) const {
  const Row b = columns_[column];
  for (Index r = 0; r < rows.count; r++) {
    const T a = rows.of[r][column];
    unrolled<kVectors>([&](auto v)
                           LOGLIK_LAMBDA { out.cells[r * kVectors + v] = (a - b.packs[v].part[0]) * scale; });
  }
}

// Leaves Σ u² with u = sin(πt) / lengthscale, and half of its derivative by -ln period.
template <class T>
void KernelTiles<T>::measure_periodic(const KernelLeaf& leaf, const Rows& rows, LeafTiles& kept,
                                      bool has_derivatives) const {
  // The slopes are made later.
  Tile& turns = kept.slopes;
  T *squares = kept.squares.reals(), *by_period = kept.by_last_parameter.reals();
  for (Index i = 0; i < rows.cells(); i++) kept.squares.cells[i] = kept.by_last_parameter.cells[i] = Vec<T>{};
  for (Index axis = 0; axis < leaf.columns; axis++) {
    const T scale = inverse_lengthscale(leaf, axis);
    differences(columns_of(leaf)[axis], rows, reciprocal(leaf.last_parameter()), turns);
    for_cells<T>(rows.cells(), [&](auto at) LOGLIK_LAMBDA {
      const auto t = at.get(turns.reals());
      const HalfTurns<decltype(at.get(squares))> angle(t);
      const auto u = angle.sine() * scale;
      at.put(squares, fma(u, u, at.get(squares)));
      if (has_derivatives)
        at.put(by_period, fma(u * angle.cosine(), t * (T(kPi) * scale), at.get(by_period)));
    });
  }
}

template <class T>
void KernelTiles<T>::evaluate_leaf(Index index, const Rows& rows, bool has_derivatives) const {
  const KernelLeaf leaf = leaves()[index];
  LeafTiles& kept = kept_[index];
  const T variance = parameter(leaf.first_parameter);
  T *values = values_[index].reals(), *squares = kept.squares.reals(), *slopes = kept.slopes.reals(),
    *by_last = kept.by_last_parameter.reals();
  using V = decltype(Vectors<T, kAtOnce>{}.get(values));
  const auto for_all = [&](auto body) LOGLIK_LAMBDA { for_cells<T>(rows.cells(), body); };

  if (leaf.type == KernelLeaf::kConstant) return fill(values, rows.cells() * kLanes<T>, variance);
  if (leaf.type == KernelLeaf::kLinear) {
    sum_over_axes(leaf, rows, values_[index],
                  [](Index, Vec<T> a, Vec<T> b, Vec<T> sum) LOGLIK_LAMBDA { return fma(a, b, sum); });
    return for_all([&](auto at) LOGLIK_LAMBDA { at.put(values, at.get(values) * variance); });
  }
  if (leaf.type == KernelLeaf::kPeriodic) {
    measure_periodic(leaf, rows, kept, has_derivatives);
  } else {
    const T* scales = static_cast<const T*>(tree_.numbers) + tree_.parameters + leaf.first_parameter + 1;
    const Index step = leaf.lengthscales > 1;
    // The difference comes first, so that an offset that both points share costs no accuracy.
    sum_over_axes(leaf, rows, kept.squares, [=](Index axis, Vec<T> a, Vec<T> b, Vec<T> sum) LOGLIK_LAMBDA {
      const Vec<T> u = (a - b) * scales[axis * step];
      return fma(u, u, sum);
    });
  }

  if (leaf.type == KernelLeaf::kRbf || leaf.type == KernelLeaf::kPeriodic) {
    const bool is_periodic = leaf.type == KernelLeaf::kPeriodic;
    const T rate = is_periodic ? 4 : 1;
    return for_all([&](auto at) LOGLIK_LAMBDA {
      const V value = exp_nonpositive(at.get(squares) * (rate * T(-0.5))) * variance, slope = value * rate;
      at.put(values, value), at.put(slopes, slope);
      if (is_periodic && has_derivatives) at.put(by_last, times(slope, at.get(by_last)));
    });
  }
  if (leaf.type == KernelLeaf::kRationalQuadratic) {
    const T alpha = parameter(leaf.last_parameter()), scale = T(0.5) * reciprocal(leaf.last_parameter());
    return for_all([&](auto at) LOGLIK_LAMBDA {
      const V z = bounded(at.get(squares) * scale), logarithm = log1p_nonnegative(z);
      const V value = exp_nonpositive(logarithm * -alpha) * variance;
      at.put(values, value);
      if (!has_derivatives) return;
      const V inverse = T(1) / (z + T(1));
      at.put(slopes, value * inverse), at.put(by_last, value * (z * inverse - logarithm) * alpha);
    });
  }
  // The three Matérn kernels differ in their polynomials. `order` is 2ν.
  const T order = leaf.type == KernelLeaf::kMatern12 ? 1 : leaf.type == KernelLeaf::kMatern32 ? 3 : 5;
  for_all([&](auto at) LOGLIK_LAMBDA {
    const V square = bounded(at.get(squares)) * order, s = root(square);
    const V decay = exp_nonpositive(-s);
    if (leaf.type == KernelLeaf::kMatern52) {
      const V linear = (s + T(1)) * decay;
      at.put(values, fma(square * T(1.0 / 3), decay, linear) * variance);
      at.put(slopes, linear * (variance * T(5.0 / 3)));
    } else if (leaf.type == KernelLeaf::kMatern32) {
      at.put(values, (s + T(1)) * decay * variance), at.put(slopes, decay * (variance * 3));
    } else {
      at.put(values, decay * variance);
      // Where points coincide, u² / s tends to 0.
      if (has_derivatives) at.put(slopes, where(s != T(0), decay * variance / s));
    }
  });
}

template <class T>
void KernelTiles<T>::evaluate_tree(const Rows& rows, bool has_derivatives) const {
  for (Index leaf = 0; leaf < tree_.leaves; leaf++) evaluate_leaf(leaf, rows, has_derivatives);
  // No derivative needs the root's value.
  for (Index node = tree_.leaves; node < nodes() - has_derivatives; node++) {
    const T *left = values_[join(node).left].reals(), *right = values_[join(node).right].reals();
    T* out = values_[node].reals();
    const bool is_product = join(node).is_product;
    for_cells<T>(rows.cells(), [&](auto at) LOGLIK_LAMBDA {
      at.put(out, is_product ? at.get(left) * at.get(right) : at.get(left) + at.get(right));
    });
  }
}

template <class T>
void KernelTiles<T>::evaluate(const T* points, Index count, T* out, Index stride, Index width) const {
  for (Index top = 0; top < count; top += kRows) {
    const Index height = min(kRows, count - top);
    evaluate_tree({points + top * features_, height, features_}, false);
    const T* from = values_[nodes() - 1].reals();
    for (Index r = 0; r < height; r++, out += stride, from += P::kWidth) {
      width == P::kWidth ? copy(out, from, P::kWidth) : copy(out, from, width);
    }
  }
}

template <class T>
void KernelTiles<T>::clear_sums() const {
  for (Index parameter = 0; parameter < tree_.parameters; parameter++) sums_[parameter] = {};
}

// A product whose left factor is 0 is skipped: beside it, a squared distance may have overflowed.
template <class T>
LOGLIK_NOINLINE void KernelTiles<T>::add_products(Index parameter, const Rows& rows, const Tile& left,
                                                  const Tile& right) const {
  using V = decltype(Vectors<T, kAtOnce>{}.get(left.reals()));
  V sum = all<V>(0);
  for_cells<T>(rows.cells(), [&](auto at) LOGLIK_LAMBDA {
    const V factor = at.get(left.reals());
    sum = fma(factor, where(factor != T(0), at.get(right.reals())), sum);
  });
  sums_[parameter].add(merge(sum, [](auto a, auto b) LOGLIK_LAMBDA { return a + b; }));
}

template <class T>
void KernelTiles<T>::contract_leaf(Index index, const Rows& rows, const Tile& weights) const {
  const KernelLeaf leaf = leaves()[index];
  LeafTiles& kept = kept_[index];
  add_products(leaf.first_parameter, rows, weights, values_[index]);
  if (leaf.type == KernelLeaf::kPeriodic || leaf.type == KernelLeaf::kRationalQuadratic)
    add_products(leaf.last_parameter(), rows, weights, kept.by_last_parameter);
  if (leaf.lengthscales == 0) return;
  Tile& slopes = kept.slopes;
  for_cells<T>(rows.cells(), [&](auto at) LOGLIK_LAMBDA {
    at.put(slopes.reals(), at.get(slopes.reals()) * at.get(weights.reals()));
  });
  if (leaf.lengthscales == 1) return add_products(leaf.first_parameter + 1, rows, slopes, kept.squares);

  for (Index axis = 0; axis < leaf.columns; axis++) {
    const Index column = columns_of(leaf)[axis], parameter = leaf.first_parameter + 1 + axis;
    const T scale = reciprocal(parameter);
    if (leaf.type == KernelLeaf::kPeriodic) {
      T* squares = kept.squares.reals();
      differences(column, rows, reciprocal(leaf.last_parameter()), kept.squares);
      for_cells<T>(rows.cells(), [&](auto at) LOGLIK_LAMBDA {
        const auto u = HalfTurns<decltype(at.get(squares))>(at.get(squares)).sine() * scale;
        at.put(squares, u * u);
      });
      add_products(parameter, rows, slopes, kept.squares);
      continue;
    }
    const Row b = columns_[column];
    Vec<T> sums[2 * kVectors] = {}, total{};
    for (Index r = 0; r < rows.count; r += 2) {
      unrolled<2 * kVectors>([&](auto i) LOGLIK_LAMBDA {
        const Vec<T> u = (rows.of[r + i / kVectors][column] - b.packs[i % kVectors].part[0]) * scale;
        sums[i] = fma(slopes.cells[r * kVectors + i] * u, u, sums[i]);
      });
    }
    unrolled<kVectors>([&](auto v) LOGLIK_LAMBDA { total += sums[v] + sums[kVectors + v]; });
    sums_[parameter].add(total);
  }
}

template <class T>
void KernelTiles<T>::contract(const T* points, Index count, const Row* weights) const {
  for (Index top = 0; top < count; top += kRows) {
    const Index height = min(kRows, count - top);
    const Rows rows(points + top * features_, height, features_);
    evaluate_tree(rows, true);
    Tile& padded = weights_[nodes() - 1];
    for (Index i = 0; i < rows.cells(); i++)
      padded.cells[i] = i < height * kVectors ? reinterpret_cast<const Vec<T>*>(weights + top)[i] : Vec<T>{};

    // A sum hands its weights to both children. A product multiplies each child's by the other's value.
    const Tile* weights_of[2 * kMaxLeaves - 1];
    weights_of[nodes() - 1] = &padded;
    for (Index node = nodes() - 1; node >= tree_.leaves; node--) {
      const auto [is_product, left, right] = join(node);
      weights_of[left] = weights_of[right] = weights_of[node];
      if (!is_product) continue;
      const T *own = weights_of[node]->reals(), *of_left = values_[left].reals(),
              *of_right = values_[right].reals();
      T *to_left = weights_[left].reals(), *to_right = weights_[right].reals();
      for_cells<T>(rows.cells(), [&](auto at) LOGLIK_LAMBDA {
        at.put(to_left, at.get(own) * at.get(of_right)), at.put(to_right, at.get(own) * at.get(of_left));
      });
      weights_of[left] = weights_ + left, weights_of[right] = weights_ + right;
    }
    for (Index leaf = 0; leaf < tree_.leaves; leaf++) contract_leaf(leaf, rows, *weights_of[leaf]);
  }
}

template class KernelTiles<float>;
template class KernelTiles<double>;

}  // namespace loglik::LOGLIK_ISA
