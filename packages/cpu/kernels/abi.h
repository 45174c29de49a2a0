// What passes between an engine and the kernels. It holds no code, so every instruction set can share it.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace loglik {

using Index = ptrdiff_t;

// One call, as src/call.ts writes it. Addresses and counts are doubles, which hold them exactly.
struct Call {
  // In the order of `Thresholds` in src/thresholds.ts, which explains them.
  struct {
    double task_nanoseconds, row_vectors, tile_bytes, stream_bytes, lane_order, thin_columns, block_order;
  } thresholds;
  double fault_index;  // Negative when there is none.
  double fault_value;
  int64_t fault_label;
  double workspace;
  double workspace_bytes;
  double kernel;
  double plan[115];
};

// Lends the kernels an engine's threads.
struct Threads {
  using Task = void (*)(void* closure, Index task, int worker);

  int count;
  void* pool;
  // Runs every task on at most `workers` threads, numbered from 0, and returns when all are done.
  void (*run)(void* pool, int workers, Index tasks, Task task, void* closure);
};

// Returns 0, or the bytes of workspace with which to call again. In that case it has written nothing.
using Entry = double(Call& call, const Threads& threads);

namespace baseline {
Entry run;
}
namespace avx2 {
Entry run;
}
namespace avx512 {
Entry run;
}

}  // namespace loglik
