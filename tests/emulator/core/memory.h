// Device memory. Each allocation is a mapping of its own:
//
//   guard page | sentinel | the poisoned bytes, 256-aligned | sentinel, under 256 bytes | guard
//   page
#pragma once

#include "machine.h"

namespace emulator::memory {

constexpr std::size_t ALIGNMENT = 256;
constexpr unsigned char POISON = 0xFF;  // NaN in every floating type but the FNUZ ones

// 0 when the device is full. Managed memory does not count towards that.
Address allocate(int device, std::size_t size, bool managed = false);
bool is_managed(Address address);
void release(Address start);
std::size_t used(int device);

// The device of the live allocation that holds the address, or -1.
int device_of(Address address);

// Refuses the call unless the range lies in one live allocation of the device.
void require_range(const char* what, int device, Address start, std::size_t size);

// Refuses the call if the pointer is null or into device memory.
void require_host(const char* what, const void* pointer);

// Makes this device's memory accessible and every other device's fault.
void expose_only(int device);

void check_sentinels();

// Where an address lies, in words, for the report of a fault.
std::string describe(Address address);

}  // namespace emulator::memory
