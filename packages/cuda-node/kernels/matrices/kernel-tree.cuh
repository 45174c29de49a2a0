// Interprets a Gaussian process's kernel. `KernelTree` in core's plans gives the layout.
#pragma once

#include "decay.cuh"
#include "lane-rows.cuh"
#include "point-blocks.cuh"

// @arguments
struct KernelTree {
  int32_t leaves, parameters;
  const int32_t* structure;
  const void* numbers;
};

struct KernelLeaf {
  enum Type { kRbf, kMatern12, kMatern32, kMatern52, kRationalQuadratic, kPeriodic, kLinear, kConstant };
  Type type;
  int firstParameter, lengthscales, firstColumn, columns;

  DEVICE int lengthscaleOf(int axis) const { return firstParameter + 1 + (lengthscales > 1 ? axis : 0); }
  DEVICE int lastParameter() const { return firstParameter + 1 + lengthscales; }
};

struct KernelJoin {
  int isProduct, left, right;
};

// A thread's cells: two points by two, row after row. One decoding of the tree serves them all.
template <class T>
struct KernelCells {
  static constexpr int kCount = 4, kMostNodes = 31;
  static constexpr T kLeastNormal = sizeof(T) == 8 ? 0x1p-1022 : 0x1p-126;
  using Cells = Run<T, kCount>;
  // The derivatives of a leaf: `slope` is by -r² / 2, and `byLast` by the logarithm of alpha or the period.
  struct Evaluated {
    Cells value, slope, squares, byLast;
  };

  const KernelTree& tree;
  const PointPair<T> rows, columns;

  template <class Visit>
  DEVICE static void each(Visit visit) {
#pragma unroll
    for (int i = 0; i < kCount; i++) visit(i);
  }

  DEVICE int root() const { return 2 * tree.leaves - 2; }
  DEVICE KernelLeaf leafAt(int node) const {
    return reinterpret_cast<const KernelLeaf*>(tree.structure)[node];
  }
  DEVICE KernelJoin joinAt(int node) const {
    return reinterpret_cast<const KernelJoin*>(tree.structure + 5 * tree.leaves)[node - tree.leaves];
  }
  DEVICE T parameter(int at) const { return static_cast<const T*>(tree.numbers)[at]; }
  DEVICE T reciprocalOf(int at) const { return parameter(tree.parameters + at); }

  // The difference comes first, so that an offset that both points share costs no accuracy.
  DEVICE Cells differences(const KernelLeaf& leaf, int axis, T scale) const {
    const int feature = tree.structure[leaf.firstColumn + axis];
    const Run<T, 2> a = rows[feature], b = columns[feature];
    Cells out;
    each([&](int i) { out.at[i] = (a.at[i / 2] - b.at[i % 2]) * scale; });
    return out;
  }

  // An axis's part of r, and for a periodic leaf its derivative by -ln period.
  __device__ __noinline__ static Run<T, 2> periodicPart(T turns, T scale) {
    T sine, cosine;
    sincospi(turns, &sine, &cosine);
    return {{sine * scale, cosine * turns * (T(3.141592653589793) * scale)}};
  }

  // Calls visit(axis, its part of r). A periodic leaf also adds to `byPeriod`.
  template <class Visit>
  DEVICE void forEachAxis(const KernelLeaf& leaf, Cells& byPeriod, Visit visit) const {
    const T* scale = static_cast<const T*>(tree.numbers) + tree.parameters + leaf.lengthscaleOf(0);
    const int step = leaf.lengthscales > 1;
    if (leaf.type != KernelLeaf::kPeriodic) {
#pragma unroll 4
      for (int axis = 0; axis < leaf.columns; axis++, scale += step)
        visit(axis, differences(leaf, axis, *scale));
      return;
    }
#pragma unroll 1
    for (int axis = 0; axis < leaf.columns; axis++, scale += step) {
      Cells u = differences(leaf, axis, reciprocalOf(leaf.lastParameter()));
      each([&](int i) {
        const Run<T, 2> part = periodicPart(u.at[i], *scale);
        u.at[i] = part.at[0], byPeriod.at[i] += part.at[0] * part.at[1];
      });
      visit(axis, u);
    }
  }

  // Keeps a logarithm finite. NaN stays.
  DEVICE static T bounded(T x) { return x > -lowestFinite<T>() / 16 ? -lowestFinite<T>() / 16 : x; }

  DEVICE Evaluated evaluate(const KernelLeaf& leaf) const {
    const T variance = parameter(leaf.firstParameter);
    Evaluated out{};
    if (leaf.lengthscales == 0) {
      for (int axis = 0; leaf.type == KernelLeaf::kLinear && axis < leaf.columns; axis++) {
        const int feature = tree.structure[leaf.firstColumn + axis];
        const Run<T, 2> a = rows[feature], b = columns[feature];
        each([&](int i) { out.value.at[i] += a.at[i / 2] * b.at[i % 2]; });
      }
      each([&](int i) {
        out.value.at[i] = leaf.type == KernelLeaf::kLinear ? out.value.at[i] * variance : variance;
      });
      return out;
    }
    forEachAxis(leaf, out.byLast,
                [&](int, const Cells& u) { each([&](int i) { out.squares.at[i] += u.at[i] * u.at[i]; }); });
    if (leaf.type == KernelLeaf::kRbf || leaf.type == KernelLeaf::kPeriodic) {
      const T rate = leaf.type == KernelLeaf::kPeriodic ? 4 : 1;
      each([&](int i) {
        out.value.at[i] = decayOf(out.squares.at[i] * (rate * T(0.5))) * variance;
        out.slope.at[i] = out.value.at[i] * rate;
        out.byLast.at[i] = timesUnlessZero(out.slope.at[i], out.byLast.at[i]);
      });
    } else if (leaf.type == KernelLeaf::kRationalQuadratic) {
      const T alpha = parameter(leaf.lastParameter()), scale = T(0.5) * reciprocalOf(leaf.lastParameter());
      each([&](int i) {
        const T z = bounded(out.squares.at[i] * scale), logarithm = log1p(z), inverse = 1 / (1 + z);
        out.value.at[i] = decayOf(alpha * logarithm) * variance;
        out.slope.at[i] = out.value.at[i] * inverse;
        out.byLast.at[i] = out.value.at[i] * (z * inverse - logarithm) * alpha;
      });
    } else {
      // 2ν.
      const T order = 2 * (leaf.type - KernelLeaf::kMatern12) + 1;
      const T linear = order > 1, quadratic = order == 5 ? T(1.0 / 3) : 0;
      const T slopeAtZero = order == 5 ? T(5.0 / 3) : 3, slopeRate = order == 5 ? T(5.0 / 3) : 0;
      Cells inverses;
      each([&](int i) {
        // The bound keeps the polynomial finite, so that the exponential can make it 0. NaN stays.
        T square = fma(out.squares.at[i], order, kLeastNormal), s;
        square = square > kSpentDecay * kSpentDecay ? T(kSpentDecay * kSpentDecay) : square;
        rootAndReciprocal(square, s, inverses.at[i]);
        const T decay = boundedDecayOf(s) * variance;
        out.value.at[i] = fma(quadratic, square, fma(linear, s, T(1))) * decay;
        out.slope.at[i] = fma(slopeRate, s, slopeAtZero) * decay;
      });
      // Where points coincide, u² / s tends to 0.
      if (order == 1)
        each([&](int i) { out.slope.at[i] = out.squares.at[i] == 0 ? 0 : out.value.at[i] * inverses.at[i]; });
    }
    return out;
  }

  DEVICE Cells evaluateTree(Cells (&nodes)[kMostNodes]) const {
    Cells last;
#pragma unroll 1
    for (int node = 0; node < tree.leaves; node++) {
      last = evaluate(leafAt(node)).value;
      if (tree.leaves > 1) nodes[node] = last;
    }
#pragma unroll 1
    for (int node = tree.leaves; node <= root(); node++) {
      const KernelJoin join = joinAt(node);
      const Cells left = nodes[join.left], right = nodes[join.right];
      each([&](int i) { last.at[i] = join.isProduct ? left.at[i] * right.at[i] : left.at[i] + right.at[i]; });
      nodes[node] = last;
    }
    return last;
  }

  // Turns each node's value into its weight. A product multiplies each child's by the other's value.
  DEVICE void spreadWeights(Cells (&nodes)[kMostNodes], Cells weights) const {
    nodes[root()] = weights;
#pragma unroll 1
    for (int node = root(); node >= tree.leaves; node--) {
      const KernelJoin join = joinAt(node);
      const Cells own = nodes[node], left = nodes[join.left], right = nodes[join.right];
      each([&](int i) {
        nodes[join.left].at[i] = join.isProduct ? own.at[i] * right.at[i] : own.at[i];
        nodes[join.right].at[i] = join.isProduct ? own.at[i] * left.at[i] : own.at[i];
      });
    }
  }

  // Calls add(parameter, sum) with the weighted sum of the cells' derivatives by its logarithm.
  template <class Add>
  DEVICE void contract(Cells weights, Add add) const {
    // Beside a factor of 0, a squared distance may have overflowed.
    const auto dot = [](const Cells& left, const Cells& right) {
      T sum = 0;
      each([&](int i) {
        if (left.at[i] != 0) sum = fma(left.at[i], right.at[i], sum);
      });
      return sum;
    };
    Cells nodes[kMostNodes];
    if (tree.leaves > 1) evaluateTree(nodes), spreadWeights(nodes, weights);
#pragma unroll 1
    for (int node = 0; node < tree.leaves; node++) {
      const KernelLeaf leaf = leafAt(node);
      if (tree.leaves > 1) weights = nodes[node];
      Evaluated found = evaluate(leaf);
      add(leaf.firstParameter, dot(weights, found.value));
      if (leaf.type == KernelLeaf::kPeriodic || leaf.type == KernelLeaf::kRationalQuadratic)
        add(leaf.lastParameter(), dot(weights, found.byLast));
      each([&](int i) { found.slope.at[i] *= weights.at[i]; });
      if (leaf.lengthscales == 1) add(leaf.lengthscaleOf(0), dot(found.slope, found.squares));
      if (leaf.lengthscales <= 1) continue;
      forEachAxis(leaf, found.byLast, [&](int axis, Cells u) {
        each([&](int i) { u.at[i] *= u.at[i]; });
        add(leaf.lengthscaleOf(axis), dot(found.slope, u));
      });
    }
  }
};
