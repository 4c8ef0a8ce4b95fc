#include "transfers.h"

#include <cstring>

#include "memory.h"
#include "objects.h"

namespace emulator {
namespace {

struct Pinned {
  int device;
  Address end;
};

auto& pinned = *new std::map<Address, Pinned>;

const Pinned* holding(Address address) {
  auto after = pinned.upper_bound(address);
  if (after == pinned.begin()) return nullptr;
  const Pinned& block = std::prev(after)->second;
  return address < block.end ? &block : nullptr;
}

bool is_pinned(const void* host, std::size_t size) {
  Address start = reinterpret_cast<Address>(host);
  const Pinned* block = holding(start);
  REQUIRE(!block || size <= block->end - start, INVALID_ARGUMENT,
          "%zu bytes at %p run past the end of pinned memory", size, host);
  return block;
}

}  // namespace

void* allocate_pinned(int device, std::size_t size) {
  void* host = std::memset(new char[size], memory::POISON, size);
  Address start = reinterpret_cast<Address>(host);
  pinned[start] = {device, start + size};
  live_counts()["pinned"] += size;
  return host;
}

int pinned_by(Address address) {
  const Pinned* block = holding(address);
  return block ? block->device : -1;
}

void upload(Stream& stream, Address target, const void* source, std::size_t size) {
  if (size == 0) return;
  require_no_capture(stream, "an upload, whose source a graph would read again,");
  memory::require_host("the source", source);
  memory::require_range("the destination", stream.device, target, size);
  if (is_pinned(source, size)) {
    submit(stream, [=] { std::memcpy(reinterpret_cast<void*>(target), source, size); });
    return;
  }
  submit(stream, [target, staged = std::string(static_cast<const char*>(source), size)] {
    std::memcpy(reinterpret_cast<void*>(target), staged.data(), staged.size());
  });
}

void download(Stream& stream, void* target, Address source, std::size_t size) {
  if (size == 0) return;
  require_no_capture(stream, "a download");
  memory::require_host("the destination", target);
  memory::require_range("the source", stream.device, source, size);
  bool waits = !is_pinned(target, size);
  submit(stream, [=] { std::memcpy(target, reinterpret_cast<const void*>(source), size); });
  if (waits) synchronize(stream);
}

void fill(Stream& stream, Address target, unsigned char value, std::size_t size) {
  if (size == 0) return;
  memory::require_range("the destination", stream.device, target, size);
  submit(stream, [=] { std::memset(reinterpret_cast<void*>(target), value, size); });
}

}  // namespace emulator
