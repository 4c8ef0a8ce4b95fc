// What a compiled kernel and the emulator know of each other. Like the kernels, the shim includes
// no standard header, which is what keeps compiling quick.
#pragma once

namespace emulator {

struct Dim3 {
  unsigned x, y, z;
};

enum class Shuffle { down, up, butterfly, indexed, ballot };

enum class TileType { float16, bfloat16, int8 };

// Filled in by the emulator before it runs a thread.
struct Frame {
  Dim3 thread, block, block_size, grid_size;
  int warp_size;
  void (*barrier)(int line);
  unsigned long long (*shuffle)(Shuffle kind, unsigned long long mask, unsigned long long value,
                                unsigned operand, int width, int line);
  void (*multiply)(TileType type, void* sums, const unsigned* a, const unsigned* b, int line);
  void (*misaligned)(const void* address, const char* type, unsigned long alignment, int line);
  // Lets the other threads run. `first` is whether this one has done anything since it last paused.
  void (*pause)(bool first, int line);
  char* dynamic_shared;
};

constexpr int MOST_PARAMETERS = 64;

struct Signature {
  int count;
  unsigned long sizes[MOST_PARAMETERS];
};

struct Kernel {
  const char* name;
  void (*run)(void** parameters);
  Signature signature;
  long most_threads;  // from __launch_bounds__
  Frame* frame;
  char* shared_start;
  char* shared_end;
};

}  // namespace emulator
