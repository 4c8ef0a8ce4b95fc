#include "compiler.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

#include "calls.h"
#include "source.h"

namespace emulator {
namespace {

const char* const FLAGS[] = {
    "-std=c++17", "-O0", "-pipe", "-fmax-errors=5", "-Werror=return-type",
    // Arithmetic as the GPU does it with contraction off.
    "-ffp-contract=off", "-fno-strict-aliasing", "-fno-math-errno", "-fsigned-char",
    // The host tolerates a misaligned access; a GPU does not.
    "-fsanitize=alignment",
    // Leaves nothing in .bss but uninitialized statics, which is to say shared memory.
    "-fno-zero-initialized-in-bss", "-fno-gnu-unique", "-fno-threadsafe-statics", "-fno-exceptions",
    "-fno-rtti", "-fno-asynchronous-unwind-tables", "-fno-stack-protector", "-nostdinc",
    "-nostdlib", "-shared", "-fPIC", "-fvisibility=hidden", "-s"};

// The shim's names that each vendor's compiler lacks.
const char* forbidden_names(Vendor vendor) {
  if (vendor == Vendor::amd) {
    return "__shfl_sync __shfl_down_sync __shfl_up_sync __shfl_xor_sync __ballot_sync __syncwarp";
  }
  return "__shfl __shfl_down __shfl_up __shfl_xor __ballot __builtin_amdgcn_fence "
         "__builtin_amdgcn_wave_barrier";
}

// What the shim and the kernel are told of the target.
std::string macros_for(Vendor vendor, const std::string& architecture) {
  if (architecture == "90a") return "#define HARDWARE_TILES\n#define EMULATOR_WARP_GROUPS\n";
  bool has_tiles = vendor == Vendor::nvidia && std::atoi(architecture.c_str()) >= 80;
  return has_tiles ? "#define HARDWARE_TILES\n" : "";
}

bool write_file(const std::string& path, const std::string& text) {
  std::FILE* file = std::fopen(path.c_str(), "we");
  if (!file) return false;
  bool written = std::fwrite(text.data(), 1, text.size(), file) == text.size();
  return std::fclose(file) == 0 && written;
}

// Runs a command, adds what it prints to the log, and says whether it succeeded.
bool run_command(std::vector<const char*> command, std::string& log) {
  int ends[2];
  if (pipe2(ends, O_CLOEXEC) != 0) return false;
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, ends[1], STDERR_FILENO);
  command.push_back(nullptr);
  // Not the process's own environment, which a test or another thread may be changing.
  std::string path = "PATH=" + machine.search_path;
  const char* environment[] = {path.c_str(), nullptr};
  pid_t child;
  int error = posix_spawn(&child, command[0], &actions, nullptr, const_cast<char**>(command.data()),
                          const_cast<char**>(environment));
  posix_spawn_file_actions_destroy(&actions);
  close(ends[1]);
  char text[4096];
  for (ssize_t size; (size = read(ends[0], text, sizeof text)) != 0;) {
    if (size > 0) log.append(text, size);
    if (size < 0 && errno != EINTR) break;
  }
  close(ends[0]);
  if (error) {
    log += format("cannot run %s: %s\n", command[0], std::strerror(error));
    return false;
  }
  int status = -1;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) {
  }
  return status == 0;
}

// Other threads and processes may be compiling the same source, so each works under its own name.
std::string scratch_name(const char* suffix) {
  return machine.kernel_folder + format("/scratch-%d-%d%s", getpid(), thread_number(), suffix);
}

// Says whether it succeeded. `output` gets the code, or else the errors.
bool preprocess(const std::string& source, const std::string& macros, Vendor vendor,
                std::string& output) {
  std::string input = scratch_name(".cpp");
  std::string head = format("#pragma GCC poison %s\n#line 1 \"kernel\"\n", forbidden_names(vendor));
  if (!write_file(input, macros + head + source)) {
    output = "cannot write " + input + "\n";
    return false;
  }
  bool done = run_command(
      {machine.compiler.c_str(), "-std=c++17", "-E", "-P", "-w", "-nostdinc", input.c_str()},
      output);
  std::remove(input.c_str());
  return done;
}

Compilation build(const std::string& source, const std::string& macros, const std::string& code) {
  std::string key = used_part(code);
  // A target that lacks the matrix instructions must not find what was built for one with them.
  if (key.find("hardware_multiply_") != std::string::npos ||
      key.find("hardware_group_") != std::string::npos) {
    key += macros;
  }
  std::string stem = machine.kernel_folder + "/" + digest(key);
  Compilation result{stem + ".so", ""};
  if (access(result.library.c_str(), R_OK) == 0) return result;

  std::string exported = export_line(code);
  if (exported.empty()) return {"", "the source has no __global__ function\n"};
  std::string input = scratch_name(".cpp"), output = scratch_name(".so");
  std::string text = macros + "#include \"language.h\"\n#line 1 \"kernel\"\n" + source +
                     "\n#include \"export.h\"\n" + exported;
  if (!write_file(input, text)) return {"", "cannot write " + input + "\n"};

  std::vector<const char*> command{machine.compiler.c_str()};
  command.insert(command.end(), std::begin(FLAGS), std::end(FLAGS));
  command.insert(command.end(),
                 {"-iquote", machine.shim_folder.c_str(), input.c_str(), "-o", output.c_str()});
  bool built = run_command(command, result.log);
  // Violations name a line, so the source stays beside the library.
  if (built && write_file(input, source)) std::rename(input.c_str(), (stem + ".cpp").c_str());
  std::remove(input.c_str());
  if (!built || std::rename(output.c_str(), result.library.c_str()) != 0) result.library.clear();
  return result;
}

}  // namespace

// FNV-1a in 128 bits.
std::string digest(const std::string& text) {
  using Wide = unsigned __int128;
  Wide hash = Wide(0x6c62272e07bb0142) << 64 | 0x62b821756295c58d;
  for (unsigned char letter : text) hash = (hash ^ letter) * (Wide(1) << 88 | 0x13b);
  return format("%016lx%016lx", std::uint64_t(hash >> 64), std::uint64_t(hash));
}

// Preprocessing takes a fifth of the time of compiling, and a link remembers where it led.
Compilation compile(const std::string& source, Vendor vendor, const std::string& architecture) {
  std::string macros = macros_for(vendor, architecture);
  std::string link =
      machine.kernel_folder + "/" + digest(macros + forbidden_names(vendor) + source) + ".link";
  if (char* library = realpath(link.c_str(), nullptr)) {
    Compilation known{library, ""};
    std::free(library);
    return known;
  }
  std::string output;
  if (!preprocess(source, macros, vendor, output)) return {"", output};
  Compilation result = build(source, macros, output);
  if (!result.library.empty()) {
    std::string name = result.library.substr(result.library.rfind('/') + 1);
    // Without the link, the next caller just comes this way again.
    [[maybe_unused]] int status = symlink(name.c_str(), link.c_str());
  }
  return result;
}

}  // namespace emulator
