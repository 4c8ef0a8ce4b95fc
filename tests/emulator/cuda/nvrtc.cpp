// libnvrtc.
#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "../core/calls.h"
#include "../core/compiler.h"
#include "../core/machine.h"
#include "../core/modules.h"
#include "../core/objects.h"

namespace emulator::cuda {
namespace {

#define EMULATOR_NVRTC_STATUSES(X)            \
  X(NVRTC_SUCCESS, 0)                         \
  X(NVRTC_ERROR_OUT_OF_MEMORY, 1)             \
  X(NVRTC_ERROR_PROGRAM_CREATION_FAILURE, 2)  \
  X(NVRTC_ERROR_INVALID_INPUT, 3)             \
  X(NVRTC_ERROR_INVALID_PROGRAM, 4)           \
  X(NVRTC_ERROR_INVALID_OPTION, 5)            \
  X(NVRTC_ERROR_COMPILATION, 6)               \
  X(NVRTC_ERROR_BUILTIN_OPERATION_FAILURE, 7) \
  X(NVRTC_ERROR_INTERNAL_ERROR, 11)

enum Status {
#define X(name, value) name = value,
  EMULATOR_NVRTC_STATUSES(X)
#undef X
};

struct Program {
  std::string source, log, cubin, ptx;
};

auto& programs = *new Registry<Program>("program", NVRTC_ERROR_INVALID_PROGRAM);

int version() { return machine.fact("nvrtc"); }  // as the driver counts: 12080 is 12.8

std::vector<int> supported_architectures() {
  if (version() >= 13000) return {75, 80, 86, 87, 88, 89, 90, 100, 103, 110, 120, 121};
  std::vector<int> supported{50, 52, 53, 60, 61, 62, 70, 72, 75, 80, 86, 87, 89, 90};
  if (version() >= 12080) supported.insert(supported.end(), {100, 101, 120});
  return supported;
}

bool remove_prefix(std::string& text, const char* prefix) {
  if (text.rfind(prefix, 0) != 0) return false;
  text.erase(0, std::strlen(prefix));
  return true;
}

// Sets the image's target from an option, and says whether the option is known.
bool apply_option(std::string option, Image& image) {
  if (!remove_prefix(option, "--gpu-architecture=") && !remove_prefix(option, "-arch=")) {
    if (option == "--minimal" || option == "--no-cache") return version() >= 13000;
    return option == "--std=c++17" || option == "--fmad=false";
  }
  image.portable = remove_prefix(option, "compute_");
  if (!image.portable && !remove_prefix(option, "sm_")) return false;
  image.architecture = option;
  if (option == "90a" && !image.portable) return true;
  int number = std::atoi(option.c_str());
  std::vector<int> supported = supported_architectures();
  return option == std::to_string(number) && std::count(supported.begin(), supported.end(), number);
}

int serve_nvrtc(const char* name, const Body& body) {
  return serve(name, NVRTC_ERROR_INVALID_INPUT, body);
}

const Program& compiled(void* handle) {
  const Program& program = programs.get(handle);
  REQUIRE(!program.ptx.empty(), NVRTC_ERROR_INVALID_PROGRAM, "the program is not compiled");
  return program;
}

void copy_out(char* target, const std::string& bytes) { bytes.copy(target, bytes.size()); }

}  // namespace

extern "C" {

int nvrtcVersion(int* major, int* minor) {
  return serve_nvrtc(__func__, [&](Call&) {
    *major = version() / 1000;
    *minor = version() % 1000 / 10;
  });
}

const char* nvrtcGetErrorString(int status) {
  switch (status) {
#define X(name, value) \
  case value: return #name;
    EMULATOR_NVRTC_STATUSES(X)
#undef X
  }
  return "NVRTC_ERROR unknown";
}

int nvrtcGetNumSupportedArchs(int* count) {
  return serve_nvrtc(__func__, [&](Call&) { *count = supported_architectures().size(); });
}

int nvrtcGetSupportedArchs(int* architectures) {
  return serve_nvrtc(__func__, [&](Call&) {
    for (int architecture : supported_architectures()) *architectures++ = architecture;
  });
}

int nvrtcCreateProgram(void** handle, const char* source, const char*, int header_count,
                       const char* const*, const char* const*) {
  return serve_nvrtc(__func__, [&](Call&) {
    REQUIRE(handle && source, NVRTC_ERROR_INVALID_INPUT, "the program or its source is null");
    REQUIRE(header_count == 0, NVRTC_ERROR_INVALID_INPUT, "headers are not emulated");
    *handle = programs.add({source, "", "", ""});
  });
}

int nvrtcCompileProgram(void* handle, int option_count, const char* const* options) {
  return serve_nvrtc(__func__, [&](Call& call) {
    Program& program = programs.get(handle);
    Image image{true, std::to_string(supported_architectures().front()), version(), program.source};
    std::string all_options;
    for (int index = 0; index < option_count; ++index) {
      all_options += (index ? " " : "") + std::string(options[index]);
      if (apply_option(options[index], image)) continue;
      program.log = format("nvrtc: error: invalid or unemulated option %s\n", options[index]);
      answer(NVRTC_ERROR_INVALID_OPTION);
    }
    call.note_text("options", all_options);
    Compilation result;
    {
      Unlocked unlocked;
      result = compile(image.source, Vendor::nvidia, image.architecture);
    }
    program.log = result.log;
    if (result.library.empty()) answer(NVRTC_ERROR_COMPILATION);
    // A virtual architecture has no binary, and its size is then 0.
    program.cubin = image.portable ? "" : write_image(image);
    image.portable = true;
    program.ptx = write_image(image);
  });
}

int nvrtcGetProgramLogSize(void* handle, std::size_t* size) {
  return serve_nvrtc(__func__, [&](Call&) { *size = programs.get(handle).log.size() + 1; });
}

int nvrtcGetProgramLog(void* handle, char* log) {
  return serve_nvrtc(__func__, [&](Call&) { copy_out(log, programs.get(handle).log + '\0'); });
}

int nvrtcGetCUBINSize(void* handle, std::size_t* size) {
  return serve_nvrtc(__func__, [&](Call&) { *size = compiled(handle).cubin.size(); });
}

int nvrtcGetCUBIN(void* handle, char* cubin) {
  return serve_nvrtc(__func__, [&](Call&) { copy_out(cubin, compiled(handle).cubin); });
}

int nvrtcGetPTXSize(void* handle, std::size_t* size) {
  return serve_nvrtc(__func__, [&](Call&) { *size = compiled(handle).ptx.size(); });
}

int nvrtcGetPTX(void* handle, char* ptx) {
  return serve_nvrtc(__func__, [&](Call&) { copy_out(ptx, compiled(handle).ptx); });
}

int nvrtcDestroyProgram(void** handle) {
  return serve_nvrtc(__func__, [&](Call&) {
    programs.remove(*handle);
    *handle = nullptr;
  });
}

}  // extern "C"

}  // namespace emulator::cuda
