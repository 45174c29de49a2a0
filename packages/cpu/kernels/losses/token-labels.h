#pragma once

#include "../common/context.h"

namespace loglik::LOGLIK_ISA {

// What `token_labels` gives to a position that is ignored.
constexpr int32_t kIgnoredToken = -1;

}  // namespace loglik::LOGLIK_ISA
