#include "stream.h"

namespace loglik::LOGLIK_ISA {
namespace {

struct Span {
  Index begin, end;
};

Span whole_lines(const char* start, Index bytes) {
  const Index head = min(bytes, Index(-reinterpret_cast<uintptr_t>(start) % kCacheLine));
  return {head, head + (bytes - head) / kCacheLine * kCacheLine};
}

}  // namespace

void stream_bytes(char* to, const char* from, Index bytes) {
  const auto [head, end] = whole_lines(to, bytes);
  if (head) __builtin_memcpy(to, from, head);
  for (Index i = head; i < end; i += kVectorBytes) {
    stream(reinterpret_cast<int32_t*>(to + i), (Vec<int32_t>)load(from + i));
  }
  if (end < bytes) __builtin_memcpy(to + end, from + end, bytes - end);
}

void stream_zeros(char* to, Index bytes) {
  const auto [head, end] = whole_lines(to, bytes);
  __builtin_memset(to, 0, head);
  for (Index i = head; i < end; i += kVectorBytes) stream(reinterpret_cast<int32_t*>(to + i), Vec<int32_t>{});
  __builtin_memset(to + end, 0, bytes - end);
}

}  // namespace loglik::LOGLIK_ISA
