// What the Python side calls.
#include "calls.h"
#include "machine.h"
#include "memory.h"
#include "objects.h"
#include "streams.h"

namespace emulator {

Machine& machine = *new Machine;

int Machine::count(Vendor vendor) const {
  int found = 0;
  for (const Device& device : devices) found += device.vendor == vendor;
  return found;
}

int Machine::find(Vendor vendor, int ordinal) const {
  for (unsigned number = 0; number < devices.size(); ++number) {
    if (devices[number].vendor == vendor && devices[number].ordinal == ordinal) return number;
  }
  return -1;
}

std::map<std::string, long long>& live_counts() {
  static auto& counts = *new std::map<std::string, long long>;
  return counts;
}

namespace {

using Held = std::lock_guard<std::mutex>;

// Keeps a result alive until ctypes has copied it.
const char* hand_over(std::string text) {
  thread_local std::string kept;
  kept = std::move(text);
  return kept.c_str();
}

}  // namespace

extern "C" {

void emulator_describe(std::size_t memory, const char* compiler, const char* search_path,
                       const char* shim_folder, const char* kernel_folder) {
  Held held(state_lock);
  machine.memory = memory;
  machine.compiler = compiler;
  machine.search_path = search_path;
  machine.shim_folder = shim_folder;
  machine.kernel_folder = kernel_folder;
}

void emulator_add_device(Vendor vendor, int warp_size, const char* architecture) {
  Held held(state_lock);
  machine.devices.push_back({vendor, machine.count(vendor), warp_size, architecture});
}

void emulator_set_fact(const char* name, long long value) {
  Held held(state_lock);
  machine.facts[name] = value;
}

void emulator_offer_algorithms(bool offered) {
  Held held(state_lock);
  machine.offers_algorithms = offered;
}

void emulator_spoil_algorithm(int index) {
  Held held(state_lock);
  machine.wrong_algorithm = index;
}

const char* emulator_take_violations() {
  Held held(state_lock);
  for (unsigned device = 0; device < machine.devices.size(); ++device) synchronize_device(device);
  memory::check_sentinels();
  return hand_over(take_violations());
}

const char* emulator_live_counts() {
  Held held(state_lock);
  std::string lines;
  for (auto& [kind, count] : live_counts()) lines += format("%s=%lld\n", kind.c_str(), count);
  return hand_over(lines);
}

void emulator_start_log() {
  Held held(state_lock);
  start_log();
}

const char* emulator_stop_log() {
  Held held(state_lock);
  return hand_over(stop_log());
}

void emulator_plan_failure(const char* name, int status, int nth, int times) {
  Held held(state_lock);
  plan_failure(name, status, nth, times);
}

int emulator_cancel_failure(const char* name) {
  Held held(state_lock);
  return cancel_failure(name);
}

}  // extern "C"

}  // namespace emulator
