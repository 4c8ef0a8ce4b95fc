// Compiled images, loading them, and launching their kernels.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "../shim/interface.h"
#include "streams.h"

namespace emulator {

constexpr Dim3 LARGEST_BLOCK{1024, 1024, 64};
constexpr Dim3 LARGEST_GRID{2147483647, 65535, 65535};
constexpr long MOST_SHARED_BYTES = 48 << 10;
constexpr long MOST_DYNAMIC_SHARED_BYTES = 227 << 10;

// An image carries source, not machine code, so one in a caller's cache outlives any change to the
// emulator. Loading it finds the compiled library in the emulator's own cache.
struct Image {
  bool portable;  // text that the driver would compile, rather than a binary
  std::string architecture;
  int compiler_version;
  std::string source;
};

std::string write_image(const Image& image);
std::optional<Image> read_image(const void* bytes);  // empty if it is damaged

struct Module {
  int device;
  const Kernel* kernel;
  std::string source_file;
  unsigned launches = 0;
  unsigned dynamic_shared_limit = MOST_SHARED_BYTES;
  std::vector<void*> functions = {};  // the handles that end with it
  std::map<Stream*, Mark> last_launches = {};
};

// Empty, with the reason reported, if the kernel does not compile, link or fit a GPU's limits.
std::optional<Module> load_module(int device, const Image& image);

// Checks the geometry, copies the parameters and queues the kernel.
void submit_kernel(Stream& stream, Module& module, Dim3 grid, Dim3 block, unsigned shared_bytes,
                   void** parameters);

}  // namespace emulator
