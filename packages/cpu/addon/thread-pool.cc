#include "thread-pool.h"

#include <algorithm>
#include <chrono>

#if defined(__SSE2__)
#include <xmmintrin.h>
#endif

namespace loglik {
namespace {

// Long enough to bridge the steps of an op, or two ops in a loop. Waking a sleeping thread takes about as
// long.
constexpr std::chrono::microseconds kSpin{100};

// Helpers must round and flush as the caller does, or bits would depend on who ran a task.
#if defined(__SSE2__)
unsigned float_mode() { return _mm_getcsr(); }
void set_float_mode(unsigned mode) { _mm_setcsr(mode); }
void relax() { _mm_pause(); }
#else
unsigned float_mode() { return 0; }
void set_float_mode(unsigned) {}
void relax() { asm volatile("yield"); }
#endif

// musl gives a thread 128 KiB of stack, which is less than the kernels are tested with. It only ever raises
// this.
void enlarge_stacks() {
#if defined(__linux__) && !defined(__GLIBC__)
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, 1 << 20);
  pthread_setattr_default_np(&attributes);
#endif
}

template <class Condition>
bool spin_until(Condition condition) {
  const auto deadline = std::chrono::steady_clock::now() + kSpin;
  do {
    for (int i = 0; i < 32; i++) {
      if (condition()) return true;
      relax();
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

}  // namespace

void ThreadPool::run(int workers, Index tasks, Threads::Task task, void* closure) {
  grow(workers - 1);
  const int vacancies = std::min(workers - 1, int(threads_.size()));
  job_ = {tasks, task, closure, float_mode(), std::min(vacancies + 1, kMaxShares)};
  for (int i = 0; i < job_.shares; i++) shares_[i].next_task.store(i, std::memory_order_relaxed);
  finished_.store(0, std::memory_order_relaxed);
  vacancies_ = vacancies;
  if (const int sleepers = sleepers_) {
    // A helper that is counted but not yet waiting holds the lock.
    {
      std::lock_guard lock(mutex_);
    }
    const int wanted = vacancies - (int(threads_.size()) - sleepers);
    if (wanted >= sleepers) has_vacancies_.notify_all();
    for (int i = 0; wanted < sleepers && i < wanted; i++) has_vacancies_.notify_one();
  }
  work(0, 0);

  const int taken = vacancies - vacancies_.exchange(0);
  const auto is_done = [&] { return finished_ == taken; };
  if (is_done() || spin_until(is_done)) return;
  std::unique_lock lock(mutex_);
  is_caller_asleep_ = true;
  has_finished_.wait(lock, is_done);
  is_caller_asleep_ = false;
}

void ThreadPool::stop() {
  {
    std::lock_guard lock(mutex_);
    is_stopping_ = true;
  }
  has_vacancies_.notify_all();
  for (std::thread& thread : threads_) thread.join();
  threads_.clear();
  is_stopping_ = false;
}

void ThreadPool::grow(int helpers) {
  try {
    for (int thread = threads_.size() + 1; thread <= helpers; thread++) {
      enlarge_stacks();
      threads_.emplace_back([this, thread] { serve(thread); });
    }
  } catch (const std::exception&) {
    // The system allows no more threads. The job runs on those there are, with the same result.
  }
}

void ThreadPool::serve(int thread) {
  const auto is_wanted = [&] { return vacancies_ > 0 || is_stopping_; };
  while (!is_stopping_) {
    if (const int worker = fill_vacancy()) {
      set_float_mode(job_.float_mode);
      work(worker, thread);
      finished_++;
      if (is_caller_asleep_) {
        std::lock_guard lock(mutex_);
        has_finished_.notify_one();
      }
    } else if (!spin_until(is_wanted)) {
      std::unique_lock lock(mutex_);
      sleepers_++;
      // Even a helper that wakes too late goes back to spinning, to be in time for the next job.
      if (!is_wanted()) has_vacancies_.wait(lock);
      sleepers_--;
    }
  }
}

int ThreadPool::fill_vacancy() {
  int vacancies = vacancies_;
  while (vacancies > 0 && !vacancies_.compare_exchange_weak(vacancies, vacancies - 1)) {
  }
  return vacancies;
}

void ThreadPool::work(int worker, int thread) {
  for (int i = 0; i < job_.shares; i++) {
    std::atomic<Index>& next_task = shares_[(thread + i) % job_.shares].next_task;
    // Looking first leaves a finished share's cache line where it is.
    while (next_task.load(std::memory_order_relaxed) < job_.tasks) {
      const Index task = next_task.fetch_add(job_.shares, std::memory_order_relaxed);
      if (task < job_.tasks) job_.task(job_.closure, task, worker);
    }
  }
}

}  // namespace loglik
