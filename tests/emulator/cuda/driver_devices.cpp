// libcuda: starting up, devices and contexts.
#include <cctype>
#include <cstdio>

#include "../core/grid.h"
#include "../core/modules.h"
#include "context.h"

namespace emulator::cuda {
namespace {

constexpr int MULTIPROCESSORS = 4;

struct Context {
  int device;
};

bool initialized = false;
auto& primary_contexts = *new std::map<int, Context>;  // those that have been retained
thread_local Context* current_context = nullptr;

int device_of(const void* context) {
  for (auto& [device, primary] : primary_contexts) {
    if (context == &primary) return device;
  }
  return -1;
}

int attribute_value(int attribute, const Device& device) {
  switch (attribute) {
    case 1: return MOST_THREADS;
    case 2: return LARGEST_BLOCK.x;
    case 3: return LARGEST_BLOCK.y;
    case 4: return LARGEST_BLOCK.z;
    case 5: return LARGEST_GRID.x;
    case 6: return LARGEST_GRID.y;
    case 7: return LARGEST_GRID.z;
    case 8: return MOST_SHARED_BYTES;
    case 10: return device.warp_size;
    case 16: return MULTIPROCESSORS;
    case 39: return 2048;  // threads on a multiprocessor
    case 75: return architecture() / 10;
    case 76: return architecture() % 10;
    case 83: return 1;  // managed memory
    case 89: return machine.fact("paging");
  }
  throw Refusal{CUDA_ERROR_INVALID_VALUE, format("attribute %d is not emulated", attribute)};
}

int describe_status(int status, const char** name, const char** text) {
  switch (status) {
#define X(status_name, value, status_text) \
  case value: *name = #status_name, *text = status_text; return CUDA_SUCCESS;
    EMULATOR_DRIVER_STATUSES(X)
#undef X
  }
  *name = *text = nullptr;
  return CUDA_ERROR_INVALID_VALUE;
}

class Driver : public Runtime {
 public:
  Driver() : Runtime(Vendor::nvidia) {}

  int serve(const char* name, const Body& body) override {
    return emulator::serve(name, CUDA_ERROR_INVALID_VALUE, [&](Call& call) {
      if (forked) answer(CUDA_ERROR_NOT_INITIALIZED);
      REQUIRE(initialized, CUDA_ERROR_NOT_INITIALIZED, "cuInit has not succeeded");
      body(call);
    });
  }

  int current_device(int refusal) override {
    if (forked) answer(refusal);
    REQUIRE(current_context, refusal, "the calling thread has no current context");
    return current_context->device;
  }

  // PTX runs on any later architecture, given a driver as new as its compiler. A binary runs on
  // later minor versions of its architecture, under any driver of its compiler's major version or
  // later.
  void require_runnable(const Image& image, const Device&) override {
    if (!std::isdigit(image.architecture[0])) answer(CUDA_ERROR_INVALID_IMAGE);
    int driver = machine.fact("driver"), target = std::stoi(image.architecture);
    if (image.portable) {
      if (image.compiler_version > driver) answer(CUDA_ERROR_UNSUPPORTED_PTX_VERSION);
      if (target > architecture()) answer(CUDA_ERROR_INVALID_PTX);
      return;
    }
    if (image.compiler_version / 1000 > driver / 1000) answer(CUDA_ERROR_INVALID_IMAGE);
    if (target / 10 != architecture() / 10 || target > architecture()) {
      answer(CUDA_ERROR_NO_BINARY_FOR_GPU);
    }
  }
};

}  // namespace

Runtime& runtime() {
  static Driver& driver = *new Driver;
  return driver;
}

extern "C" {

int cuInit(unsigned flags) {
  return serve(__func__, CUDA_ERROR_INVALID_VALUE, [&](Call&) {
    REQUIRE(flags == 0, CUDA_ERROR_INVALID_VALUE, "the flags must be 0");
    if (forked) answer(CUDA_ERROR_NOT_INITIALIZED);
    if (machine.count(Vendor::nvidia) == 0) answer(CUDA_ERROR_NO_DEVICE);
    watch_for_forks();
    initialized = true;
  });
}

int cuDriverGetVersion(int* version) {
  return serve(__func__, CUDA_ERROR_INVALID_VALUE,
               [&](Call&) { *version = machine.fact("driver"); });
}

int cuGetErrorName(int status, const char** name) {
  const char* text;
  return describe_status(status, name, &text);
}

int cuGetErrorString(int status, const char** text) {
  const char* name;
  return describe_status(status, &name, text);
}

int cuDeviceGetCount(int* count) {
  return runtime().serve(__func__, [&](Call&) { *count = machine.count(Vendor::nvidia); });
}

int cuDeviceGet(int* device, int ordinal) {
  return runtime().serve(__func__, [&](Call&) { *device = runtime().device_at(ordinal); });
}

int cuDeviceGetName(char* name, int length, int device) {
  return runtime().serve(__func__, [&](Call&) {
    runtime().device_at(device);
    REQUIRE(name && length > 0, CUDA_ERROR_INVALID_VALUE, "there is no room for the name");
    std::snprintf(name, length, "Emulated GPU");
  });
}

int cuDeviceGetAttribute(int* value, int attribute, int device) {
  return runtime().serve(__func__, [&](Call&) {
    *value = attribute_value(attribute, machine.devices[runtime().device_at(device)]);
  });
}

int cuDeviceTotalMem_v2(std::size_t* bytes, int device) {
  return runtime().serve(__func__, [&](Call&) {
    runtime().device_at(device);
    *bytes = machine.memory;
  });
}

int cuDevicePrimaryCtxRetain(void** context, int device) {
  return runtime().serve(__func__, [&](Call& call) {
    runtime().device_at(device);
    call.note("device", device);
    *context = &(primary_contexts[device] = {device});
  });
}

int cuCtxGetCurrent(void** context) {
  return runtime().serve(__func__, [&](Call&) { *context = current_context; });
}

int cuCtxSetCurrent(void* context) {
  return runtime().serve(__func__, [&](Call&) {
    bool known = context == nullptr;
    for (auto& [device, primary] : primary_contexts) known |= context == &primary;
    REQUIRE(known, CUDA_ERROR_INVALID_CONTEXT, "%p is not a context", context);
    current_context = static_cast<Context*>(context);
  });
}

int cuMemGetInfo_v2(std::size_t* free, std::size_t* total) {
  return runtime().memory_info(__func__, free, total);
}

int cuMemAllocManaged(Address* address, std::size_t size, unsigned flags) {
  return runtime().allocate_managed(__func__, address, size, flags);
}

int cuMemPrefetchAsync(Address address, std::size_t size, int device, void* stream) {
  return runtime().prefetch(__func__, address, size, device, stream);
}

int cuDeviceCanAccessPeer(int* possible, int device, int peer) {
  return runtime().can_access_peer(__func__, possible, device, peer);
}

int cuCtxEnablePeerAccess(void* peer, unsigned flags) {
  return runtime().enable_peer(__func__, device_of(peer), flags);
}

int cuMemcpyPeerAsync(Address target, void* context, Address source, void* peer, std::size_t size,
                      void* stream) {
  return runtime().copy_from_peer(__func__, target, device_of(context), source, device_of(peer),
                                  size, stream);
}

int cuCtxSynchronize() { return runtime().synchronize_current_device(__func__); }

}  // extern "C"

}  // namespace emulator::cuda
