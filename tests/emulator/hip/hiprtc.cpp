// libhiprtc.
#include <cstring>

#include "../core/compiler.h"
#include "runtime.h"

namespace emulator::hip {
namespace {

#define EMULATOR_HIPRTC_STATUSES(X)            \
  X(HIPRTC_SUCCESS, 0)                         \
  X(HIPRTC_ERROR_OUT_OF_MEMORY, 1)             \
  X(HIPRTC_ERROR_PROGRAM_CREATION_FAILURE, 2)  \
  X(HIPRTC_ERROR_INVALID_INPUT, 3)             \
  X(HIPRTC_ERROR_INVALID_PROGRAM, 4)           \
  X(HIPRTC_ERROR_INVALID_OPTION, 5)            \
  X(HIPRTC_ERROR_COMPILATION, 6)               \
  X(HIPRTC_ERROR_BUILTIN_OPERATION_FAILURE, 7) \
  X(HIPRTC_ERROR_INTERNAL_ERROR, 11)

enum CompilerStatus {
#define X(name, value) name = value,
  EMULATOR_HIPRTC_STATUSES(X)
#undef X
};

constexpr char TARGET_OPTION[] = "--offload-arch=";

struct Program {
  std::string source, log, code;
};

auto& programs = *new Registry<Program>("program", HIPRTC_ERROR_INVALID_PROGRAM);

// Sets the image's target from an option, and says whether the option is known.
bool apply_option(const std::string& option, Image& image) {
  if (option.rfind(TARGET_OPTION, 0) != 0) {
    return option == "-std=c++17" || option == "-ffp-contract=off" || option == "-O3";
  }
  image.architecture = option.substr(std::strlen(TARGET_OPTION));
  return image.architecture.rfind("gfx", 0) == 0;
}

int serve_hiprtc(const char* name, const Body& body) {
  return serve(name, HIPRTC_ERROR_INVALID_INPUT, body);
}

const std::string& code_of(void* handle) {
  const Program& program = programs.get(handle);
  REQUIRE(!program.code.empty(), HIPRTC_ERROR_INVALID_PROGRAM, "the program is not compiled");
  return program.code;
}

}  // namespace

extern "C" {

// It says the same in every release, so it cannot tell compilers apart.
int hiprtcVersion(int* major, int* minor) {
  return serve_hiprtc(__func__, [&](Call&) { *major = 9, *minor = 0; });
}

const char* hiprtcGetErrorString(int status) {
  switch (status) {
#define X(name, value) \
  case value: return #name;
    EMULATOR_HIPRTC_STATUSES(X)
#undef X
  }
  return "Invalid HIPRTC error code";
}

int hiprtcCreateProgram(void** handle, const char* source, const char*, int header_count,
                        const char* const*, const char* const*) {
  return serve_hiprtc(__func__, [&](Call&) {
    REQUIRE(handle && source, HIPRTC_ERROR_INVALID_INPUT, "the program or its source is null");
    REQUIRE(header_count == 0, HIPRTC_ERROR_INVALID_INPUT, "headers are not emulated");
    *handle = programs.add({source, "", ""});
  });
}

int hiprtcCompileProgram(void* handle, int option_count, const char* const* options) {
  return serve_hiprtc(__func__, [&](Call& call) {
    Program& program = programs.get(handle);
    Image image{false, "", machine.fact("rocm"), program.source};
    std::string all_options;
    for (int index = 0; index < option_count; ++index) {
      all_options += (index ? " " : "") + std::string(options[index]);
      if (apply_option(options[index], image)) continue;
      program.log = format("error: invalid or unemulated option %s\n", options[index]);
      answer(HIPRTC_ERROR_COMPILATION);
    }
    call.note_text("options", all_options);
    REQUIRE(!image.architecture.empty(), HIPRTC_ERROR_INVALID_OPTION,
            "with no target, the code is for whichever device is current");
    Compilation result;
    {
      Unlocked unlocked;
      result = compile(image.source, Vendor::amd, image.architecture);
    }
    program.log = result.log;
    if (result.library.empty()) answer(HIPRTC_ERROR_COMPILATION);
    program.code = write_image(image);
  });
}

// Unlike NVRTC's, the log has no zero at its end.
int hiprtcGetProgramLogSize(void* handle, std::size_t* size) {
  return serve_hiprtc(__func__, [&](Call&) { *size = programs.get(handle).log.size(); });
}

int hiprtcGetProgramLog(void* handle, char* log) {
  return serve_hiprtc(__func__,
                      [&](Call&) { programs.get(handle).log.copy(log, std::string::npos); });
}

int hiprtcGetCodeSize(void* handle, std::size_t* size) {
  return serve_hiprtc(__func__, [&](Call&) { *size = code_of(handle).size(); });
}

int hiprtcGetCode(void* handle, char* code) {
  return serve_hiprtc(__func__, [&](Call&) { code_of(handle).copy(code, std::string::npos); });
}

int hiprtcDestroyProgram(void** handle) {
  return serve_hiprtc(__func__, [&](Call&) { programs.remove(*handle); });
}

}  // extern "C"

}  // namespace emulator::hip
