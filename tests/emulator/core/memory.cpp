#include "memory.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <vector>

#include "objects.h"

namespace emulator::memory {
namespace {

// Huge or NaN as a float, so that reading a sentinel shows in a result too.
constexpr unsigned char SENTINEL = 0xFE;
constexpr std::size_t POISON_FILE_SIZE = 4 << 20;
constexpr std::size_t QUARANTINE_LENGTH = 1024;
const std::size_t PAGE = sysconf(_SC_PAGESIZE);

struct Allocation {
  int device;
  Address start;
  std::size_t size;
  Address low, high;  // the pages between the guards
  bool managed;

  Address end() const { return start + size; }
  bool is_near(Address address) const { return address >= low - PAGE && address < high + PAGE; }
};

struct DeviceMemory {
  std::map<Address, Allocation> allocations;
  std::size_t used = 0;
  bool hidden = false;
};

auto& devices = *new std::map<int, DeviceMemory>;

// Freed ranges stay reserved for a while, so that a late access faults.
auto& quarantine = *new std::deque<Allocation>;

void* at(Address address) { return reinterpret_cast<void*>(address); }

std::size_t round_up(std::size_t size, std::size_t step) { return (size + step - 1) / step * step; }

void* reserve(Address where, std::size_t size) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | (where ? MAP_FIXED : 0);
  return mmap(at(where), size, PROT_NONE, flags, -1, 0);
}

int make_poison_file() {
  int file = memfd_create("poison", MFD_CLOEXEC);
  std::vector<unsigned char> bytes(POISON_FILE_SIZE, POISON);
  return write(file, bytes.data(), bytes.size()) == ssize_t(bytes.size()) ? file : -1;
}

// Large ranges are copy-on-write views of one file, so an untouched workspace costs nothing.
void poison(Address low, Address high) {
  for (; high - low >= POISON_FILE_SIZE; low += POISON_FILE_SIZE) {
    static const int file = make_poison_file();
    if (file < 0) break;
    int flags = MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE;
    if (mmap(at(low), POISON_FILE_SIZE, PROT_READ | PROT_WRITE, flags, file, 0) == MAP_FAILED)
      break;
  }
  std::memset(at(low), POISON, high - low);
}

void set_hidden(DeviceMemory& device, bool hidden) {
  if (device.hidden == hidden) return;
  device.hidden = hidden;
  for (auto& [start, block] : device.allocations) {
    mprotect(at(block.low), block.high - block.low, hidden ? PROT_NONE : PROT_READ | PROT_WRITE);
  }
}

const Allocation* holding(Address address) {
  for (auto& [index, device] : devices) {
    auto after = device.allocations.upper_bound(address);
    if (after == device.allocations.begin()) continue;
    const Allocation& block = std::prev(after)->second;
    if (address < block.end()) return &block;
  }
  return nullptr;
}

// Repairs what it reports, so that one stray write fails one test.
void check_sentinel(const Allocation& block, Address from, Address to, const char* side) {
  static const auto& intact = *new std::vector<unsigned char>(2 * PAGE, SENTINEL);
  if (std::memcmp(at(from), intact.data(), to - from) == 0) return;
  report(format("something wrote %s an allocation of %zu bytes on device %d", side, block.size,
                block.device));
  std::memset(at(from), SENTINEL, to - from);
}

void check_sentinels(const Allocation& block) {
  check_sentinel(block, block.low, block.start, "before the start of");
  check_sentinel(block, block.end(), block.high, "past the end of");
}

std::string describe_near(const Allocation& block, Address address, const char* state) {
  return format("offset %lld of a %s allocation of %zu bytes on device %d",
                static_cast<long long>(address - block.start), state, block.size, block.device);
}

}  // namespace

Address allocate(int device, std::size_t size, bool managed) {
  DeviceMemory& owner = devices[device];
  if (!managed && size > machine.memory - owner.used) return 0;
  std::size_t padded = round_up(size, ALIGNMENT);
  std::size_t span = round_up(ALIGNMENT + padded, PAGE);
  void* mapping = reserve(0, span + 2 * PAGE);
  if (mapping == MAP_FAILED) return 0;
  Address low = reinterpret_cast<Address>(mapping) + PAGE;
  if (mprotect(at(low), span, PROT_READ | PROT_WRITE) != 0) {
    munmap(mapping, span + 2 * PAGE);
    return 0;
  }
  Allocation block{device, low + span - padded, size, low, low + span, managed};
  poison(block.low, block.high);
  std::memset(at(block.low), SENTINEL, block.start - block.low);
  std::memset(at(block.end()), SENTINEL, block.high - block.end());
  set_hidden(owner, false);
  owner.allocations[block.start] = block;
  owner.used += managed ? 0 : size;
  live_counts()["allocations"] += 1;
  live_counts()["bytes"] += size;
  return block.start;
}

void release(Address start) {
  const Allocation* found = holding(start);
  REQUIRE(found && found->start == start, INVALID_ARGUMENT,
          "the pointer is not the start of a live allocation: it is %s", describe(start).c_str());
  Allocation block = *found;
  DeviceMemory& owner = devices[block.device];
  set_hidden(owner, false);
  check_sentinels(block);
  owner.allocations.erase(start);
  owner.used -= block.managed ? 0 : block.size;
  live_counts()["allocations"] -= 1;
  live_counts()["bytes"] -= block.size;

  reserve(block.low, block.high - block.low);
  quarantine.push_back(block);
  if (quarantine.size() > QUARANTINE_LENGTH) {
    const Allocation& oldest = quarantine.front();
    munmap(at(oldest.low - PAGE), oldest.high - oldest.low + 2 * PAGE);
    quarantine.pop_front();
  }
}

std::size_t used(int device) { return devices[device].used; }

bool is_managed(Address address) {
  const Allocation* block = holding(address);
  return block && block->managed;
}

int device_of(Address address) {
  const Allocation* block = holding(address);
  return block ? block->device : -1;
}

void require_range(const char* what, int device, Address start, std::size_t size) {
  if (size == 0) return;
  const Allocation* block = holding(start);
  REQUIRE(block && block->device == device && size <= block->end() - start, INVALID_ARGUMENT,
          "%s is not inside one allocation on device %d: %zu bytes at %s", what, device, size,
          describe(start).c_str());
}

void require_host(const char* what, const void* pointer) {
  REQUIRE(pointer && !holding(reinterpret_cast<Address>(pointer)), INVALID_ARGUMENT,
          "%s must be a host pointer", what);
}

void expose_only(int device) {
  for (auto& [index, owner] : devices) set_hidden(owner, index != device);
}

void check_sentinels() {
  for (auto& [index, owner] : devices) {
    set_hidden(owner, false);
    for (auto& [start, block] : owner.allocations) check_sentinels(block);
  }
}

std::string describe(Address address) {
  for (auto& [index, owner] : devices) {
    for (auto& [start, block] : owner.allocations) {
      if (block.is_near(address)) return describe_near(block, address, "live");
    }
  }
  for (const Allocation& block : quarantine) {
    if (block.is_near(address)) return describe_near(block, address, "freed");
  }
  return format("address %#zx, which is not device memory", address);
}

}  // namespace emulator::memory
