#include "common/context.h"
#include "kernel-list.h"

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#endif

namespace loglik::LOGLIK_ISA {

// The build lists every kernel that a source file marks.
#define X(name, bytes) void enter_##name(Context&, const void*);
FOR_KERNELS(X)
#undef X

constexpr struct {
  void (*enter)(Context&, const void* arguments);
  int32_t argument_bytes;
} kKernels[] = {
#define X(name, bytes) {enter_##name, bytes},
    FOR_KERNELS(X)
#undef X
};

// Lets the sanitizer see a kernel overstep what it asked for, though the engine lent it more.
static void limit_workspace([[maybe_unused]] const Request& request, [[maybe_unused]] size_t bytes) {
#if defined(__SANITIZE_ADDRESS__)
  char* start = reinterpret_cast<char*>(uintptr_t(request.workspace_address));
  ASAN_UNPOISON_MEMORY_REGION(start, bytes);
  ASAN_POISON_MEMORY_REGION(start + bytes, size_t(request.workspace_bytes) - bytes);
#endif
}

void* Context::reserve(double bytes) {
  const Request& request = mailbox_.request;
  if (bytes > double(request.workspace_bytes)) {
    wanted_bytes_ = bytes;
    return nullptr;
  }
  limit_workspace(request, size_t(bytes));
  return reinterpret_cast<void*>(uintptr_t(request.workspace_address));
}

void Context::release_workspace() const {
  limit_workspace(mailbox_.request, size_t(mailbox_.request.workspace_bytes));
}

void Context::run(Index tasks, int workers, void* closure, Threads::Task task) const {
  if (workers > 1 && tasks > 1)
    return threads_.run(threads_.pool, int(min<Index>(workers, tasks)), tasks, task, closure);
  for (Index i = 0; i < tasks; i++) task(closure, i, 0);
}

double run(Mailbox& mailbox, const Threads& threads) {
  const Request& request = mailbox.request;
  if (uint32_t(request.kernel) >= sizeof(kKernels) / sizeof(kKernels[0])) return -1;
  if (request.argument_bytes != kKernels[request.kernel].argument_bytes) return -1;
  Context context(mailbox, threads);
  mailbox.fault.index = -1;
  kKernels[request.kernel].enter(context, mailbox.arguments);
  context.release_workspace();
  return context.wanted_bytes();
}

}  // namespace loglik::LOGLIK_ISA
