// Large matrices are packed once into panels: strips of a few vectors' width, each contiguous from top to
// bottom. Both operands and the result of the register-tiled product have that form, so no step repacks.
#pragma once

#include "number.h"

namespace loglik::LOGLIK_ISA {

template <class F>
struct Panels {
  using T = typename F::Real;
  using Scalar = typename F::Scalar;
  using Pack = typename F::Pack;

  // A tile of `kTileRows` by `kVectors` sums, with a row of the right operand, fills the registers.
  static constexpr int kVectors =
      F::kIsComplex || kVectorBytes == 16 ? (kRegisters > 16 && !F::kIsComplex ? 4 : 2) : 3;
  static constexpr int kTileRows = (kVectorBytes == 64                 ? 8
                                    : F::kIsComplex && kRegisters > 16 ? 8
                                                                       : 4) /
                                   F::kParts;
  static constexpr Index kWidth = kVectors * F::kWidth;
  static_assert(kWidth % kTileRows == 0);

  struct Row {
    static constexpr Index offset(size_t column) {
      return column / F::kWidth * F::kWidth * F::kParts + column % F::kWidth;
    }

    LOGLIK_INLINE T* reals() { return reinterpret_cast<T*>(this); }
    LOGLIK_INLINE const T* reals() const { return reinterpret_cast<const T*>(this); }

    LOGLIK_INLINE Scalar get(Index column) const {
      Scalar value;
      for (int part = 0; part < F::kParts; part++)
        value.part[part] = reals()[offset(column) + part * F::kWidth];
      return value;
    }

    LOGLIK_INLINE void set(Index column, Scalar value) {
      for (int part = 0; part < F::kParts; part++)
        reals()[offset(column) + part * F::kWidth] = value.part[part];
    }

    Pack packs[kVectors];
  };

  static Index count_for(Index columns) { return divide_up(columns, kWidth); }

  // The panels in a block, the unit that stays in the second-level cache.
  static Index block(const Context& context) {
    const Index order = Index(context.tuning().block_order);
    return count_for(sizeof(Scalar) == 4 ? 2 * order : order);
  }

  static double bytes(Index rows, Index columns, Triangle shape = Triangle::kFull) {
    const double panels = count_for(columns);
    return sizeof(Row) * kWidth * panels * (shape == Triangle::kFull ? count_for(rows) : (panels + 1) / 2);
  }

  // A triangular matrix keeps only the squares of `kWidth` that touch its triangle.
  Panels(char* memory, Index rows, Index columns, Triangle shape = Triangle::kFull)
      : data(reinterpret_cast<Row*>(memory)),
        rows(rows),
        columns(columns),
        shape(shape),
        height(round_up(rows, kWidth)) {}

  Index count() const { return count_for(columns); }
  char* end() const { return reinterpret_cast<char*>(data) + size_t(bytes(rows, columns, shape)); }

  LOGLIK_INLINE Row* at(Index row, Index panel) const {
    const Index stairs = panel * (panel + 1) / 2 * kWidth;
    return data +
           (row +
            (shape == Triangle::kUpper ? stairs : panel * height - (shape == Triangle::kLower ? stairs : 0)));
  }

  // The range of squares that a panel keeps.
  Index first_square(Index panel) const { return shape == Triangle::kLower ? panel : 0; }
  Index end_square(Index panel) const { return shape == Triangle::kUpper ? panel + 1 : height / kWidth; }

  Index rows_in(Index square) const { return min(kWidth, rows - square * kWidth); }
  Index columns_in(Index panel) const { return min(kWidth, columns - panel * kWidth); }

  void clear(Index first_panel, Index end_panel) const;

  // These copy the stored squares in a range of squares and of panels. A view has the same indices as the
  // panels.
  struct Range {
    Index begin, end;
  };
  void pack(const View<Scalar>& from, Range squares, Range panels) const;
  void unpack(const View<Scalar>& to, Range squares, Range panels) const;
  void pack(const View<Scalar>& from) const { pack(from, {0, height / kWidth}, {0, count()}); }
  void unpack(const View<Scalar>& to) const { unpack(to, {0, height / kWidth}, {0, count()}); }

  // Calls body(squares, panels) for each strip of `kWidth` rows of a square matrix in memory.
  template <class Body>
  void for_strips(const Context& context, const View<Scalar>& view, int workers, Body body) const {
    const bool is_transposed = view.column_stride != 1 && view.column_stride != -1;
    context.for_tasks(count(), workers, [&](Index strip, int) {
      const Range all{0, count()}, one{strip, strip + 1};
      body(is_transposed ? all : one, is_transposed ? one : all);
    });
  }

  Row* data;
  Index rows, columns;
  Triangle shape;
  Index height;
};

}  // namespace loglik::LOGLIK_ISA
