// Compiles a kernel's source with the host compiler, behind the shim.
#pragma once

#include <string>

#include "machine.h"

namespace emulator {

struct Compilation {
  std::string library;  // the path of a shared library, or empty on failure
  std::string log;
};

// Results are kept on disk, and shared by sources that come to the same code. Safe to call without
// the state lock.
Compilation compile(const std::string& source, Vendor vendor, const std::string& architecture);

std::string digest(const std::string& text);  // 32 hexadecimal digits

}  // namespace emulator
