#include "modules.h"

#include <dlfcn.h>

#include <cstdio>
#include <cstring>
#include <vector>

#include "calls.h"
#include "compiler.h"
#include "grid.h"

namespace emulator {
namespace {

constexpr char MAGIC[] = "emulated image";
constexpr std::size_t HEADER_SIZE = 96;
constexpr std::size_t MOST_PARAMETER_BYTES = 4096;

struct alignas(64) ParameterChunk {
  char bytes[64];
};

bool fits(Dim3 size, Dim3 limit) {
  return size.x && size.y && size.z && size.x <= limit.x && size.y <= limit.y && size.z <= limit.z;
}

}  // namespace

std::string write_image(const Image& image) {
  std::string header =
      format("%s %d %s %d %zu %s", MAGIC, image.portable, image.architecture.c_str(),
             image.compiler_version, image.source.size(), digest(image.source).c_str());
  // A binary has zero bytes in it, to catch a caller that takes it for a C string.
  header.resize(HEADER_SIZE, image.portable ? ' ' : '\0');
  return header + image.source + '\0';
}

std::optional<Image> read_image(const void* bytes) {
  const char* text = static_cast<const char*>(bytes);
  if (std::strncmp(text, MAGIC, std::strlen(MAGIC)) != 0) return {};
  Image image;
  int portable;
  std::size_t size;
  char architecture[33], expected[33];
  if (std::sscanf(text + std::strlen(MAGIC), "%d %32s %d %zu %32s", &portable, architecture,
                  &image.compiler_version, &size, expected) != 5) {
    return {};
  }
  image.portable = portable;
  image.architecture = architecture;
  image.source.assign(text + HEADER_SIZE, strnlen(text + HEADER_SIZE, size));
  if (digest(image.source) != expected) return {};
  return image;
}

std::optional<Module> load_module(int device, const Image& image) {
  Compilation compiled;
  {
    Unlocked unlocked;
    compiled = compile(image.source, machine.devices[device].vendor, image.architecture);
  }
  if (compiled.library.empty()) {
    report("the source of an image does not compile: " + compiled.log);
    return {};
  }
  void* library = dlopen(compiled.library.c_str(), RTLD_NOW | RTLD_LOCAL);
  auto* kernel = static_cast<const Kernel*>(library ? dlsym(library, "emulator_kernel") : nullptr);
  if (!kernel) {
    report(format("a kernel does not link: %s", dlerror()));
    return {};
  }
  long shared = kernel->shared_end - kernel->shared_start;
  // The linker's padding is counted with the variables.
  if (shared > MOST_SHARED_BYTES + 256) {
    report(format("kernel %s has about %ld bytes of shared memory; the limit is %ld", kernel->name,
                  shared, MOST_SHARED_BYTES));
    return {};
  }
  std::string stem = compiled.library.substr(0, compiled.library.rfind('.'));
  return Module{device, kernel, stem + ".cpp"};
}

void submit_kernel(Stream& stream, Module& module, Dim3 grid, Dim3 block, unsigned shared_bytes,
                   void** parameters) {
  const Kernel& kernel = *module.kernel;
  REQUIRE(fits(grid, LARGEST_GRID), INVALID_ARGUMENT, "%s has a grid of (%u, %u, %u)", kernel.name,
          grid.x, grid.y, grid.z);
  REQUIRE(fits(block, LARGEST_BLOCK) && block.x * block.y * block.z <= MOST_THREADS,
          INVALID_ARGUMENT, "%s has a block of (%u, %u, %u)", kernel.name, block.x, block.y,
          block.z);
  REQUIRE(block.x * block.y * block.z <= kernel.most_threads, INVALID_ARGUMENT,
          "%s has a block of (%u, %u, %u), over its launch bound of %ld", kernel.name, block.x,
          block.y, block.z, kernel.most_threads);
  REQUIRE(shared_bytes <= module.dynamic_shared_limit, INVALID_ARGUMENT,
          "%s asks for %u bytes of dynamic shared memory, over its limit of %u", kernel.name,
          shared_bytes, module.dynamic_shared_limit);

  std::vector<std::vector<ParameterChunk>> copies;
  std::size_t total = 0;
  for (int index = 0; index < kernel.signature.count; ++index) {
    std::size_t size = kernel.signature.sizes[index];
    total += size;
    REQUIRE(total <= MOST_PARAMETER_BYTES, INVALID_ARGUMENT,
            "the parameters of %s take over %zu bytes", kernel.name, MOST_PARAMETER_BYTES);
    REQUIRE(parameters && parameters[index], INVALID_ARGUMENT, "parameter %d of %s is missing",
            index, kernel.name);
    copies.emplace_back(size / sizeof(ParameterChunk) + 1);
    std::memcpy(copies.back().data(), parameters[index], size);
  }
  bool reversed = module.launches++ % 2 == 1;
  Mark mark = submit(stream, [=, &module, copies = std::move(copies)]() mutable {
    std::vector<void*> pointers;
    for (auto& copy : copies) pointers.push_back(copy.data());
    int warp_size = machine.devices[module.device].warp_size;
    std::string problem =
        run_grid(*module.kernel, grid, block, warp_size, pointers.data(), shared_bytes, reversed);
    if (problem.empty()) return;
    report(format("kernel %s, %s (source: %s)", module.kernel->name, problem.c_str(),
                  module.source_file.c_str()));
  });
  if (!stream.capture) module.last_launches[&stream] = mark;
}

}  // namespace emulator
