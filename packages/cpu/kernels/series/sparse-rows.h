// Seasonal and ARIMA models have a few numbers in each row of their transitions.
#pragma once

#include "../common/simd.h"

namespace loglik::LOGLIK_ISA {

// Where the numbers of each row that are not 0 end, and their columns.
struct SparseRows {
  template <class Body>
  LOGLIK_INLINE void for_columns(int row, Body body) const {
    for (int at = row > 0 ? ends[row - 1] : 0; at < ends[row]; at++) body(columns[at]);
  }

  uint16_t ends[64];
  uint8_t columns[64 * 64 / 4];
};

class SparsePattern {
 public:
  template <class HasNumber>
  void find(int order, HasNumber has_number) {
    is_sparse_ = false;
    for (int side = 0; side < 2; side++) {
      int count = 0;
      for (int i = 0; i < order; i++) {
        for (int k = 0; k < order; k++) {
          if (!has_number(side ? k : i, side ? i : k)) continue;
          if (count == order * order / 4) return;
          sides_[side].columns[count++] = uint8_t(k);
        }
        sides_[side].ends[i] = uint16_t(count);
      }
    }
    is_sparse_ = true;
  }

  // Null if the matrix is dense.
  const SparseRows* rows(bool is_transposed) const { return is_sparse_ ? sides_ + is_transposed : nullptr; }

 private:
  SparseRows sides_[2];
  bool is_sparse_ = false;
};

}  // namespace loglik::LOGLIK_ISA
