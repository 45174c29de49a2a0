// A thin binding of the driver API, declared for TypeScript in src/device/addon.ts. Device pointers travel as
// numbers.
#include <napi.h>

#include <cstring>
#include <memory>
#include <optional>

#include "context.h"

namespace {

using Arguments = const Napi::CallbackInfo&;

Napi::Error toError(Napi::Env env, const DriverError& cause) {
  Napi::Error error = Napi::Error::New(env, cause.what());
  error.Set("result", Napi::Number::New(env, cause.result));
  return error;
}

uint64_t whole(const Napi::Value& value) { return value.As<Napi::Number>().Int64Value(); }

class Fetch : public Napi::AsyncWorker {
 public:
  Fetch(std::shared_ptr<Context> context, Arguments info)
      : Napi::AsyncWorker(info[3].As<Napi::Function>(), "loglik.read"),
        context_(std::move(context)),
        event_(context_->events.at(whole(info[0]))),
        buffer_(Napi::Persistent(info[1].As<Napi::ArrayBuffer>())),
        to_(buffer_.Value().Data()),
        bytes_(buffer_.Value().ByteLength()),
        from_(whole(info[2])) {}

  void Execute() override {
    try {
      context_->fetch(event_, to_, from_, bytes_);
    } catch (const DriverError& error) {
      failure_ = error;
    }
  }

  std::vector<napi_value> GetResult(Napi::Env env) override {
    return {failure_ ? toError(env, *failure_).Value() : env.Undefined()};
  }

 private:
  std::shared_ptr<Context> context_;
  CUevent event_;
  Napi::Reference<Napi::ArrayBuffer> buffer_;
  void* to_;
  size_t bytes_;
  CUdeviceptr from_;
  std::optional<DriverError> failure_;
};

class Device : public Napi::ObjectWrap<Device> {
 public:
  static Napi::Function define(Napi::Env env) {
#define METHOD(name) InstanceMethod<&Device::guarded<&Device::name>>(#name)
    return DefineClass(
        env, "Device",
        {METHOD(describe), METHOD(allocate), METHOD(free), METHOD(upload), METHOD(copy), METHOD(locate),
         METHOD(loadModule), METHOD(loadKernel), METHOD(launch), METHOD(encodeTensorMap), METHOD(stage),
         METHOD(readStaged), METHOD(createEvent), METHOD(record), METHOD(hasPassed), METHOD(fetch),
         METHOD(fetchAsync), InstanceMethod<&Device::close>("close")});
#undef METHOD
  }

  explicit Device(Arguments info)
      : ObjectWrap(info), parameterBuffer_(Napi::Persistent(info[3].As<Napi::ArrayBuffer>())) {
    bool lossless;
    const auto stream = reinterpret_cast<CUstream>(info[1].As<Napi::BigInt>().Uint64Value(&lossless));
    parameters_ = parameterBuffer_.Value().Data();
    try {
      context_ = std::make_shared<Context>(whole(info[0]), stream);
      const Current current(context_->handle);
      context_->hasMemoryPools = context_->attribute(CU_DEVICE_ATTRIBUTE_MEMORY_POOLS_SUPPORTED);
      check(driver().cuStreamCreate(&context_->readStream, CU_STREAM_NON_BLOCKING));
      check(driver().cuMemHostAlloc(&context_->staging, whole(info[2]), 0));
    } catch (const DriverError& error) {
      throw toError(info.Env(), error);
    }
  }

 private:
  template <auto Method>
  Napi::Value guarded(Arguments info) {
    if (!context_) throw Napi::Error::New(info.Env(), "the device is closed");
    try {
      const Current current(context_->handle);
      if constexpr (std::is_void_v<decltype((this->*Method)(info))>) {
        (this->*Method)(info);
        return {};
      } else {
        return Napi::Value::From(info.Env(), (this->*Method)(info));
      }
    } catch (const DriverError& error) {
      throw toError(info.Env(), error);
    }
  }

  Napi::Object describe(Arguments info) {
    char name[256];
    size_t totalBytes = 0;
    check(driver().cuDeviceGetName(name, sizeof name, context_->device));
    check(driver().cuDeviceTotalMem(&totalBytes, context_->device));
    Napi::Object result = Napi::Object::New(info.Env());
    result["name"] = name;
    result["totalBytes"] = double(totalBytes);
    result["capability"] = 10 * context_->attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                           context_->attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
    result["multiprocessors"] = context_->attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
    result["sharedBytes"] = context_->attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    return result;
  }

  double allocate(Arguments info) { return context_->allocate(whole(info[0])); }

  void free(Arguments info) { context_->free(whole(info[0])); }

  // From pageable memory, the driver has finished with the source when it returns.
  void upload(Arguments info) {
    const auto view = info[1].As<Napi::TypedArray>();
    void* data;
    if (napi_get_typedarray_info(info.Env(), view, nullptr, nullptr, &data, nullptr, nullptr) != napi_ok)
      throw Napi::TypeError::New(info.Env(), "expected a typed array");
    check(driver().cuMemcpyHtoDAsync(whole(info[0]), data, view.ByteLength(), context_->stream));
  }

  void copy(Arguments info) {
    check(driver().cuMemcpyDtoDAsync(whole(info[0]), whole(info[1]), whole(info[2]), context_->stream));
  }

  Napi::Value locate(Arguments info) {
    const CUdeviceptr pointer = whole(info[0]);
    CUdeviceptr start = 0;
    size_t bytes = 0;
    int ordinal = 0;
    if (driver().cuPointerGetAttribute(&start, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR, pointer) ||
        driver().cuPointerGetAttribute(&bytes, CU_POINTER_ATTRIBUTE_RANGE_SIZE, pointer) ||
        driver().cuPointerGetAttribute(&ordinal, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, pointer)) {
      return info.Env().Undefined();
    }
    Napi::Object result = Napi::Object::New(info.Env());
    result["bytesLeft"] = double(start + bytes - pointer);
    result["ordinal"] = ordinal;
    return result;
  }

  double loadModule(Arguments info) {
    CUmodule module;
    check(driver().cuModuleLoadData(&module, info[0].As<Napi::Uint8Array>().Data()));
    context_->modules.push_back(module);
    return context_->modules.size() - 1;
  }

  Napi::Object loadKernel(Arguments info) {
    CUfunction kernel;
    const std::string name = info[1].As<Napi::String>();
    check(driver().cuModuleGetFunction(&kernel, context_->modules.at(whole(info[0])), name.c_str()));
    int staticBytes = 0;
    size_t offset = 0, parameterBytes = 0;
    check(driver().cuFuncGetAttribute(&staticBytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, kernel));
    check(driver().cuFuncSetAttribute(
        kernel, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
        context_->attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN) - staticBytes));
    check(driver().cuFuncGetParamInfo(kernel, 0, &offset, &parameterBytes));
    context_->kernels.push_back(kernel);
    Napi::Object result = Napi::Object::New(info.Env());
    result["id"] = double(context_->kernels.size() - 1);
    result["parameterBytes"] = double(parameterBytes);
    return result;
  }

  void launch(Arguments info) {
    CUlaunchAttribute attributes[2];
    CUlaunchConfig config{};
    config.gridDimX = whole(info[1]);
    config.blockDimX = whole(info[2]);
    config.gridDimY = config.gridDimZ = config.blockDimY = config.blockDimZ = 1;
    config.sharedMemBytes = whole(info[3]);
    config.hStream = context_->stream;
    config.attrs = attributes;
    if (const unsigned cluster = whole(info[4]); cluster > 1) {
      attributes[config.numAttrs].id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
      attributes[config.numAttrs++].value.clusterDim = {cluster, 1, 1};
    }
    if (info[5].As<Napi::Boolean>()) {
      attributes[config.numAttrs].id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
      attributes[config.numAttrs++].value.programmaticStreamSerializationAllowed = 1;
    }
    check(driver().cuLaunchKernelEx(&config, context_->kernels.at(whole(info[0])), &parameters_, nullptr));
  }

  void encodeTensorMap(Arguments info) {
    auto to = info[0].As<Napi::Uint32Array>();
    if (to.ByteLength() != sizeof(CUtensorMap)) throw Napi::TypeError::New(info.Env(), "expected 32 words");
    const cuuint32_t elementBytes = whole(info[2]), box[] = {128 / elementBytes, 64, 1}, steps[] = {1, 1, 1};
    const cuuint64_t sizes[] = {whole(info[3]), whole(info[4]), whole(info[5])};
    const cuuint64_t strides[] = {whole(info[6]), whole(info[7])};
    const auto type = elementBytes == 2 ? CU_TENSOR_MAP_DATA_TYPE_UINT16 : CU_TENSOR_MAP_DATA_TYPE_FLOAT32;
    CUtensorMap map;
    check(driver().cuTensorMapEncodeTiled(&map, type, 3, reinterpret_cast<void*>(whole(info[1])), sizes,
                                          strides, box, steps, CU_TENSOR_MAP_INTERLEAVE_NONE,
                                          CU_TENSOR_MAP_SWIZZLE_128B, CU_TENSOR_MAP_L2_PROMOTION_L2_256B,
                                          CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE));
    std::memcpy(to.Data(), &map, sizeof map);
  }

  char* staging(const Napi::Value& offset) { return static_cast<char*>(context_->staging) + whole(offset); }

  void stage(Arguments info) {
    check(driver().cuMemcpyDtoHAsync(staging(info[0]), whole(info[1]), whole(info[2]), context_->stream));
  }

  void readStaged(Arguments info) {
    auto bytes = info[1].As<Napi::ArrayBuffer>();
    std::memcpy(bytes.Data(), staging(info[0]), bytes.ByteLength());
  }

  double createEvent(Arguments) {
    CUevent event;
    check(driver().cuEventCreate(&event, CU_EVENT_BLOCKING_SYNC | CU_EVENT_DISABLE_TIMING));
    context_->events.push_back(event);
    return context_->events.size() - 1;
  }

  void record(Arguments info) {
    check(driver().cuEventRecord(context_->events.at(whole(info[0])), context_->stream));
  }

  // An error counts too: fetch then reports it.
  bool hasPassed(Arguments info) {
    return driver().cuEventQuery(context_->events.at(whole(info[0]))) != CUDA_ERROR_NOT_READY;
  }

  void fetch(Arguments info) {
    auto bytes = info[1].As<Napi::ArrayBuffer>();
    context_->fetch(context_->events.at(whole(info[0])), bytes.Data(), whole(info[2]), bytes.ByteLength());
  }

  void fetchAsync(Arguments info) { (new Fetch(context_, info))->Queue(); }

  void close(Arguments) { context_.reset(); }

  // Shared with fetches in flight.
  std::shared_ptr<Context> context_;
  Napi::Reference<Napi::ArrayBuffer> parameterBuffer_;
  void* parameters_;
};

Napi::Value probe(Arguments info) {
  int version = 0, devices = 0;
  try {
    check(driver().cuDriverGetVersion(&version));
    check(driver().cuInit(0));
    check(driver().cuDeviceGetCount(&devices));
  } catch (const DriverError& error) {
    throw toError(info.Env(), error);
  }
  Napi::Object result = Napi::Object::New(info.Env());
  result["version"] = version;
  result["devices"] = devices;
  return result;
}

Napi::Object initialise(Napi::Env env, Napi::Object exports) {
  exports["probe"] = Napi::Function::New<probe>(env);
  exports["Device"] = Device::define(env);
  return exports;
}

}  // namespace

NODE_API_MODULE(loglik_cuda, initialise)
