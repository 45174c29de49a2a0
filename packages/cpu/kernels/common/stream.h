// Writes past the caches, which spares reading the lines that it replaces. Follow with `finish_streaming`.
#pragma once

#include "simd.h"

namespace loglik::LOGLIK_ISA {

void stream_bytes(char* to, const char* from, Index bytes);
void stream_zeros(char* to, Index bytes);

}  // namespace loglik::LOGLIK_ISA
