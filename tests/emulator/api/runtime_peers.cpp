// Managed memory, and copies between devices.
#include <cstring>

#include "../core/memory.h"
#include "runtime.h"

namespace emulator {

int Runtime::memory_info(const char* name, std::size_t* free, std::size_t* total) {
  return serve(name, [&](Call&) {
    *free = machine.memory - memory::used(current_device());
    *total = machine.memory;
  });
}

int Runtime::allocate_managed(const char* name, Address* address, std::size_t size,
                              unsigned flags) {
  return serve(name, [&](Call& call) {
    note_device(call, current_device());
    call.note("size", size);
    REQUIRE(size > 0 && flags == 1, status::INVALID_VALUE, "%zu bytes with flags %#x", size, flags);
    *address = memory::allocate(current_device(), size, true);
    if (!*address) answer(status::OUT_OF_MEMORY);
    call.note("address", *address);
  });
}

int Runtime::prefetch(const char* name, Address address, std::size_t size, int ordinal,
                      void* stream_handle) {
  return serve(name, [&](Call& call) {
    Stream& stream = transfer_stream(call, stream_handle, address, size);
    call.note_text("target", ordinal < 0 ? "host" : std::to_string(ordinal));
    if (ordinal != -1) device_at(ordinal);
    REQUIRE(machine.fact("paging"), status::INVALID_DEVICE, "the device cannot page");
    REQUIRE(size > 0 && memory::is_managed(address), status::INVALID_VALUE, "it is not managed");
    memory::require_range("the range", stream.device, address, size);
    submit(stream, [] {});
  });
}

int Runtime::can_access_peer(const char* name, int* possible, int ordinal, int peer_ordinal) {
  return serve(name, [&](Call&) {
    *possible = device_at(ordinal) != device_at(peer_ordinal) && machine.fact("peers");
  });
}

int Runtime::enable_peer(const char* name, int peer, unsigned flags) {
  return serve(name, [&](Call& call) {
    int device = current_device();
    note_device(call, device);
    REQUIRE(peer >= 0 && peer != device && machine.fact("peers") && flags == 0,
            status::INVALID_DEVICE, "that is no peer of device %d", device);
    if (!peers_.emplace(device, peer).second) answer(status::PEER_ALREADY_ENABLED);
  });
}

int Runtime::copy_from_peer(const char* name, Address target, int device, Address source, int peer,
                            std::size_t size, void* stream_handle) {
  return serve(name, [&](Call& call) {
    Stream& stream = transfer_stream(call, stream_handle, target, size);
    // A real driver would quietly go through the host.
    REQUIRE(peers_.count({device, peer}), status::INVALID_VALUE, "peer access is not enabled");
    require_no_capture(stream, "a copy from another device");
    memory::require_range("the destination", device, target, size);
    memory::require_range("the source", peer, source, size);
    submit(stream, [=] {
      memory::expose_only(peer);
      std::string bytes(reinterpret_cast<const char*>(source), size);
      memory::expose_only(device);
      std::memcpy(reinterpret_cast<void*>(target), bytes.data(), size);
    });
  });
}

}  // namespace emulator
