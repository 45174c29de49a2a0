#pragma once

#include "context.h"

namespace loglik::LOGLIK_ISA {

// Of a `uint8`, `int32` or `int64` array.
LOGLIK_INLINE int64_t integer_at(Typed array, Index index) {
  if (array.dtype == Dtype::kInt64) return array.as<int64_t>()[index];
  return array.dtype == Dtype::kInt32 ? array.as<int32_t>()[index] : array.as<uint8_t>()[index];
}

}  // namespace loglik::LOGLIK_ISA
