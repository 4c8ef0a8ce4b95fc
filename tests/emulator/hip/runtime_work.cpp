// libamdhip64: memory, streams, events, modules and launches.
#include "runtime.h"

namespace emulator::hip {

extern "C" {

int hipMalloc(Address* address, std::size_t size) {
  return runtime().allocate(__func__, address, size);
}

int hipFree(Address address) { return runtime().release(__func__, address); }

int hipHostMalloc(void** host, std::size_t size, unsigned flags) {
  return runtime().allocate_host(__func__, host, size, flags);
}

int hipPointerGetAttribute(int* value, int attribute, Address address) {
  return runtime().pointer_attribute(__func__, value, attribute, address);
}

int hipMemcpyHtoDAsync(Address target, const void* source, std::size_t size, void* stream) {
  return runtime().copy_to_device(__func__, target, source, size, stream);
}

int hipMemcpyDtoHAsync(void* target, Address source, std::size_t size, void* stream) {
  return runtime().copy_to_host(__func__, target, source, size, stream);
}

int hipMemsetD8Async(Address target, unsigned char value, std::size_t size, void* stream) {
  return runtime().set_bytes(__func__, target, value, size, stream);
}

int hipStreamCreateWithFlags(void** handle, unsigned flags) {
  return runtime().make_stream(__func__, handle, flags);
}

int hipStreamSynchronize(void* handle) { return runtime().synchronize_stream(__func__, handle); }

int hipStreamQuery(void* handle) { return runtime().query_stream(__func__, handle); }

int hipStreamWaitEvent(void* handle, void* event, unsigned flags) {
  return runtime().wait_for_event(__func__, handle, event, flags);
}

int hipEventCreateWithFlags(void** handle, unsigned flags) {
  return runtime().make_event(__func__, handle, flags);
}

int hipEventDestroy(void* handle) { return runtime().destroy_event(__func__, handle); }

int hipEventRecord(void* handle, void* stream_handle) {
  return runtime().record_event(__func__, handle, stream_handle);
}

int hipEventQuery(void* handle) { return runtime().query_event(__func__, handle); }

int hipEventSynchronize(void* handle) { return runtime().synchronize_event(__func__, handle); }

int hipEventElapsedTime(float* milliseconds, void* start_handle, void* end_handle) {
  return runtime().time_between(__func__, milliseconds, start_handle, end_handle);
}

int hipModuleLoadData(void** handle, const void* bytes) {
  return runtime().load_image(__func__, handle, bytes);
}

int hipModuleUnload(void* handle) { return runtime().unload_module(__func__, handle); }

int hipModuleGetFunction(void** handle, void* module_handle, const char* kernel) {
  return runtime().find_function(__func__, handle, module_handle, kernel);
}

int hipModuleLaunchKernel(void* function, unsigned grid_x, unsigned grid_y, unsigned grid_z,
                          unsigned block_x, unsigned block_y, unsigned block_z,
                          unsigned shared_bytes, void* stream_handle, void** parameters,
                          void** extra) {
  return runtime().launch(__func__, function, {grid_x, grid_y, grid_z}, {block_x, block_y, block_z},
                          shared_bytes, stream_handle, parameters, extra);
}

}  // extern "C"

}  // namespace emulator::hip
