// What kernels need that is particular to NVIDIA.

__device__ __forceinline__ unsigned warp_shuffle_down(unsigned value, int distance) {
  return __shfl_down_sync(0xffffffffu, value, distance);
}

__device__ __forceinline__ unsigned warp_shuffle_xor(unsigned value, int bits) {
  return __shfl_xor_sync(0xffffffffu, value, bits);
}

__device__ __forceinline__ unsigned warp_shuffle_up(unsigned value, int distance) {
  return __shfl_up_sync(0xffffffffu, value, distance);
}

__device__ __forceinline__ unsigned warp_shuffle(unsigned value, int lane) {
  return __shfl_sync(0xffffffffu, value, lane);
}

// A bit for each lane whose vote is true.
__device__ __forceinline__ unsigned long long warp_ballot(bool vote) {
  return __ballot_sync(0xffffffffu, vote);
}

// After it, each lane sees what the others wrote before it.
__device__ __forceinline__ void warp_sync() { __syncwarp(); }

#ifdef __CUDA_ARCH__

// The lanes whose `value` has `bit` as this lane's has. From C++ it takes twice the instructions.
#define HARDWARE_AGREEMENT
__device__ __forceinline__ unsigned hardware_lanes_agreeing(unsigned value, unsigned bit) {
  unsigned lanes;
  asm volatile("{ .reg .pred set; setp.ne.u32 set, %1, 0;"
               " vote.sync.ballot.b32 %0, set, -1; @!set not.b32 %0, %0; }"
               : "=r"(lanes)
               : "r"(value & bit));
  return lanes;
}

#define HARDWARE_FLOAT16
__device__ __forceinline__ float hardware_decode_float16(unsigned short bits) {
  float x;
  asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(bits));
  return x;
}
__device__ __forceinline__ unsigned short hardware_encode_float16(float x) {
  unsigned short bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}

#if __CUDA_ARCH__ >= 800
#define HARDWARE_BFLOAT16
__device__ __forceinline__ unsigned short hardware_encode_bfloat16(float x) {
  unsigned short bits;
  asm("cvt.rn.bf16.f32 %0, %1;" : "=h"(bits) : "f"(x));
  return bits;
}

#define HARDWARE_HALF_PAIRS
__device__ __forceinline__ unsigned hardware_encode_bfloat16_pair(float low, float high) {
  unsigned bits;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  return bits;
}
__device__ __forceinline__ unsigned hardware_encode_float16_pair(float low, float high) {
  unsigned bits;
  asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(bits) : "f"(high), "f"(low));
  return bits;
}

#define HARDWARE_BYTE_DOT
__device__ __forceinline__ unsigned hardware_dot_bytes(unsigned a, unsigned b, unsigned sum) {
  asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(sum) : "r"(a), "r"(b));
  return sum;
}

// 16 bytes that are read once, and so should not push others out of the first-level cache.
#define HARDWARE_LOAD_ONCE
__device__ __forceinline__ void hardware_load_once(unsigned (&words)[4], const void* address) {
  asm volatile("ld.global.L1::no_allocate.L2::256B.v4.u32 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "l"(address));
}

// BYTES (4, 8 or 16) from global to shared memory, without passing through registers.
#define HARDWARE_COPY_AHEAD
template <int BYTES>
__device__ __forceinline__ void hardware_copy_ahead(void* shared, const void* global) {
  const unsigned to = (unsigned)__cvta_generic_to_shared(shared);
  if constexpr (BYTES == 16) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(global));
  } else {
    asm volatile("cp.async.ca.shared.global [%0], [%1], %2;" ::"r"(to), "l"(global), "n"(BYTES));
  }
}
// Waits for this thread's copies.
__device__ __forceinline__ void hardware_await_copies() {
  asm volatile("cp.async.wait_all;" ::: "memory");
}

// sums += a b, by a whole warp: 16 rows by 8 columns, over 32 bytes of k.
#define HARDWARE_TILES
#define DEFINE_MULTIPLY(name, Sum, constraint, shape, types)                                  \
  __device__ __forceinline__ void name(Sum(&sums)[4], const unsigned(&a)[4],                  \
                                       const unsigned(&b)[2]) {                               \
    asm("mma.sync.aligned." shape ".row.col." types                                           \
        " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"                    \
        : constraint(sums[0]), constraint(sums[1]), constraint(sums[2]), constraint(sums[3])  \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b[0]), "r"(b[1]));                  \
  }
DEFINE_MULTIPLY(hardware_multiply_float16, float, "+f", "m16n8k16", "f32.f16.f16.f32")
DEFINE_MULTIPLY(hardware_multiply_bfloat16, float, "+f", "m16n8k16", "f32.bf16.bf16.f32")
DEFINE_MULTIPLY(hardware_multiply_int8, int, "+r", "m16n8k32", "s32.s8.s8.s32")
#endif

#if __CUDA_ARCH__ >= 900
// sums += a b, by a whole warp: 16 rows by 8 columns, over 8 values of k.
#define HARDWARE_FLOAT64_TILES
__device__ __forceinline__ void hardware_multiply_float64(double (&sums)[4], const double (&a)[4],
                                                          const double (&b)[2]) {
  asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64"
      " {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
      : "d"(a[0]), "d"(a[1]), "d"(a[2]), "d"(a[3]), "d"(b[0]), "d"(b[1]));
}

#define HARDWARE_EARLY_START
// Lets the next kernel start, if it was launched to, and waits for the end of the one before.
__device__ __forceinline__ void hardware_follow_earlier_kernel() {
  asm volatile("griddepcontrol.launch_dependents; griddepcontrol.wait;" ::: "memory");
}
// Into the second-level cache, which is coherent, so it is safe before that wait.
__device__ __forceinline__ void hardware_prefetch(const void* address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(address));
}
#endif

// Capability 8.9 has these instructions too, but only from PTX 8.1, which is CUDA 12.1.
#if __CUDA_ARCH__ >= 900 || \
    (__CUDA_ARCH__ >= 890 && __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201)
#define HARDWARE_FP8
// Both saturate. `first` goes to the low byte.
__device__ __forceinline__ unsigned short hardware_encode_e4m3_pair(float first, float second) {
  unsigned short bits;
  asm("cvt.rn.satfinite.e4m3x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(second), "f"(first));
  return bits;
}
__device__ __forceinline__ unsigned short hardware_encode_e5m2_pair(float first, float second) {
  unsigned short bits;
  asm("cvt.rn.satfinite.e5m2x2.f32 %0, %1, %2;" : "=h"(bits) : "f"(second), "f"(first));
  return bits;
}
// Four values to two pairs of float16, the low bytes first.
__device__ __forceinline__ void hardware_widen_e4m3(unsigned word, unsigned& low, unsigned& high) {
  asm("{ .reg .b16 low, high; mov.b32 {low, high}, %2;"
      " cvt.rn.f16x2.e4m3x2 %0, low; cvt.rn.f16x2.e4m3x2 %1, high; }"
      : "=r"(low), "=r"(high)
      : "r"(word));
}
#endif

#endif
