// A Gaussian process's kernel, and its derivatives, on tiles as wide as a panel. Each node of the tree makes
// a whole tile before the next begins, so walking the tree costs little.
#pragma once

#include "../common/sum.h"
#include "panels.h"

namespace loglik::LOGLIK_ISA {

// As core's plans describe it.
// @arguments
struct KernelTree {
  Index leaves, parameters;
  const void *structure, *numbers;
};

struct KernelLeaf {
  enum Type : int32_t {
    kRbf,
    kMatern12,
    kMatern32,
    kMatern52,
    kRationalQuadratic,
    kPeriodic,
    kLinear,
    kConstant
  };

  Type type;
  int32_t first_parameter, lengthscales, first_column, columns;

  // The place of `alpha` or `period`.
  int32_t last_parameter() const { return first_parameter + 1 + lengthscales; }
};

struct KernelJoin {
  int32_t is_product, left, right;
};

// One worker's state, which lives in `memory`.
template <class T>
class KernelTiles {
 public:
  using P = Panels<Field<T, 1>>;
  using Row = typename P::Row;

  // Roughly, for one entry's value.
  static double nanoseconds(const KernelTree& tree, Index features) {
    return tree.leaves * (6 + 0.4 * features) / kLanes<T>;
  }

  // A whole number of cache lines.
  static double bytes(const KernelTree& tree, Index features);

  KernelTiles(const KernelTree& tree, Index features, char* memory);

  // Chooses the points of the tiles' columns: up to a panel's width of them. The last stands in for the rest.
  void set_columns(const T* points, Index count) const;

  // Writes the kernel between each of `count` points and the columns.
  void evaluate(const T* points, Index count, T* out, Index stride, Index width) const;

  void clear_sums() const;
  // Adds Σ weight · ∂kernel / ∂ ln parameter over the same entries to each parameter's sum.
  void contract(const T* points, Index count, const Row* weights) const;
  double sum(Index parameter) const { return sum_lanes(sums_[parameter].value()); }

 private:
  static constexpr Index kMaxLeaves = 16, kRows = 16, kVectors = P::kVectors;

  struct Tile {
    T* reals() { return reinterpret_cast<T*>(cells); }
    const T* reals() const { return reinterpret_cast<const T*>(cells); }

    Vec<T> cells[kRows * kVectors];
  };

  // What a leaf keeps for its derivatives. With r² = Σ u², that by a lengthscale's logarithm is slope · u².
  struct LeafTiles {
    Tile squares, slopes, by_last_parameter;
  };

  // The points of a tile's rows. The last is repeated up to a multiple of 4.
  struct Rows {
    Rows(const T* points, Index wanted, Index features) : count(round_up(wanted, 4)) {
      for (Index r = 0; r < count; r++) of[r] = points + min(r, wanted - 1) * features;
    }
    Index cells() const { return count * kVectors; }

    Index count;
    const T* of[kRows];
  };

  Index nodes() const { return 2 * tree_.leaves - 1; }
  const KernelLeaf* leaves() const { return static_cast<const KernelLeaf*>(tree_.structure); }
  const KernelJoin& join(Index node) const {
    return reinterpret_cast<const KernelJoin*>(leaves() + tree_.leaves)[node - tree_.leaves];
  }
  const int32_t* columns_of(const KernelLeaf& leaf) const {
    return static_cast<const int32_t*>(tree_.structure) + leaf.first_column;
  }
  T parameter(Index place) const { return static_cast<const T*>(tree_.numbers)[place]; }
  T reciprocal(Index place) const { return parameter(tree_.parameters + place); }
  T inverse_lengthscale(const KernelLeaf& leaf, Index axis) const {
    return reciprocal(leaf.first_parameter + 1 + (leaf.lengthscales > 1 ? axis : 0));
  }

  template <class Term>
  void sum_over_axes(const KernelLeaf& leaf, const Rows& rows, Tile& sums, Term term) const;
  void differences(Index column, const Rows& rows, T scale, Tile& out) const;
  void measure_periodic(const KernelLeaf& leaf, const Rows& rows, LeafTiles& kept,
                        bool has_derivatives) const;
  void evaluate_leaf(Index index, const Rows& rows, bool has_derivatives) const;
  void evaluate_tree(const Rows& rows, bool has_derivatives) const;
  void add_products(Index parameter, const Rows& rows, const Tile& left, const Tile& right) const;
  void contract_leaf(Index index, const Rows& rows, const Tile& weights) const;

  const KernelTree& tree_;
  Index features_;
  // One of each for each node.
  Tile *values_, *weights_;
  LeafTiles* kept_;
  Sum<Vec<T>>* sums_;
  // A row for each feature.
  Row* columns_;
};

}  // namespace loglik::LOGLIK_ISA
