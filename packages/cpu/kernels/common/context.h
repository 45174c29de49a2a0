// A kernel's view of its call: the plan's values, threads, workspace and the fault record.
#pragma once

#include "simd.h"

namespace loglik::LOGLIK_ISA {

// In the order of DTYPE_CODES in src/call.ts.
enum class Dtype { kFloat16, kBfloat16, kFloat32, kFloat64, kComplex64, kComplex128, kUint8, kInt32, kInt64 };

constexpr Index size_of(Dtype dtype) {
  constexpr unsigned char kBytes[] = {2, 2, 4, 8, 8, 16, 1, 4, 8};
  return kBytes[int(dtype)];
}

template <class T>
constexpr Dtype kDtypeOf = kIsFloat<T> ? Dtype::kFloat32 : Dtype::kFloat64;

// Memory and its dtype. `data` is null for an absent operand.
struct Array {
  char* data;
  Dtype dtype;

  explicit operator bool() const { return data != nullptr; }
  char* at(Index index) const { return data + index * size_of(dtype); }
  template <class T>
  T* as() const {
    return reinterpret_cast<T*>(data);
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
  Context(Call& call, const Threads& threads) : call_(call), threads_(threads), next_(call.plan) {}

  // Each of these takes the plan's next value, in the order that src/kernels.ts wrote them.
  double number() { return *next_++; }
  Index count() { return saturate(number()); }
  bool flag() { return number() != 0; }
  template <class Enum>
  Enum choice() {
    return Enum(int(number()));
  }
  template <class T = char>
  T* pointer() {
    return reinterpret_cast<T*>(uintptr_t(number()));
  }
  Array array(Dtype dtype) { return {pointer(), dtype}; }
  Array typed() { return array(choice<Dtype>()); }

  const auto& thresholds() const { return call_.thresholds; }

  // Fewer than `most`, and than the engine has, when the work would not repay waking them.
  int workers_for(double nanoseconds, Index most) const {
    const double worthwhile = nanoseconds / (2 * thresholds().task_nanoseconds);
    return int(max(1.0, min(worthwhile, double(min<Index>(most, threads_.count)))));
  }

  // `nanoseconds` is a rough cost of all the units on one thread.
  Schedule schedule(Index units, double nanoseconds) const {
    const double worthwhile = nanoseconds / thresholds().task_nanoseconds;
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

  // Aligned to a cache line. On null the kernel must return, having written nothing; it is then called again.
  template <class T>
  T* workspace(double count) {
    return static_cast<T*>(reserve(count * sizeof(T)));
  }
  double wanted_bytes() const { return wanted_bytes_; }

  void fault(Index index, double value) {
    call_.fault_index = double(index);
    call_.fault_value = value;
  }
  void fault_label(Index index, int64_t label) {
    fault(index, double(label));
    call_.fault_label = label;
  }

 private:
  void* reserve(double bytes);
  void run(Index tasks, int workers, void* closure, Threads::Task task) const;

  Call& call_;
  const Threads& threads_;
  const double* next_;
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
