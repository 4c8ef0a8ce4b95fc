// What gpuarray's CUDA prelude makes of the instructions of sm_90a.
#pragma once

#define HARDWARE_DYNAMIC_SHARED(name) char* const name = emulator_frame.dynamic_shared

// Gives way to the other threads until `is_over` holds.
template <class Condition>
void emulator_wait(Condition is_over, int line) {
  for (bool first = true; !is_over(); first = false) emulator_frame.pause(first, line);
}

struct EmulatorBarrier {
  unsigned parity : 1, arrivals : 15, missing : 16;
  int bytes;  // that it still expects

  void settle() {
    if (missing == 0 && bytes == 0) parity ^= 1, missing = arrivals;
  }
};

// A bulk copy poisons its target when it is issued, and lands only when its barrier is waited for.
static struct EmulatorCopy {
  void *target, *barrier;
  const void* source;
  int bytes;
} emulator_copies[32];
static int emulator_copy_count;  // like all of .bss, -1 when a block starts

inline void hardware_barrier_start(unsigned long long* barrier, int arrivals) {
  *(EmulatorBarrier*)barrier = {0, (unsigned)arrivals, (unsigned)arrivals, 0};
  emulator_copy_count = 0;
}

inline void hardware_barrier_expect(unsigned long long* barrier, int bytes) {
  EmulatorBarrier& state = *(EmulatorBarrier*)barrier;
  if (state.missing-- == 0) __builtin_trap();
  state.bytes += bytes;
  state.settle();
}

inline void hardware_barrier_arrive(unsigned long long* barrier) {
  hardware_barrier_expect(barrier, 0);
}

inline void hardware_copy_bulk(void* target, const void* source, int bytes,
                               unsigned long long* barrier) {
  if (((size_t)target | (size_t)source | bytes) % 16 || emulator_copy_count == 32) __builtin_trap();
  __builtin_memset(target, 0xFF, bytes);
  emulator_copies[emulator_copy_count++] = {target, barrier, source, bytes};
}

inline void hardware_barrier_wait(unsigned long long* barrier, int parity,
                                  int line = __builtin_LINE()) {
  EmulatorBarrier& state = *(EmulatorBarrier*)barrier;
  auto is_over = [&] {
    for (int i = emulator_copy_count - 1; i >= 0; --i) {
      const EmulatorCopy copy = emulator_copies[i];
      if (copy.barrier != barrier) continue;
      __builtin_memcpy(copy.target, copy.source, copy.bytes);
      emulator_copies[i] = emulator_copies[--emulator_copy_count];
      state.bytes -= copy.bytes;
      state.settle();
    }
    return state.parity != parity;
  };
  emulator_wait(is_over, line);
}

template <int OFFSET>
void hardware_add_four(float* totals, const float (&terms)[4]) {
  for (int i = 0; i < 4; ++i) totals[OFFSET + i] += terms[i];
}

static long emulator_meetings[16];  // the threads that have ever come to each, less one

inline void hardware_meeting_pass(int number) { ++emulator_meetings[number]; }

inline void hardware_meeting_wait(int number, int line = __builtin_LINE()) {
  const long round = ++emulator_meetings[number] / 256;
  emulator_wait([&] { return (emulator_meetings[number] + 1) / 256 > round; }, line);
}

template <int COUNT>
void hardware_give_up_registers() {}
template <int COUNT>
void hardware_take_registers() {}

inline void hardware_load_fragment(unsigned (&words)[4], const void* row) {
  const int lane = threadIdx.x % 32;
  if ((size_t)row % 16) __builtin_trap();
  for (int block = 0; block < 4; ++block) {
    words[block] = ((unsigned*)__shfl_sync(~0u, (size_t)row, 8 * block + lane / 4))[lane % 4];
  }
}

inline unsigned long long hardware_describe(const void* lines, int along, int across) {
  const unsigned long long offset = (const char*)lines - emulator_frame.dynamic_shared;
  return (unsigned long long)(across >> 4) << 32 | (along >> 4) << 16 | offset >> 4;
}

inline void hardware_group_begin() {}
inline void hardware_group_commit() {}
inline void hardware_group_wait(float (&)[64]) { __syncwarp(); }

// Each warp's share, as 16 of its own matrix instructions.
#define EMULATOR_GROUP_MULTIPLY(type)                                                          \
  inline void hardware_group_multiply_##type(float (&sums)[64], const unsigned (&a)[4],        \
                                             unsigned long long b, bool add) {                 \
    const char* word = emulator_frame.dynamic_shared + 16 * (b & 0x3fff) + threadIdx.x % 32 * 4; \
    const int along = 16 * (b >> 16 & 0x3fff), across = 16 * (b >> 32);                        \
    if (!add) __builtin_memset(sums, 0, sizeof sums);                                          \
    for (int i = 0; i < 64; i += 4, word += across) {                                          \
      const unsigned fragment[2] = {*(unsigned*)word, *(unsigned*)(word + along)};             \
      hardware_multiply_##type((float (&)[4])sums[i], a, fragment);                            \
    }                                                                                          \
  }
EMULATOR_GROUP_MULTIPLY(float16)
EMULATOR_GROUP_MULTIPLY(bfloat16)
