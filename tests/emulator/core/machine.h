// The machine being emulated, as emulator.install() describes it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace emulator {

using Address = std::uintptr_t;

enum class Vendor { nvidia, amd };

struct Device {
  Vendor vendor;
  int ordinal;  // among its vendor's devices
  int warp_size;
  std::string architecture;  // "90" for sm_90, or "gfx942:sramecc+:xnack-"
};

struct Machine {
  // Both vendors'. A device's number in the emulator is its place here.
  std::vector<Device> devices;
  std::size_t memory = 0;  // bytes on each device
  bool offers_algorithms = true;
  int wrong_algorithm = -1;                // its place in the heuristic's list
  std::string compiler;                    // the host C++ compiler
  std::string search_path;                 // where it finds its assembler and linker
  std::string shim_folder;                 // the headers that wrap a kernel
  std::string kernel_folder;               // where compiled kernels are kept
  std::map<std::string, long long> facts;  // versions, named by the vendor layer

  int fact(const char* name) const { return static_cast<int>(facts.at(name)); }

  int count(Vendor vendor) const;
  int find(Vendor vendor, int ordinal) const;  // the device's number, or -1
};

// State is allocated and never destroyed, here and throughout: arrays are still being freed while
// the process runs its static destructors.
extern Machine& machine;

}  // namespace emulator
