// The WebAssembly engine's exports. src/device/wasm/engine.ts manages the memory from `__heap_base` on.
#include "../kernels/abi.h"

namespace {

loglik::Mailbox mailbox;

}  // namespace

__attribute__((export_name("mailbox"))) loglik::Mailbox* mailbox_address() { return &mailbox; }

__attribute__((export_name("run"))) double run() {
  return loglik::baseline::run(mailbox, {1, nullptr, nullptr});
}
