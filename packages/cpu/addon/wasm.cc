// The WebAssembly engine's exports. src/wasm/engine.ts manages the memory from `__heap_base` on.
#include "../kernels/abi.h"

namespace {

loglik::Call call;

}  // namespace

__attribute__((export_name("call"))) loglik::Call* call_address() { return &call; }

__attribute__((export_name("run"))) double run() {
  return loglik::baseline::run(call, {1, nullptr, nullptr});
}
