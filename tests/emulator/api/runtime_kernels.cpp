// Modules and launches.
#include <cstring>

#include "runtime.h"

namespace emulator {

void Runtime::require_current(const Module& module) {
  REQUIRE(module.device == current_device(), status::INVALID_HANDLE,
          "%s was loaded on device %d, but device %d is current", module.kernel->name,
          module.device, current_device());
}

int Runtime::load_image(const char* name, void** handle, const void* bytes) {
  return serve(name, [&](Call& call) {
    int device = current_device();
    note_device(call, device);
    REQUIRE(bytes, status::INVALID_VALUE, "the image is null");
    std::optional<Image> image = read_image(bytes);
    if (!image) answer(status::INVALID_IMAGE);
    require_runnable(*image, machine.devices[device]);
    std::optional<Module> module = load_module(device, *image);
    if (!module) answer(status::INVALID_IMAGE);
    *handle = modules.add(*module);
  });
}

int Runtime::unload_module(const char* name, void* handle) {
  return serve(name, [&](Call& call) {
    Module& module = modules.get(handle);
    require_current(module);
    call.note_text("kernel", module.kernel->name);
    require_no_capture(module.device, "unloading a module");
    for (auto& [stream, mark] : module.last_launches) {
      REQUIRE(host_has_seen(mark), status::INVALID_VALUE, "%s may still be running",
              module.kernel->name);
    }
    for (void* function : module.functions) functions.remove(function);
    modules.remove(handle);
  });
}

int Runtime::find_function(const char* name, void** handle, void* module_handle,
                           const char* kernel) {
  return serve(name, [&](Call& call) {
    Module& module = modules.get(module_handle);
    require_current(module);
    call.note_text("kernel", kernel);
    if (std::strcmp(kernel, module.kernel->name) != 0) answer(status::NOT_FOUND);
    *handle = functions.add({&module});
    module.functions.push_back(*handle);
  });
}

int Runtime::set_function_attribute(const char* name, void* function, int attribute, int value) {
  constexpr int MAX_DYNAMIC_SHARED_SIZE_BYTES = 8;
  return serve(name, [&](Call& call) {
    require_current(*functions.get(function).module);
    REQUIRE(attribute == MAX_DYNAMIC_SHARED_SIZE_BYTES, status::INVALID_VALUE,
            "attribute %d is not emulated", attribute);
    call.note("size", value);
    REQUIRE(value <= MOST_DYNAMIC_SHARED_BYTES, status::INVALID_VALUE,
            "no block has %d bytes of shared memory", value);
    functions.get(function).module->dynamic_shared_limit = value;
  });
}

int Runtime::launch(const char* name, void* function, Dim3 grid, Dim3 block, unsigned shared_bytes,
                    void* stream_handle, void** parameters, void** extra) {
  return serve(name, [&](Call& call) {
    Module& module = *functions.get(function).module;
    Stream& stream = current_stream(stream_handle);
    note_stream(call, stream);
    call.note_text("kernel", module.kernel->name);
    call.note("blocks", 1LL * grid.x * grid.y * grid.z);
    call.note("threads", 1LL * block.x * block.y * block.z);
    require_current(module);
    REQUIRE(!extra, status::NOT_SUPPORTED, "`extra` is not emulated");
    require_geometry(grid, block);
    submit_kernel(stream, module, grid, block, shared_bytes, parameters);
    if (stream.capture) {
      stream.capture->on_launch.push_back([this, function](Stream& other) {
        functions.get(function).module->last_launches[&other] = {&other, other.submitted};
      });
    }
  });
}

}  // namespace emulator
