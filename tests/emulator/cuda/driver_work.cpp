// libcuda: memory, streams, events, modules and launches.
#include "../core/memory.h"
#include "context.h"

namespace emulator::cuda {

constexpr int PROGRAMMATIC_STREAM_SERIALIZATION = 6;

struct LaunchAttribute {
  int id;
  alignas(8) int value;
  char rest[60];
};

struct LaunchConfig {
  unsigned grid[3], block[3], shared_bytes;
  void* stream;
  const LaunchAttribute* attributes;
  unsigned attribute_count;
};

extern "C" {

int cuMemAlloc_v2(Address* address, std::size_t size) {
  return runtime().allocate(__func__, address, size);
}

int cuMemFree_v2(Address address) { return runtime().release(__func__, address); }

int cuMemHostAlloc(void** host, std::size_t size, unsigned flags) {
  return runtime().allocate_host(__func__, host, size, flags);
}

int cuPointerGetAttribute(int* value, int attribute, Address address) {
  return runtime().pointer_attribute(__func__, value, attribute, address);
}

int cuMemcpyHtoDAsync_v2(Address target, const void* source, std::size_t size, void* stream) {
  return runtime().copy_to_device(__func__, target, source, size, stream);
}

int cuMemcpyDtoHAsync_v2(void* target, Address source, std::size_t size, void* stream) {
  return runtime().copy_to_host(__func__, target, source, size, stream);
}

int cuMemsetD8Async(Address target, unsigned char value, std::size_t size, void* stream) {
  return runtime().set_bytes(__func__, target, value, size, stream);
}

int cuStreamCreate(void** handle, unsigned flags) {
  return runtime().make_stream(__func__, handle, flags);
}

int cuStreamSynchronize(void* handle) { return runtime().synchronize_stream(__func__, handle); }

int cuStreamQuery(void* handle) { return runtime().query_stream(__func__, handle); }

int cuStreamWaitEvent(void* handle, void* event, unsigned flags) {
  return runtime().wait_for_event(__func__, handle, event, flags);
}

int cuEventCreate(void** handle, unsigned flags) {
  return runtime().make_event(__func__, handle, flags);
}

int cuEventDestroy_v2(void* handle) { return runtime().destroy_event(__func__, handle); }

int cuEventRecord(void* handle, void* stream_handle) {
  return runtime().record_event(__func__, handle, stream_handle);
}

int cuEventQuery(void* handle) { return runtime().query_event(__func__, handle); }

int cuEventSynchronize(void* handle) { return runtime().synchronize_event(__func__, handle); }

int cuEventElapsedTime(float* milliseconds, void* start_handle, void* end_handle) {
  return runtime().time_between(__func__, milliseconds, start_handle, end_handle);
}

int cuModuleLoadData(void** handle, const void* bytes) {
  return runtime().load_image(__func__, handle, bytes);
}

int cuModuleUnload(void* handle) { return runtime().unload_module(__func__, handle); }

int cuModuleGetFunction(void** handle, void* module_handle, const char* kernel) {
  return runtime().find_function(__func__, handle, module_handle, kernel);
}

int cuFuncSetAttribute(void* function, int attribute, int value) {
  return runtime().set_function_attribute(__func__, function, attribute, value);
}

int cuLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                   unsigned block_x, unsigned block_y, unsigned block_z, unsigned shared_bytes,
                   void* stream_handle, void** parameters, void** extra) {
  return runtime().launch(__func__, function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z},
                          shared_bytes, stream_handle, parameters, extra);
}

// Only the attribute that lets a kernel start early is emulated, and here it never does.
int cuLaunchKernelEx(const LaunchConfig* config, void* function, void** parameters, void** extra) {
  for (unsigned index = 0; index < config->attribute_count; ++index) {
    const LaunchAttribute& attribute = config->attributes[index];
    bool known = attribute.id == PROGRAMMATIC_STREAM_SERIALIZATION && attribute.value == 1;
    if (!known) function = nullptr;  // which the launch refuses
  }
  const unsigned *grid = config->grid, *block = config->block;
  return runtime().launch(__func__, function, {grid[0], grid[1], grid[2]},
                          {block[0], block[1], block[2]}, config->shared_bytes, config->stream,
                          parameters, extra);
}

}  // extern "C"

}  // namespace emulator::cuda
