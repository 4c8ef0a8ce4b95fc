// libamdhip64: managed memory, and copies between devices.
#include "../core/memory.h"
#include "runtime.h"

namespace emulator::hip {

extern "C" {

int hipMemGetInfo(std::size_t* free, std::size_t* total) {
  return runtime().memory_info(__func__, free, total);
}

int hipMallocManaged(Address* address, std::size_t size, unsigned flags) {
  return runtime().allocate_managed(__func__, address, size, flags);
}

int hipMemAdvise(Address address, std::size_t size, int advice, int ordinal) {
  constexpr int SET_COARSE_GRAIN = 100;
  return runtime().serve(__func__, [&](Call& call) {
    call.note("address", address);
    REQUIRE(advice == SET_COARSE_GRAIN && memory::is_managed(address), hipErrorInvalidValue,
            "advice %d is not emulated, or the memory is not managed", advice);
    memory::require_range("the range", runtime().device_at(ordinal), address, size);
  });
}

int hipMemPrefetchAsync(Address address, std::size_t size, int ordinal, void* stream) {
  return runtime().prefetch(__func__, address, size, ordinal, stream);
}

int hipDeviceCanAccessPeer(int* possible, int ordinal, int peer) {
  return runtime().can_access_peer(__func__, possible, ordinal, peer);
}

int hipDeviceEnablePeerAccess(int peer, unsigned flags) {
  return runtime().enable_peer(__func__, machine.find(Vendor::amd, peer), flags);
}

int hipMemcpyPeerAsync(Address target, int ordinal, Address source, int peer, std::size_t size,
                       void* stream) {
  return runtime().copy_from_peer(__func__, target, machine.find(Vendor::amd, ordinal), source,
                                  machine.find(Vendor::amd, peer), size, stream);
}

}  // extern "C"

}  // namespace emulator::hip
