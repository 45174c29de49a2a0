#include "blocked.h"
#include "lanes.h"
#include "matrix.h"
#include "real-product.h"
#include "views.h"

namespace loglik::LOGLIK_ISA {

// @arguments
struct Product {
  Dtype dtype;
  Index batch, rows, columns, depth;
  MatrixView left, right, out;
  Triangle left_triangle, right_triangle, needed;
  bool accumulate;
  Index parts, part_depth;

  template <class F>
  double nanoseconds() const {
    return batch *
           (double(rows) * columns * (depth * F::kNanoseconds + 0.5) + 0.5 * depth * (rows + columns));
  }

  bool is_left_lower() const { return left_triangle == Triangle::kLower; }
  bool is_left_upper() const { return left_triangle == Triangle::kUpper; }
  bool is_right_lower() const { return right_triangle == Triangle::kLower; }
  bool is_right_upper() const { return right_triangle == Triangle::kUpper; }
  bool has_triangles() const {
    return left_triangle != Triangle::kFull || right_triangle != Triangle::kFull || needed != Triangle::kFull;
  }
};

// @arguments
struct HalfProduct {
  Product product;
  Dtype dtype;
  bool narrows;
  const float* scale;
};

namespace {

template <class T>
void multiply_real(Context& context, const Product& plan, Dtype operands, Dtype result, double scale) {
  const auto strided = [](const MatrixView& view, Dtype dtype) {
    char* first = Typed{static_cast<char*>(view.memory), dtype}.at(view.offset);
    return Strided{{first, dtype}, view.batch_stride, view.row_stride, view.column_stride};
  };
  const Multiplier<T> multiplier(
      context, {plan.batch, plan.rows, plan.columns, plan.depth, strided(plan.left, operands),
                strided(plan.right, operands), strided(plan.out, result), plan.accumulate, scale});
  if (char* workspace = context.workspace<char>(multiplier.workspace_bytes()))
    multiplier.run(context, workspace);
}

// Brings `count` matrices of `[rows, columns]` into lanes, with zeros outside the triangle.
template <class F>
LOGLIK_NOINLINE View<typename F::Pack> load_lanes(const MatrixView& operand, Triangle triangle, Index rows,
                                                  Index columns, typename F::Pack* packs, Index first,
                                                  Index count) {
  // Lanes are filled along whichever axis is contiguous.
  const bool is_transposed = operand.column_stride != 1 || (columns == 1 && operand.row_stride == 1);
  const auto from = operand.of<typename F::Scalar>(first);
  const LaneMatrix<F> matrix(packs, is_transposed ? columns : rows, is_transposed ? rows : columns);
  const Triangle opposite = triangle == Triangle::kLower ? Triangle::kUpper : Triangle::kLower;
  matrix.load(is_transposed ? from.transposed() : from, operand.batch_stride, count,
              is_transposed && triangle != Triangle::kFull ? opposite : triangle);
  const View<typename F::Pack> view = is_transposed ? matrix.view.transposed() : matrix.view;
  const View<typename F::Pack> lower = triangle == Triangle::kLower ? view : view.transposed();
  for (Index i = 0; triangle != Triangle::kFull && i < rows; i++) {
    for (Index j = i + 1; j < rows; j++) lower(i, j) = {};
  }
  if (operand.is_conjugate) matrix.conjugate();
  return view;
}

template <class F>
void multiply_lanes(Context& context, const Product& plan) {
  using Pack = typename F::Pack;
  const Index side = max(plan.depth, max(plan.rows, plan.columns)),
              size = LaneMatrix<F>::size(side, side) + 8 * side;
  const Schedule schedule = context.schedule(divide_up(plan.batch, F::kWidth), 2 * plan.nanoseconds<F>());
  Pack* workspace = context.workspace<Pack>(3.0 * size * schedule.workers);
  if (!workspace) return;
  context.for_ranges(schedule, [&](Index begin, Index end, int worker) {
    Pack* packs = workspace + 3 * size * worker;
    for (Index first = begin * F::kWidth; first < end * F::kWidth; first += F::kWidth) {
      const Index count = min(F::kWidth, plan.batch - first);
      const View<Pack> a =
          load_lanes<F>(plan.left, plan.left_triangle, plan.rows, plan.depth, packs, first, count);
      const View<Pack> b = load_lanes<F>(plan.right, plan.right_triangle, plan.depth, plan.columns,
                                         packs + size, first, count);
      const LaneMatrix<F> c(packs + 2 * size, plan.rows, plan.columns);
      const auto out = plan.out.of<typename F::Scalar>(first);
      if (plan.accumulate) c.load(out, plan.out.batch_stride, count, Triangle::kFull);
      for (Index i = 0; i < plan.rows; i++) {
        const Index k = plan.is_left_upper() ? i : 0, depth = (plan.is_left_lower() ? i + 1 : plan.depth) - k;
        const Index j = plan.needed == Triangle::kUpper ? i : 0,
                    length = (plan.needed == Triangle::kLower ? min(i + 1, plan.columns) : plan.columns) - j;
        Pack* row = &c.view(i, j);
        for_products<false>(&a(i, k), a.column_stride, b.from(k, j), length, depth,
                            [&](Index column, Pack sum)
                                LOGLIK_LAMBDA { row[column] = plan.accumulate ? row[column] + sum : sum; });
      }
      c.store(out, plan.out.batch_stride, count);
    }
  });
}

// Zeroes the unused side of the squares on the diagonal. `shift` is the first panel's column less its first
// row.
template <class F>
void mask_diagonal(const Panels<F>& panels, Index shift, bool is_lower, bool is_upper) {
  constexpr Index kWidth = Panels<F>::kWidth;
  for (Index panel = 0; (is_lower || is_upper) && panel < panels.count(); panel++) {
    const Index top = shift + panel * kWidth;
    for (Index r = 0; top >= 0 && r < min(kWidth, panels.rows - top); r++) {
      auto* row = panels.at(top + r, panel);
      for (Index c = is_lower ? r + 1 : 0; c < (is_lower ? kWidth : r); c++) row->set(c, {});
    }
  }
}

// Adds to `sums`, the block of the product from (top, left) on, the terms from `begin` to `end`.
template <class F>
void multiply_block(const Product& plan, Index matrix, const Panels<F>& sums, Index top, Index left,
                    Index begin, Index end, Index chunk) {
  using P = Panels<F>;
  using Scalar = typename F::Scalar;
  // The terms that are not 0 for some rows and columns of the product.
  const auto clip = [&](Index row, Index rows, Index column, Index columns, Index from, Index to) {
    from = max(from, max(plan.is_left_upper() ? row : 0, plan.is_right_lower() ? column : 0));
    to = min(to, min(plan.is_left_lower() ? row + rows : to, plan.is_right_upper() ? column + columns : to));
    const bool is_needed = plan.needed == Triangle::kFull ||
                           (plan.needed == Triangle::kLower ? column < row + rows : row < column + columns);
    return typename P::Range{from, is_needed ? to : from};
  };
  const auto terms = clip(top, sums.rows, left, sums.columns, begin, end);
  // Chunks end at the same terms whatever the block, or the bits would depend on the threads.
  for (Index first = terms.begin, depth; first < terms.end; first += depth) {
    depth = min(chunk - first % chunk, terms.end - first);
    const P a(sums.end(), depth, sums.rows), b(a.end(), depth, sums.columns);
    a.pack(plan.left.of<Scalar>(matrix).adjoint().from(first, top));
    b.pack(plan.right.of<Scalar>(matrix).from(first, left));
    mask_diagonal(a, top - first, plan.is_left_upper(), plan.is_left_lower());
    mask_diagonal(b, left - first, plan.is_right_lower(), plan.is_right_upper());
    for (Index panel = 0; panel < b.count(); panel++) {
      for (Index square = 0; square < a.count(); square++) {
        const Index rows = a.columns_in(square), columns = b.columns_in(panel);
        const auto [from, to] =
            clip(top + square * P::kWidth, rows, left + panel * P::kWidth, columns, first, first + depth);
        if (from >= to) continue;
        PanelProduct<F>::add(sums.at(square * P::kWidth, panel), a.at(from - first, square),
                             b.at(from - first, panel), to - from, rows, columns, 1);
      }
    }
  }
}

template <class F>
void multiply_panels(Context& context, const Product& plan) {
  using P = Panels<F>;
  using Scalar = typename F::Scalar;
  static_assert(96 % P::kWidth == 0, "src/ops/product.ts starts each part on a panel's edge");
  const Index chunk = P::block(context) * P::kWidth;
  const Index parts = plan.parts;
  const Index squares = plan.batch * divide_up(plan.rows, 2 * chunk) * divide_up(plan.columns, 2 * chunk);
  // Equal blocks, as large as the cache and the workers allow, since each packs its operands anew.
  const int workers = context.workers_for(plan.nanoseconds<F>(), kMaxTasks);
  const Index side = chunk * (workers == 1 || squares * parts >= 8 * workers ? 3
                              : squares * parts >= 2 * workers               ? 2
                                                                             : 1);
  const auto side_for = [&](Index length) {
    return round_up(divide_up(length, divide_up(length, side)), P::kWidth);
  };
  const Index height = side_for(plan.rows), width = side_for(plan.columns);
  const Index across = divide_up(plan.columns, width), blocks = divide_up(plan.rows, height) * across;
  const Schedule schedule = context.schedule(plan.batch * blocks * parts, plan.nanoseconds<F>());

  const double bytes = P::bytes(height, width) + P::bytes(chunk, height + width);
  char* workspace = context.workspace<char>(bytes * schedule.workers);
  if (!workspace) return;
  context.for_ranges(schedule, [&](Index begin, Index end, int worker) {
    for (Index unit = begin; unit < end; unit++) {
      const Index part = unit % parts, block = unit / parts % blocks, matrix = unit / parts / blocks;
      const Index top = block / across * height, left = block % across * width;
      const View<Scalar> to = plan.out.of<Scalar>(part * plan.batch + matrix).from(top, left);
      const P sums(workspace + size_t(bytes) * worker, min(height, plan.rows - top),
                   min(width, plan.columns - left));
      plan.accumulate ? sums.pack(to) : sums.clear(0, sums.count());
      multiply_block(plan, matrix, sums, top, left, part * plan.part_depth,
                     min(plan.depth, (part + 1) * plan.part_depth), chunk);
      sums.unpack(to);
    }
  });
}

}  // namespace

// @kernels Product: product
void product(Context& context, const Product& plan) {
  with_field(plan.dtype, [&](auto field) {
    using F = decltype(field);
    // A product has more arithmetic for each element moved than a factor has, so tiles overtake lanes sooner.
    const Index side = max(plan.depth, max(plan.rows, plan.columns));
    const bool is_plain = !F::kIsComplex && !plan.has_triangles();
    const double order = is_plain ? 6.0 * side : side / 2 * 3 + 1.0;
    if (plan.depth > 0 && plan.parts == 1 && suits_lanes<F>(context, plan.batch, saturate(order)))
      return multiply_lanes<F>(context, plan);
    is_plain ? multiply_real<typename F::Real>(context, plan, plan.dtype, plan.dtype, 1)
             : multiply_panels<F>(context, plan);
  });
}

// @kernels HalfProduct: half_product
void half_product(Context& context, const HalfProduct& plan) {
  [[maybe_unused]] FlushTinyResults<float> flush;
  multiply_real<float>(context, plan.product, plan.dtype, plan.narrows ? plan.dtype : Dtype::kFloat32,
                       plan.scale ? *plan.scale : 1);
}

}  // namespace loglik::LOGLIK_ISA
