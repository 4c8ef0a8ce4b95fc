// The driver's statuses and its per-thread context, which the BLAS stand-ins depend on too.
#pragma once

#include "../api/runtime.h"

namespace emulator::cuda {

#define EMULATOR_DRIVER_STATUSES(X)                                                      \
  X(CUDA_SUCCESS, 0, "no error")                                                         \
  X(CUDA_ERROR_INVALID_VALUE, 1, "invalid argument")                                     \
  X(CUDA_ERROR_OUT_OF_MEMORY, 2, "out of memory")                                        \
  X(CUDA_ERROR_NOT_INITIALIZED, 3, "initialization error")                               \
  X(CUDA_ERROR_DEINITIALIZED, 4, "driver shutting down")                                 \
  X(CUDA_ERROR_STUB_LIBRARY, 34, "CUDA driver is a stub library")                        \
  X(CUDA_ERROR_NO_DEVICE, 100, "no CUDA-capable device is detected")                     \
  X(CUDA_ERROR_INVALID_DEVICE, 101, "invalid device ordinal")                            \
  X(CUDA_ERROR_INVALID_IMAGE, 200, "device kernel image is invalid")                     \
  X(CUDA_ERROR_INVALID_CONTEXT, 201, "invalid device context")                           \
  X(CUDA_ERROR_NO_BINARY_FOR_GPU, 209, "no kernel image is available for the device")    \
  X(CUDA_ERROR_INVALID_PTX, 218, "a PTX JIT compilation failed")                         \
  X(CUDA_ERROR_UNSUPPORTED_PTX_VERSION, 222, "the PTX is from an unsupported toolchain") \
  X(CUDA_ERROR_INVALID_HANDLE, 400, "invalid resource handle")                           \
  X(CUDA_ERROR_NOT_FOUND, 500, "named symbol not found")                                 \
  X(CUDA_ERROR_NOT_READY, 600, "device not ready")                                       \
  X(CUDA_ERROR_ILLEGAL_ADDRESS, 700, "an illegal memory access was encountered")         \
  X(CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES, 701, "too many resources requested for launch")  \
  X(CUDA_ERROR_LAUNCH_FAILED, 719, "unspecified launch failure")                         \
  X(CUDA_ERROR_NOT_SUPPORTED, 801, "operation not supported")                            \
  X(CUDA_ERROR_SYSTEM_DRIVER_MISMATCH, 803, "the driver and its kernel module differ")   \
  X(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, 900, "not permitted while capturing")         \
  X(CUDA_ERROR_STREAM_CAPTURE_INVALIDATED, 901, "the capture failed earlier")            \
  X(CUDA_ERROR_UNKNOWN, 999, "unknown error")

enum DriverStatus {
#define X(name, value, text) name = value,
  EMULATOR_DRIVER_STATUSES(X)
#undef X
};

// Its calls need cuInit to have succeeded, and its current device is the context's.
Runtime& runtime();

// Compute capability as in sm_90. All of a machine's NVIDIA devices have the same.
inline int architecture() { return std::stoi(machine.devices.front().architecture); }

}  // namespace emulator::cuda
