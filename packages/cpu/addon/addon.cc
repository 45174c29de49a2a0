// The native engine's bindings. src/device/native/addon.ts is their only caller, and describes them.
#include <napi.h>

#include <cstring>
#include <string>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

#include "heap.h"
#include "thread-pool.h"

namespace loglik {
namespace {

struct InstructionSet {
  const char* name;
  Entry* run;
};

// Those that this processor has, the best first.
std::vector<InstructionSet> instruction_sets() {
#if defined(__x86_64__)
  std::vector<InstructionSet> sets{{"sse2", baseline::run}};
  const auto has = [](unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; };
  unsigned eax, ebx = 0, ecx = 0, edx, saved_state;
  __get_cpuid(1, &eax, &ebx, &ecx, &edx);
  if (!has(ecx, bit_OSXSAVE | bit_FMA | bit_F16C) || !__get_cpuid_count(7, 0, &eax, &ebx, &ecx, &edx))
    return sets;
  // The system must also save the wider registers.
  asm volatile("xgetbv" : "=a"(saved_state), "=d"(edx) : "c"(0));
  if (!has(ebx, bit_AVX2) || !has(saved_state, 0x06)) return sets;
  sets.insert(sets.begin(), {"avx2", avx2::run});
  if (has(ebx, bit_AVX512F | bit_AVX512DQ | bit_AVX512BW | bit_AVX512VL) && has(saved_state, 0xe0))
    sets.insert(sets.begin(), {"avx512", avx512::run});
  return sets;
#else
  return {{"neon", baseline::run}};
#endif
}

void* to_pointer(const Napi::Value& address) {
  return reinterpret_cast<void*>(uintptr_t(address.As<Napi::Number>().DoubleValue()));
}

Napi::Value to_address(Napi::Env env, const void* pointer) {
  return Napi::Number::New(env, double(reinterpret_cast<uintptr_t>(pointer)));
}

// Of any typed array. Unlike Napi::Uint8Array's, this path is known to take views of a SharedArrayBuffer.
void* data_of(const Napi::Value& view) {
  void* data;
  if (napi_get_typedarray_info(view.Env(), view, nullptr, nullptr, &data, nullptr, nullptr) != napi_ok) {
    throw Napi::TypeError::New(view.Env(), "expected a typed array");
  }
  return data;
}

class Engine : public Napi::ObjectWrap<Engine> {
 public:
  static Napi::Function define(Napi::Env env) {
    return DefineClass(env, "Engine",
                       {InstanceMethod<&Engine::allocate>("allocate"), InstanceMethod<&Engine::free>("free"),
                        InstanceMethod<&Engine::dispose>("dispose")});
  }

  explicit Engine(const Napi::CallbackInfo& info) : ObjectWrap(info) {
    run_ = instruction_sets().at(info[0].As<Napi::Number>().Uint32Value()).run;
    threads_ = {info[1].As<Napi::Number>().Int32Value(), pool_.get(),
                [](void* pool, int workers, Index tasks, Threads::Task task, void* closure) {
                  static_cast<ThreadPool*>(pool)->run(workers, tasks, task, closure);
                }};
    auto mailbox = Napi::ArrayBuffer::New(info.Env(), sizeof(Mailbox));
    mailbox_ = static_cast<Mailbox*>(mailbox.Data());
    // As a method it would first look its engine up, which costs as much as a small kernel.
    napi_value bound_run;
    NAPI_THROW_IF_FAILED_VOID(
        info.Env(), napi_create_function(info.Env(), "run", NAPI_AUTO_LENGTH, run, this, &bound_run));
    // The function keeps its engine alive.
    Napi::Object(info.Env(), bound_run)
        .DefineProperty(Napi::PropertyDescriptor::Value("engine", info.This()));
    info.This().As<Napi::Object>().DefineProperties({Napi::PropertyDescriptor::Value("mailbox", mailbox),
                                                     Napi::PropertyDescriptor::Value("run", bound_run)});
  }

  void Finalize(Napi::BasicEnv env) override { release(env); }

 private:
  static napi_value run(napi_env env, napi_callback_info info) {
    void* data;
    napi_get_cb_info(env, info, nullptr, nullptr, nullptr, &data);
    Engine& engine = *static_cast<Engine*>(data);
    const double wanted_bytes = engine.run_(*engine.mailbox_, engine.threads_);
    napi_value result = nullptr;
    if (wanted_bytes != 0) napi_create_double(env, wanted_bytes, &result);
    return result;
  }

  Napi::Value allocate(const Napi::CallbackInfo& info) {
    const int64_t bytes = info[0].As<Napi::Number>().Int64Value();
    void* memory = heap_.allocate(bytes);
    if (memory) Napi::MemoryManagement::AdjustExternalMemory(info.Env(), bytes);
    return to_address(info.Env(), memory);
  }

  void free(const Napi::CallbackInfo& info) {
    Napi::MemoryManagement::AdjustExternalMemory(info.Env(), -int64_t(heap_.free(to_pointer(info[0]))));
  }

  void dispose(const Napi::CallbackInfo& info) { release(info.Env()); }

  void release(Napi::BasicEnv env) {
    pool_->stop();
    int64_t total;
    napi_adjust_external_memory(env, -int64_t(heap_.clear()), &total);
  }

  Entry* run_;
  Mailbox* mailbox_;
  Threads threads_;
  const std::unique_ptr<ThreadPool> pool_ = std::make_unique<ThreadPool>();
  Heap heap_;
};

Napi::Value address_of(const Napi::CallbackInfo& info) { return to_address(info.Env(), data_of(info[0])); }

void write(const Napi::CallbackInfo& info) {
  std::memcpy(to_pointer(info[0]), data_of(info[1]), info[1].As<Napi::TypedArray>().ByteLength());
}

void read(const Napi::CallbackInfo& info) {
  auto to = info[1].As<Napi::ArrayBuffer>();
  std::memcpy(to.Data(), to_pointer(info[0]), to.ByteLength());
}

Napi::Object initialize(Napi::Env env, Napi::Object exports) {
  auto names = Napi::Array::New(env);
  for (const InstructionSet& set : instruction_sets()) names.Set(names.Length(), set.name);
  exports.Set("instructionSets", names);
  exports.Set("Engine", Engine::define(env));
  exports.Set("addressOf", Napi::Function::New<address_of>(env));
  exports.Set("write", Napi::Function::New<write>(env));
  exports.Set("read", Napi::Function::New<read>(env));
  return exports;
}

}  // namespace

NODE_API_MODULE(loglik_cpu, initialize)

}  // namespace loglik
