// What the CUDA driver and the HIP runtime do alike. Each method serves the entry point `name`.
#pragma once

#include <set>

#include "../core/calls.h"
#include "../core/machine.h"
#include "../core/modules.h"
#include "../core/objects.h"

namespace emulator {

// Both vendors give these the same numbers.
namespace status {
constexpr int INVALID_VALUE = 1, OUT_OF_MEMORY = 2, INVALID_DEVICE = 101, INVALID_IMAGE = 200,
              INVALID_CONTEXT = 201, INVALID_HANDLE = 400, NOT_FOUND = 500, NOT_READY = 600,
              PEER_ALREADY_ENABLED = 704,
              NOT_SUPPORTED = 801;
}

// Logs a device as its vendor numbers it.
void note_device(Call& call, int device);

// Logs a stream as its handle, or 0 for a default stream, with its device.
void note_stream(Call& call, const Stream& stream);

class Runtime {
 public:
  explicit Runtime(Vendor vendor) : vendor_(vendor) {}

  virtual int serve(const char* name, const Body& body) = 0;

  // The calling thread's device. Without one, the call is refused with this status.
  virtual int current_device(int refusal = status::INVALID_CONTEXT) = 0;

  // The device that the vendor numbers so.
  int device_at(int ordinal) const;

  // The stream that a handle names, on any of this vendor's devices.
  Stream& any_stream(const void* handle, int refusal = status::INVALID_HANDLE);

  // The same for a call that queues work, which must go to the current device.
  Stream& current_stream(const void* handle, int refusal = status::INVALID_HANDLE);

  int synchronize_current_device(const char* name);

  int allocate(const char* name, Address* address, std::size_t size);
  int release(const char* name, Address address);
  int allocate_host(const char* name, void** host, std::size_t size, unsigned flags);
  int memory_info(const char* name, std::size_t* free, std::size_t* total);
  int allocate_managed(const char* name, Address* address, std::size_t size, unsigned flags);
  int prefetch(const char* name, Address address, std::size_t size, int ordinal, void* stream);
  int can_access_peer(const char* name, int* possible, int ordinal, int peer_ordinal);
  // These two take the emulator's numbers, with -1 for a device or a context that does not exist.
  int enable_peer(const char* name, int peer, unsigned flags);
  int copy_from_peer(const char* name, Address target, int device, Address source, int peer,
                     std::size_t size, void* stream);
  int pointer_attribute(const char* name, int* value, int attribute, Address address);
  int copy_to_device(const char* name, Address target, const void* source, std::size_t size,
                     void* stream);
  int copy_to_host(const char* name, void* target, Address source, std::size_t size, void* stream);
  int set_bytes(const char* name, Address target, unsigned char value, std::size_t size,
                void* stream);

  int make_stream(const char* name, void** handle, unsigned flags);
  int synchronize_stream(const char* name, void* handle);
  int query_stream(const char* name, void* handle);
  int wait_for_event(const char* name, void* handle, void* event, unsigned flags);

  int make_event(const char* name, void** handle, unsigned flags);
  int destroy_event(const char* name, void* handle);
  int record_event(const char* name, void* handle, void* stream_handle);
  int query_event(const char* name, void* handle);
  int synchronize_event(const char* name, void* handle);
  int time_between(const char* name, float* milliseconds, void* start_handle, void* end_handle);

  int load_image(const char* name, void** handle, const void* bytes);
  int unload_module(const char* name, void* handle);
  int find_function(const char* name, void** handle, void* module_handle, const char* kernel);
  int set_function_attribute(const char* name, void* function, int attribute, int value);
  int launch(const char* name, void* function, Dim3 grid, Dim3 block, unsigned shared_bytes,
             void* stream_handle, void** parameters, void** extra);

  int begin_capture(const char* name, void* stream_handle, int mode);
  int end_capture(const char* name, void* stream_handle, void** graph);
  int instantiate(const char* name, void** executable, void* graph, unsigned long long flags);
  int destroy_graph(const char* name, void* graph);
  int launch_graph(const char* name, void* executable, void* stream_handle);
  int destroy_executable(const char* name, void* executable);

 protected:
  // Where the vendors differ. Each refuses the call or returns.
  virtual void require_runnable(const Image& image, const Device& device) = 0;
  virtual void require_geometry(Dim3 /*grid*/, Dim3 /*block*/) {}
  virtual void require_legacy_stream(int /*refusal*/) {}

 private:
  struct Function {
    Module* module;
  };

  Stream& transfer_stream(Call& call, const void* handle, Address address, std::size_t size);
  void require_current(const Module& module);

  Vendor vendor_;
  std::set<std::pair<int, int>> peers_;  // each device, and one that it has been given access to
  Registry<Event> events{"event", status::INVALID_HANDLE};
  Registry<Graph> graphs{"graph", status::INVALID_VALUE};
  Registry<std::shared_ptr<Graph>> executables{"executable", status::INVALID_VALUE};
  Registry<Module> modules{"module", status::INVALID_HANDLE};
  Registry<Function> functions{"function", status::INVALID_HANDLE};
};

}  // namespace emulator
