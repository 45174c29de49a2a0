// The WebAssembly engine's exports. src/device/wasm/ manages the memory and the threads. Each thread's
// instance writes the module's data anew, so none of that may change.
#include "../kernels/abi.h"

using loglik::Index;
using loglik::Threads;

extern "C" loglik::Mailbox __heap_base;

__attribute__((import_name("runTasks"))) void run_tasks(void*, int workers, Index tasks, Threads::Task,
                                                        void*);

__attribute__((export_name("mailbox"))) loglik::Mailbox* mailbox() { return &__heap_base; }

__attribute__((export_name("run"))) double run(int threads) {
  return loglik::baseline::run(*mailbox(), {threads, nullptr, run_tasks});
}

__attribute__((export_name("runTask"))) void run_task(Threads::Task task, void* closure, Index index,
                                                      int worker) {
  task(closure, index, worker);
}
