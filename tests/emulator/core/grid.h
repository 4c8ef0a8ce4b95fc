// Runs a kernel over a grid, one block at a time.
#pragma once

#include <string>

#include "../shim/interface.h"

namespace emulator {

constexpr unsigned MOST_THREADS = 1024;

// Returns what went wrong, which also ends the launch, or an empty string. `reversed` is the order
// of the blocks and of the first block's threads; the order of threads flips from block to block.
std::string run_grid(const Kernel& kernel, Dim3 grid, Dim3 block, int warp_size, void** parameters,
                     unsigned shared_bytes, bool reversed);

}  // namespace emulator
