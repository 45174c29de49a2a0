// What passes between an engine and the kernels. It holds no code, so every instruction set can share it.
#pragma once

#include <stddef.h>
#include <stdint.h>

namespace loglik {

using Index = ptrdiff_t;

// Where the kernels change method. src/tuning.ts has the values.
// @arguments
struct Tuning {
  // The least work in a task. A thread is woken for every two of them.
  double task_nanoseconds;
  // From rows of this many vectors, a vector runs along a row instead of across rows.
  double row_vectors;
  // The rows that are staged together. A row up to 64 times as long is still read only once.
  double tile_bytes;
  // From this size, an output may be written past the caches.
  double stream_bytes;
  // Up to this order, a batch goes one matrix to a lane.
  double lane_order;
  // Up to this many right-hand columns, a real solve reads the factor where it lies.
  double thin_columns;
  // The side of a cached block of a float64 matrix.
  double block_order;
};

// @arguments
struct Request {
  int32_t kernel;
  // How much the writer put in `Mailbox::arguments`. The kernel runs only if that is its struct's size.
  int32_t argument_bytes;
  int64_t workspace_address, workspace_bytes;
};

// The first bad datum of a launch.
// @arguments
struct FaultRecord {
  // Negative when there is none.
  double index;
  double value;
  // The value again if it is a label, which a double can round.
  int64_t label;
};

constexpr int kArgumentWords = 64;

// The memory that TypeScript and the kernels share. It holds no pointer, so it is alike on every engine.
// @arguments
struct Mailbox {
  Tuning tuning;
  Request request;
  FaultRecord fault;
  int64_t arguments[kArgumentWords];
};

// Lends the kernels an engine's threads.
struct Threads {
  using Task = void (*)(void* closure, Index task, int worker);

  int count;
  void* pool;
  // Runs every task on at most `workers` threads, numbered from 0, and returns when all are done.
  void (*run)(void* pool, int workers, Index tasks, Task task, void* closure);
};

// Returns 0 once the kernel has run. Otherwise it has written nothing, and returns the bytes of workspace
// with which to call again, or a negative number if the request fits no kernel.
using Entry = double(Mailbox& mailbox, const Threads& threads);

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
