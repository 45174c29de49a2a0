// What a kernel has besides its arguments: threads, workspace, tuning and the fault record.
#pragma once

#include "simd.h"

// The build adds one of these for each marked kernel. A kernel may change its copy of the arguments.
#define KERNEL_ENTRY(name, Arguments)                               \
  void enter_##name(Context& context, const void* written) {        \
    static_assert(sizeof(Arguments) <= sizeof(Mailbox::arguments)); \
    Arguments arguments = *static_cast<const Arguments*>(written);  \
    name(context, arguments);                                       \
  }

namespace loglik::LOGLIK_ISA {

// @arguments
enum class Dtype : int32_t {
  kFloat16,
  kBfloat16,
  kFloat32,
  kFloat64,
  kComplex64,
  kComplex128,
  kUint8,
  kInt32,
  kInt64
};

constexpr Index size_of(Dtype dtype) {
  constexpr unsigned char kBytes[] = {2, 2, 4, 8, 8, 16, 1, 4, 8};
  return kBytes[int(dtype)];
}

template <class T>
constexpr Dtype kDtypeOf = kIsFloat<T> ? Dtype::kFloat32 : Dtype::kFloat64;

constexpr Dtype kIndexDtype = sizeof(Index) == 8 ? Dtype::kInt64 : Dtype::kInt32;

// Memory and its dtype. `memory` is null for an absent operand.
// @arguments
struct Typed {
  char* memory;
  Dtype dtype;

  explicit operator bool() const { return memory != nullptr; }
  char* at(Index index) const { return memory + index * size_of(dtype); }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(memory);
  }
};

constexpr Index kMaxTasks = 512;
constexpr Index kNoFault = PTRDIFF_MAX;

// An empty tensor's other axes can be longer than any memory.
constexpr Index saturate(double count) {
  return count < double(PTRDIFF_MAX / 2 + 1) * 2 ? Index(count) : PTRDIFF_MAX;
}

// Some units of work, cut into tasks. The cuts depend on the work alone, so sums are the same on any threads.
struct Schedule {
  Index units, tasks;
  int workers;

  Index begin(Index task) const { return units / tasks * task + min(task, units % tasks); }
};

class Context {
 public:
  Context(Mailbox& mailbox, const Threads& threads) : mailbox_(mailbox), threads_(threads) {}

  const Tuning& tuning() const { return mailbox_.tuning; }

  // Fewer than `most`, and than the engine has, when the work would not repay waking them.
  int workers_for(double nanoseconds, Index most) const {
    const double worthwhile = nanoseconds / (2 * tuning().task_nanoseconds);
    return int(max(1.0, min(worthwhile, double(min<Index>(most, threads_.count)))));
  }

  // `nanoseconds` is a rough cost of all the units on one thread.
  Schedule schedule(Index units, double nanoseconds) const {
    const double worthwhile = nanoseconds / tuning().task_nanoseconds;
    const Index tasks = Index(max(1.0, min(worthwhile, double(min(units, kMaxTasks)))));
    return {units, tasks, workers_for(nanoseconds, tasks)};
  }

  // Calls body(task, worker) for each task, starting them roughly in order.
  template <class Body>
  void for_tasks(Index tasks, int workers, Body body) const {
    run(tasks, workers, &body,
        [](void* closure, Index task, int worker) { (*static_cast<Body*>(closure))(task, worker); });
  }

  // Calls body(begin, end, worker) for each task's units.
  template <class Body>
  void for_ranges(const Schedule& schedule, Body body) const {
    for_tasks(schedule.tasks, schedule.workers,
              [&](Index task, int worker) { body(schedule.begin(task), schedule.begin(task + 1), worker); });
  }

  // Calls body(first, count) for tiles of at most `step` of the units.
  template <class Body>
  void for_tiles(Index units, Index step, double nanoseconds, Body body) const {
    for_ranges(schedule(divide_up(units, step), nanoseconds), [&](Index begin, Index end, int) {
      for (Index tile = begin; tile < end; tile++) body(tile * step, min(step, units - tile * step));
    });
  }

  // Aligned to a cache line. On null the kernel must return, having written nothing; it is then called again.
  template <class T>
  T* workspace(double count) {
    return static_cast<T*>(reserve(count * sizeof(T)));
  }
  double wanted_bytes() const { return wanted_bytes_; }
  // Once a kernel is done, the sanitizer must allow all of the workspace again.
  void release_workspace() const;

  void fault(Index index, double value) { mailbox_.fault = {double(index), value, 0}; }
  void fault_label(Index index, int64_t label) { mailbox_.fault = {double(index), double(label), label}; }

 private:
  void* reserve(double bytes);
  void run(Index tasks, int workers, void* closure, Threads::Task task) const;

  Mailbox& mailbox_;
  const Threads& threads_;
  double wanted_bytes_ = 0;
};

// Calls body(T{}) with the type in which a real dtype is computed.
template <class Body>
LOGLIK_INLINE void with_compute_type(Dtype dtype, Body body) {
  if (dtype == Dtype::kFloat64) return body(double{});
  [[maybe_unused]] FlushTinyResults<float> flush;
  body(float{});
}

}  // namespace loglik::LOGLIK_ISA
