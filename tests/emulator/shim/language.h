// The GPU dialect of C++, for a host compiler. Included before a kernel's source.
// It has both vendors' names; core/compiler.cpp forbids a kernel the other vendor's.
#pragma once

#include "interface.h"
#include "maths.h"

typedef decltype(sizeof 0) size_t;

// Kept out of .bss, all of which the emulator takes for shared memory and poisons for each block.
__attribute__((section(".data"))) static emulator::Frame emulator_frame;

#define __device__
#define __host__
#define __global__
#define __forceinline__ inline
#define __noinline__
#define __shared__ static
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))
// Unlike the keyword, the attribute may follow `static`, as in `__shared__ alignas(16) float`.
#define alignas(bytes) __align__(bytes)

#define threadIdx (emulator_frame.thread)
#define blockIdx (emulator_frame.block)
#define blockDim (emulator_frame.block_size)
#define gridDim (emulator_frame.grid_size)
#define warpSize (emulator_frame.warp_size)

inline void __syncthreads(int line = __builtin_LINE()) { emulator_frame.barrier(line); }

template <class To, class From>
To emulator_bits_as(From value) {
  To result = 0;
  __builtin_memcpy(&result, &value, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return result;
}

// The unary plus promotes narrow integers and rejects structs, as the real overloads do.
#define EMULATOR_SHUFFLE(name, kind)                                                          \
  template <class Value>                                                                      \
  auto name(unsigned long long mask, Value value, unsigned operand, int width = warpSize,     \
            int line = __builtin_LINE()) -> decltype(+value) {                                \
    auto bits = emulator_bits_as<unsigned long long>(+value);                                 \
    bits = emulator_frame.shuffle(emulator::Shuffle::kind, mask, bits, operand, width, line); \
    return emulator_bits_as<decltype(+value)>(bits);                                          \
  }
EMULATOR_SHUFFLE(__shfl_down_sync, down)
EMULATOR_SHUFFLE(__shfl_up_sync, up)
EMULATOR_SHUFFLE(__shfl_xor_sync, butterfly)
EMULATOR_SHUFFLE(__shfl_sync, indexed)

// HIP's take no mask: the whole wavefront takes part.
#define EMULATOR_WAVE_SHUFFLE(name)                                                           \
  template <class Value>                                                                      \
  auto name(Value value, unsigned operand, int width = warpSize, int line = __builtin_LINE()) \
      -> decltype(+value) {                                                                   \
    return name##_sync(~0ull, value, operand, width, line);                                   \
  }
EMULATOR_WAVE_SHUFFLE(__shfl_down)
EMULATOR_WAVE_SHUFFLE(__shfl_up)
EMULATOR_WAVE_SHUFFLE(__shfl_xor)
EMULATOR_WAVE_SHUFFLE(__shfl)

inline unsigned long long emulator_ballot(unsigned long long mask, bool vote, int line) {
  return emulator_frame.shuffle(emulator::Shuffle::ballot, mask, vote, 0, warpSize, line);
}
inline unsigned __ballot_sync(unsigned mask, int vote, int line = __builtin_LINE()) {
  return emulator_ballot(mask, vote, line);
}
inline unsigned long long __ballot(int vote, int line = __builtin_LINE()) {
  return emulator_ballot(~0ull, vote, line);
}
inline void __syncwarp(unsigned mask = ~0u, int line = __builtin_LINE()) {
  emulator_ballot(mask, false, line);
}
inline void __builtin_amdgcn_wave_barrier(int line = __builtin_LINE()) {
  emulator_ballot(~0ull, false, line);
}

// What gpuarray's CUDA prelude makes of mma.sync. core/compiler.cpp says which targets have it.
#ifdef HARDWARE_TILES
#define EMULATOR_MULTIPLY(type, Sum)                                                          \
  inline void hardware_multiply_##type(Sum(&sums)[4], const unsigned (&a)[4],                 \
                                       const unsigned (&b)[2], int line = __builtin_LINE()) { \
    emulator_frame.multiply(emulator::TileType::type, sums, a, b, line);                      \
  }
EMULATOR_MULTIPLY(float16, float)
EMULATOR_MULTIPLY(bfloat16, float)
EMULATOR_MULTIPLY(int8, int)
#endif

inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }

inline int __clz(int x) { return x ? __builtin_clz(x) : 32; }
inline int __clzll(long long x) { return x ? __builtin_clzll(x) : 64; }
// The built-in would need libgcc.
inline int __popcll(unsigned long long x) {
  x -= x >> 1 & 0x5555555555555555;
  x = (x & 0x3333333333333333) + (x >> 2 & 0x3333333333333333);
  return ((x + (x >> 4)) & 0x0f0f0f0f0f0f0f0f) * 0x0101010101010101 >> 56;
}
inline int __popc(unsigned x) { return __popcll(x); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __ffsll(long long x) { return __builtin_ffsll(x); }
inline unsigned __brev(unsigned x) {
  unsigned result = 0;
  for (int bit = 0; bit < 32; ++bit) result |= (x >> bit & 1) << (31 - bit);
  return result;
}
inline unsigned __umulhi(unsigned a, unsigned b) { return (unsigned long long)a * b >> 32; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) {
  return (unsigned __int128)a * b >> 64;
}

inline unsigned __byte_perm(unsigned low, unsigned high, unsigned selector) {
  unsigned long long bytes = (unsigned long long)high << 32 | low;
  unsigned result = 0;
  for (int place = 0; place < 4; ++place) {
    result |= (bytes >> 8 * (selector >> 4 * place & 7) & 0xFF) << 8 * place;
  }
  return result;
}

// A thread gives way only where it must wait for others, so these need nothing special.
inline void __threadfence() {}
inline void __builtin_amdgcn_fence(int, const char*) {}

#define EMULATOR_ATOMIC(name, result)                     \
  template <class Value>                                  \
  Value name(Value* address, decltype(+*address) value) { \
    Value old = *address;                                 \
    *address = (result);                                  \
    return old;                                           \
  }
EMULATOR_ATOMIC(atomicAdd, old + value)
EMULATOR_ATOMIC(atomicMax, old < value ? value : old)
EMULATOR_ATOMIC(atomicMin, value < old ? value : old)
EMULATOR_ATOMIC(atomicExch, value)
EMULATOR_ATOMIC(atomicAnd, (old & value))
EMULATOR_ATOMIC(atomicOr, old | value)
EMULATOR_ATOMIC(atomicXor, old ^ value)

template <class Value>
Value atomicCAS(Value* address, decltype(+*address) expected, decltype(+*address) value) {
  Value old = *address;
  if (old == expected) *address = value;
  return old;
}

#ifdef EMULATOR_WARP_GROUPS
#include "warp_groups.h"
#endif
