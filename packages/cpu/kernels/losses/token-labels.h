#pragma once

#include "../common/context.h"

namespace loglik::LOGLIK_ISA {

// What `token_labels` gives to a position that is ignored.
constexpr int32_t kIgnoredToken = -1;

// With no labels, every position is kept.
template <class T>
void read_token_labels(T* to, const int32_t* labels, Index first, Index count) {
  for (Index i = 0; i < count; i++) to[i] = labels ? T(labels[first + i]) : 0;
}

}  // namespace loglik::LOGLIK_ISA
