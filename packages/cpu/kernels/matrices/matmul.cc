#include "blocked.h"
#include "lanes.h"
#include "matrix.h"

namespace loglik::LOGLIK_ISA {
namespace {

struct Operand {
  // Of `[rows, columns]` in the product.
  Operand(Context& context, Index rows, Index columns)
      : data(context.pointer()),
        is_adjoint(context.flag()),
        triangle(context.choice<Triangle>()),
        stored_rows(is_adjoint ? columns : rows),
        stored_columns(is_adjoint ? rows : columns) {}

  template <class Scalar>
  View<Scalar> view(Index matrix) const {
    const View<Scalar> stored{static_cast<Scalar*>(data) + matrix * stored_rows * stored_columns,
                              stored_columns};
    return is_adjoint ? stored.adjoint() : stored;
  }

  // Whether, in the product, it is 0 above or below the diagonal.
  bool is_lower() const { return triangle == (is_adjoint ? Triangle::kUpper : Triangle::kLower); }
  bool is_upper() const { return triangle == (is_adjoint ? Triangle::kLower : Triangle::kUpper); }

  void* data;
  bool is_adjoint;
  Triangle triangle;
  Index stored_rows, stored_columns;
};

struct MatmulPlan {
  explicit MatmulPlan(Context& context)
      : dtype(context.choice<Dtype>()),
        batch(context.count()),
        rows(context.count()),
        columns(context.count()),
        depth(context.count()),
        left(context, rows, depth),
        right(context, depth, columns),
        accumulates(context.flag()),
        needed(context.choice<Triangle>()),
        out(context.pointer()) {}

  template <class F>
  double nanoseconds() const {
    return batch *
           (double(rows) * columns * (depth * F::kNanoseconds + 0.5) + 0.5 * depth * (rows + columns));
  }

  Dtype dtype;
  Index batch, rows, columns, depth;
  Operand left, right;
  bool accumulates;
  Triangle needed;
  void* out;
};

template <class F>
LOGLIK_NOINLINE View<typename F::Pack> load_lanes(const Operand& operand, typename F::Pack* packs,
                                                  Index first, Index count) {
  const LaneMatrix<F> matrix(packs, operand.stored_rows, operand.stored_columns);
  matrix.load(operand.data, first, count, operand.triangle);
  const View<typename F::Pack> lower =
      operand.triangle == Triangle::kLower ? matrix.view : matrix.view.transposed();
  for (Index i = 0; operand.triangle != Triangle::kFull && i < operand.stored_rows; i++) {
    for (Index j = i + 1; j < operand.stored_rows; j++) lower(i, j) = {};
  }
  if (!operand.is_adjoint) return matrix.view;
  matrix.conjugate();
  return matrix.view.transposed();
}

template <class F>
void multiply_lanes(Context& context, const MatmulPlan& plan) {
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
      const View<Pack> a = load_lanes<F>(plan.left, packs, first, count),
                       b = load_lanes<F>(plan.right, packs + size, first, count);
      const LaneMatrix<F> c(packs + 2 * size, plan.rows, plan.columns);
      if (plan.accumulates) c.load(plan.out, first, count);
      for (Index i = 0; i < plan.rows; i++) {
        const Index k = plan.left.is_upper() ? i : 0, depth = (plan.left.is_lower() ? i + 1 : plan.depth) - k;
        const Index j = plan.needed == Triangle::kUpper ? i : 0,
                    length = (plan.needed == Triangle::kLower ? i + 1 : plan.columns) - j;
        Pack* row = &c.view(i, j);
        for_products<false>(&a(i, k), a.column_stride, b.from(k, j), length, depth,
                            [&](Index column, Pack sum)
                                LOGLIK_LAMBDA { row[column] = plan.accumulates ? row[column] + sum : sum; });
      }
      c.store(plan.out, first, count);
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
void multiply_block(const MatmulPlan& plan, Index matrix, const Panels<F>& sums, Index top, Index left,
                    Index begin, Index end, Index chunk) {
  using P = Panels<F>;
  using Scalar = typename F::Scalar;
  // The terms that are not 0 for some rows and columns of the product.
  const auto clip = [&](Index row, Index rows, Index column, Index columns, Index from, Index to) {
    from = max(from, max(plan.left.is_upper() ? row : 0, plan.right.is_lower() ? column : 0));
    to = min(to, min(plan.left.is_lower() ? row + rows : to, plan.right.is_upper() ? column + columns : to));
    const bool is_needed = plan.needed == Triangle::kFull ||
                           (plan.needed == Triangle::kLower ? column < row + rows : row < column + columns);
    return typename P::Range{from, is_needed ? to : from};
  };
  const auto terms = clip(top, sums.rows, left, sums.columns, begin, end);
  // Chunks end at the same terms whatever the block, or the bits would depend on the threads.
  for (Index first = terms.begin, depth; first < terms.end; first += depth) {
    depth = min(chunk - first % chunk, terms.end - first);
    const P a(sums.end(), depth, sums.rows), b(a.end(), depth, sums.columns);
    a.pack(plan.left.view<Scalar>(matrix).adjoint().from(first, top));
    b.pack(plan.right.view<Scalar>(matrix).from(first, left));
    mask_diagonal(a, top - first, plan.left.is_upper(), plan.left.is_lower());
    mask_diagonal(b, left - first, plan.right.is_lower(), plan.right.is_upper());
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
void multiply_panels(Context& context, const MatmulPlan& plan) {
  using P = Panels<F>;
  using Scalar = typename F::Scalar;
  const Index chunk = P::block(context) * P::kWidth;
  // A few deep products are cut along the depth too. Their parts take less memory than the operands.
  const Index size = plan.batch * plan.rows * plan.columns, chunks = divide_up(plan.depth, chunk);
  const Index squares = plan.batch * divide_up(plan.rows, 2 * chunk) * divide_up(plan.columns, 2 * chunk);
  const Index parts =
      max<Index>(1, min(64 / squares, plan.depth / (4 * max(chunk, min(plan.rows, plan.columns)))));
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
  const Schedule cuts{chunks, parts, 1},
      schedule = context.schedule(plan.batch * blocks * parts, plan.nanoseconds<F>());

  const double bytes = P::bytes(height, width) + P::bytes(chunk, height + width);
  char* workspace =
      context.workspace<char>(bytes * schedule.workers + double(parts - 1) * size * sizeof(Scalar));
  if (!workspace) return;
  Scalar *out = static_cast<Scalar*>(plan.out),
         *partials = reinterpret_cast<Scalar*>(workspace + size_t(bytes) * schedule.workers);
  context.for_ranges(schedule, [&](Index begin, Index end, int worker) {
    for (Index unit = begin; unit < end; unit++) {
      const Index part = unit % parts, block = unit / parts % blocks, matrix = unit / parts / blocks;
      const Index top = block / across * height, left = block % across * width;
      Scalar* whole = (part ? partials + (part - 1) * size : out) + matrix * plan.rows * plan.columns;
      const View<Scalar> to = View<Scalar>{whole, plan.columns}.from(top, left);
      const P sums(workspace + size_t(bytes) * worker, min(height, plan.rows - top),
                   min(width, plan.columns - left));
      plan.accumulates&& part == 0 ? sums.pack(to) : sums.clear(0, sums.count());
      multiply_block(plan, matrix, sums, top, left, cuts.begin(part) * chunk,
                     min(plan.depth, cuts.begin(part + 1) * chunk), chunk);
      sums.unpack(to);
    }
  });
  if (parts == 1) return;
  context.for_ranges(context.schedule(size, 0.5 * size * parts), [&](Index begin, Index end, int) {
    for (Index part = 0; part < parts - 1; part++) {
      for (Index i = begin; i < end; i++) out[i] = out[i] + partials[part * size + i];
    }
  });
}

}  // namespace

void matmul(Context& context) {
  const MatmulPlan plan(context);
  with_field(plan.dtype, [&](auto field) {
    using F = decltype(field);
    // A product has more arithmetic for each element moved than a factor has, so tiles overtake lanes sooner.
    const bool is_small =
        suits_lanes<F>(context, plan.batch, max(plan.depth, max(plan.rows, plan.columns)) / 2 * 3 + 1);
    is_small&& plan.depth > 0 ? multiply_lanes<F>(context, plan) : multiply_panels<F>(context, plan);
  });
}

}  // namespace loglik::LOGLIK_ISA
