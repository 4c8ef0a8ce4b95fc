// What kernels need that is particular to AMD.

// Older ROCm has no `_sync` form, and in newer ROCm `warpSize` is not a constant.
__device__ __forceinline__ unsigned warp_shuffle_down(unsigned value, int distance) {
  return __shfl_down(value, distance, WARP_SIZE);
}

__device__ __forceinline__ unsigned warp_shuffle_xor(unsigned value, int bits) {
  return __shfl_xor(value, bits, WARP_SIZE);
}

#ifdef __HIP_DEVICE_COMPILE__

#define HARDWARE_FLOAT16
__device__ __forceinline__ float hardware_decode_float16(unsigned short bits) {
  return (float)__builtin_bit_cast(_Float16, bits);
}
__device__ __forceinline__ unsigned short hardware_encode_float16(float x) {
  return __builtin_bit_cast(unsigned short, (_Float16)x);
}

#endif
