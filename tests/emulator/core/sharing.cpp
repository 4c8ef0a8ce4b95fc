#include "sharing.h"

#include <mutex>
#include <vector>

#include "calls.h"

namespace emulator {
namespace {

struct Claim {
  Address start, end;
  Mark mark;
};

std::mutex callers_lock;
auto& handles_in_use = *new std::multiset<const void*>;
auto& claims = *new std::vector<Claim>;

}  // namespace

SoleCaller::SoleCaller(const char* call, const void* handle) : handle_(handle) {
  std::lock_guard<std::mutex> held(callers_lock);
  if (handles_in_use.count(handle)) report(format("%s: two threads use one handle at once", call));
  handles_in_use.insert(handle);
}

SoleCaller::~SoleCaller() {
  std::lock_guard<std::mutex> held(callers_lock);
  handles_in_use.erase(handles_in_use.find(handle_));
}

void Setting::change() {
  last_changed_by_ = thread_number();
  threads_yet_to_use_.insert(last_changed_by_);
}

void Setting::use(const char* what) {
  if (threads_yet_to_use_.erase(thread_number()) && last_changed_by_ != thread_number()) {
    report(format("another thread changed %s between this thread setting and using it", what));
  }
}

void claim(const char* what, Stream& stream, Address start, std::size_t size) {
  if (stream.capture) {
    stream.capture->on_launch.push_back([=](Stream& other) { claim(what, other, start, size); });
    return;
  }
  Claim latest{start, start + size, {&stream, stream.submitted}};
  std::vector<Claim> open{latest};
  for (const Claim& earlier : claims) {
    bool overlaps = earlier.start < latest.end && latest.start < earlier.end;
    if (overlaps && !is_ordered_after(stream, earlier.mark)) {
      report(format("two streams use one %s with nothing to order them", what));
    }
    bool replaced = latest.start <= earlier.start && earlier.end <= latest.end;
    if (!replaced && !host_has_seen(earlier.mark)) open.push_back(earlier);
  }
  claims = std::move(open);
}

}  // namespace emulator
