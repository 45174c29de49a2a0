#pragma once

#include <atomic>
#include <condition_variable>
#include <mutex>
#include <thread>
#include <vector>

#include "../kernels/abi.h"

namespace loglik {

// Runs one caller's jobs. The caller works too, and never waits for a thread that has not started on the job.
// Threads start when a job first wants them, and sleep soon after the last one.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ~ThreadPool() { stop(); }

  void run(int workers, Index tasks, Threads::Task task, void* closure);
  // Joins the threads. A later job starts new ones.
  void stop();

 private:
  void grow(int helpers);
  void serve(int thread);
  int fill_vacancy();
  void work(int worker, int thread);

  struct {
    Index tasks;
    Threads::Task task;
    void* closure;
    unsigned float_mode;
    int shares;
  } job_{};

  // Tasks are dealt out in turn. A thread does its own share before it helps with the others, so a call that
  // is repeated finds its data in the same core's cache.
  static constexpr int kMaxShares = 64;
  struct alignas(64) {
    std::atomic<Index> next_task{0};
  } shares_[kMaxShares];

  // How many more helpers the job wants. Filling a vacancy gives the helper its number, and sight of the job.
  alignas(64) std::atomic<int> vacancies_{0};
  alignas(64) std::atomic<int> finished_{0};
  std::atomic<int> sleepers_{0};
  std::atomic<bool> is_caller_asleep_{false}, is_stopping_{false};
  std::mutex mutex_;
  std::condition_variable has_vacancies_, has_finished_;
  std::vector<std::thread> threads_;
};

}  // namespace loglik
