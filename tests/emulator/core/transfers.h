// Copies and fills. Host memory is pageable unless it came from `allocate_pinned`.
#pragma once

#include "machine.h"
#include "streams.h"

namespace emulator {

void* allocate_pinned(int device, std::size_t size);

// The device that pinned the address, or -1.
int pinned_by(Address address);

// A pageable source is staged before this returns. A pinned one is read in stream order.
void upload(Stream& stream, Address target, const void* source, std::size_t size);

// Returns when the bytes have arrived, unless the target is pinned.
void download(Stream& stream, void* target, Address source, std::size_t size);

void fill(Stream& stream, Address target, unsigned char value, std::size_t size);

}  // namespace emulator
