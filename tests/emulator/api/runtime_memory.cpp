// Allocations, copies and fills.
#include "../core/memory.h"
#include "../core/transfers.h"
#include "runtime.h"

namespace emulator {

Stream& Runtime::transfer_stream(Call& call, const void* handle, Address address,
                                 std::size_t size) {
  Stream& stream = current_stream(handle);
  note_stream(call, stream);
  call.note("address", address);
  call.note("size", size);
  return stream;
}

int Runtime::allocate(const char* name, Address* address, std::size_t size) {
  return serve(name, [&](Call& call) {
    int device = current_device();
    note_device(call, device);
    call.note("size", size);
    // HIP would give a null pointer, which is of no more use.
    REQUIRE(size > 0, status::INVALID_VALUE, "the size is 0");
    Address start = memory::allocate(device, size);
    if (!start) answer(status::OUT_OF_MEMORY);
    call.note("address", start);
    *address = start;
  });
}

int Runtime::release(const char* name, Address address) {
  return serve(name, [&](Call& call) {
    current_device();
    call.note("address", address);
    if (!address) return;
    // Freeing waits for the device, so queued work never loses its memory.
    synchronize_device(memory::device_of(address));
    memory::release(address);
  });
}

int Runtime::allocate_host(const char* name, void** host, std::size_t size, unsigned flags) {
  return serve(name, [&](Call& call) {
    note_device(call, current_device());
    call.note("size", size);
    REQUIRE(size > 0 && flags == 0, status::INVALID_VALUE, "%zu bytes with flags %#x", size, flags);
    *host = allocate_pinned(current_device(), size);
  });
}

int Runtime::pointer_attribute(const char* name, int* value, int attribute, Address address) {
  constexpr int DEVICE_ORDINAL = 9;
  return serve(name, [&](Call& call) {
    call.note("address", address);
    REQUIRE(attribute == DEVICE_ORDINAL, status::INVALID_VALUE, "attribute %d is not emulated",
            attribute);
    int device = memory::device_of(address);
    if (device < 0) device = pinned_by(address);
    if (device < 0 || machine.devices[device].vendor != vendor_) answer(status::INVALID_VALUE);
    *value = machine.devices[device].ordinal;
  });
}

int Runtime::copy_to_device(const char* name, Address target, const void* source, std::size_t size,
                            void* stream) {
  return serve(name, [&](Call& call) {
    upload(transfer_stream(call, stream, target, size), target, source, size);
  });
}

int Runtime::copy_to_host(const char* name, void* target, Address source, std::size_t size,
                          void* stream) {
  return serve(name, [&](Call& call) {
    download(transfer_stream(call, stream, source, size), target, source, size);
  });
}

int Runtime::set_bytes(const char* name, Address target, unsigned char value, std::size_t size,
                       void* stream) {
  return serve(name, [&](Call& call) {
    fill(transfer_stream(call, stream, target, size), target, value, size);
  });
}

}  // namespace emulator
