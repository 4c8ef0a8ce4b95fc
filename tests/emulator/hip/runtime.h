// The HIP runtime's statuses and its per-thread state, which the BLAS stand-ins depend on too.
#pragma once

#include "../api/runtime.h"

namespace emulator::hip {

#define EMULATOR_HIP_STATUSES(X)                                                          \
  X(hipSuccess, 0, "no error")                                                            \
  X(hipErrorInvalidValue, 1, "invalid argument")                                          \
  X(hipErrorOutOfMemory, 2, "out of memory")                                              \
  X(hipErrorNotInitialized, 3, "initialization error")                                    \
  X(hipErrorDeinitialized, 4, "driver shutting down")                                     \
  X(hipErrorInvalidConfiguration, 9, "invalid configuration argument")                    \
  X(hipErrorInsufficientDriver, 35, "driver version is insufficient for runtime version") \
  X(hipErrorNoDevice, 100, "no ROCm-capable device is detected")                          \
  X(hipErrorInvalidDevice, 101, "invalid device ordinal")                                 \
  X(hipErrorInvalidImage, 200, "device kernel image is invalid")                          \
  X(hipErrorInvalidContext, 201, "invalid device context")                                \
  X(hipErrorNoBinaryForGpu, 209, "no kernel image is available for the device")           \
  X(hipErrorInvalidHandle, 400, "invalid resource handle")                                \
  X(hipErrorNotFound, 500, "named symbol not found")                                      \
  X(hipErrorNotReady, 600, "device not ready")                                            \
  X(hipErrorIllegalAddress, 700, "an illegal memory access was encountered")              \
  X(hipErrorLaunchOutOfResources, 701, "too many resources requested for launch")         \
  X(hipErrorLaunchFailure, 719, "unspecified launch failure")                             \
  X(hipErrorNotSupported, 801, "operation not supported")                                 \
  X(hipErrorStreamCaptureUnsupported, 900, "not permitted while capturing")               \
  X(hipErrorStreamCaptureInvalidated, 901, "the capture failed earlier")                  \
  X(hipErrorUnknown, 999, "unknown error")

enum Status {
#define X(name, value, text) name = value,
  EMULATOR_HIP_STATUSES(X)
#undef X
};

// It starts itself at the first call, and a thread's current device begins as the first.
Runtime& runtime();

// What hipGetLastError would return to this thread.
int pending_error();

inline bool rocm_is_at_least(int major, int minor) {
  return machine.fact("rocm") >= major * 10000000 + minor * 100000;
}

// "gfx942" of "gfx942:sramecc+:xnack-".
inline std::string processor_of(const std::string& architecture) {
  return architecture.substr(0, architecture.find(':'));
}

inline std::string current_processor() {
  return processor_of(machine.devices[runtime().current_device()].architecture);
}

// The generation with XF32 and the FNUZ encodings of FP8.
inline bool is_cdna3(const std::string& processor) { return processor.rfind("gfx94", 0) == 0; }

}  // namespace emulator::hip
