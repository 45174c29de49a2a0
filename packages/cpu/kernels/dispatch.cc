#include "common/context.h"

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#endif

namespace loglik::LOGLIK_ISA {

using Kernel = void(Context&);

// The build lists them, in the order of WRITERS in src/kernels.ts.
Kernel LOGLIK_KERNELS;
constexpr Kernel* kKernels[] = {LOGLIK_KERNELS};

// Lets the sanitizer see a kernel overstep what it asked for, though the engine lent it more.
static void limit_workspace([[maybe_unused]] const Call& call, [[maybe_unused]] double bytes) {
#if defined(__SANITIZE_ADDRESS__)
  char* start = reinterpret_cast<char*>(uintptr_t(call.workspace));
  ASAN_UNPOISON_MEMORY_REGION(start, size_t(bytes));
  ASAN_POISON_MEMORY_REGION(start + size_t(bytes), size_t(call.workspace_bytes - bytes));
#endif
}

void* Context::reserve(double bytes) {
  if (bytes > call_.workspace_bytes) {
    wanted_bytes_ = bytes;
    return nullptr;
  }
  limit_workspace(call_, bytes);
  return reinterpret_cast<void*>(uintptr_t(call_.workspace));
}

void Context::run(Index tasks, int workers, void* closure, Threads::Task task) const {
  if (workers > 1 && tasks > 1)
    return threads_.run(threads_.pool, int(min<Index>(workers, tasks)), tasks, task, closure);
  for (Index i = 0; i < tasks; i++) task(closure, i, 0);
}

double run(Call& call, const Threads& threads) {
  Context context(call, threads);
  call.fault_index = -1;
  kKernels[int(call.kernel)](context);
  limit_workspace(call, call.workspace_bytes);
  return context.wanted_bytes();
}

}  // namespace loglik::LOGLIK_ISA
