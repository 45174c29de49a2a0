#pragma once

#include "context.h"

namespace loglik::LOGLIK_ISA {

// Lets one worker run a whole kernel by itself, in a workspace that is known to be large enough.
class SingleWorker {
 public:
  explicit SingleWorker(const Context& parent, void* workspace = nullptr, size_t bytes = 0) {
    mailbox_.tuning = parent.tuning();
    mailbox_.request = {0, 0, int64_t(uintptr_t(workspace)), int64_t(bytes)};
  }
  ~SingleWorker() { context.release_workspace(); }

 private:
  Mailbox mailbox_;
  const Threads threads_{1, nullptr, nullptr};

 public:
  Context context{mailbox_, threads_};
};

}  // namespace loglik::LOGLIK_ISA
