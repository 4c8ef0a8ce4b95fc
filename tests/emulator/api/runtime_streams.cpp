// Devices, streams and events.
#include "runtime.h"

namespace emulator {
namespace {

constexpr Address STREAM_LEGACY = 1, STREAM_PER_THREAD = 2;
constexpr unsigned STREAM_NON_BLOCKING = 1;
constexpr unsigned EVENT_BLOCKING_SYNC = 1, EVENT_DISABLE_TIMING = 2;

}  // namespace

void note_device(Call& call, int device) { call.note("device", machine.devices[device].ordinal); }

void note_stream(Call& call, const Stream& stream) {
  call.note("stream", &stream == &default_stream(stream.device) ? nullptr : &stream);
  note_device(call, stream.device);
}

int Runtime::device_at(int ordinal) const {
  int device = machine.find(vendor_, ordinal);
  REQUIRE(device >= 0, status::INVALID_DEVICE, "there is no device %d", ordinal);
  return device;
}

Stream& Runtime::any_stream(const void* handle, int refusal) {
  int device = current_device();
  Address number = reinterpret_cast<Address>(handle);
  if (number == STREAM_LEGACY) require_legacy_stream(refusal);
  if (number <= STREAM_LEGACY) return default_stream(device);
  if (number == STREAM_PER_THREAD) {
    static auto& per_thread = *new std::map<std::pair<int, int>, Stream*>;
    Stream*& stream = per_thread[{thread_number(), device}];
    if (!stream) stream = &create_stream(device, true);
    return *stream;
  }
  Stream* stream = find_stream(handle);
  REQUIRE(stream && machine.devices[stream->device].vendor == vendor_, refusal,
          "%p is not a stream", handle);
  return *stream;
}

Stream& Runtime::current_stream(const void* handle, int refusal) {
  Stream& stream = any_stream(handle, refusal);
  REQUIRE(stream.device == current_device(), refusal,
          "the stream belongs to device %d, but device %d is current", stream.device,
          current_device());
  return stream;
}

int Runtime::synchronize_current_device(const char* name) {
  return serve(name, [&](Call& call) {
    note_device(call, current_device());
    require_no_capture(current_device(), "waiting for the device");
    synchronize_device(current_device());
  });
}

int Runtime::make_stream(const char* name, void** handle, unsigned flags) {
  return serve(name, [&](Call& call) {
    REQUIRE(flags <= STREAM_NON_BLOCKING, status::INVALID_VALUE, "the flags are %#x", flags);
    Stream& stream = create_stream(current_device(), flags != STREAM_NON_BLOCKING);
    note_stream(call, stream);
    *handle = &stream;
  });
}

int Runtime::synchronize_stream(const char* name, void* handle) {
  return serve(name, [&](Call& call) {
    Stream& stream = any_stream(handle);
    note_stream(call, stream);
    require_no_capture(stream, "waiting for it");
    synchronize(stream);
  });
}

int Runtime::query_stream(const char* name, void* handle) {
  return serve(name, [&](Call& call) {
    Stream& stream = any_stream(handle);
    note_stream(call, stream);
    require_no_capture(stream, "querying it");
    if (!poll(stream)) answer(status::NOT_READY);
  });
}

// The event may belong to another device.
int Runtime::wait_for_event(const char* name, void* handle, void* event, unsigned flags) {
  return serve(name, [&](Call& call) {
    Stream& stream = any_stream(handle);
    note_stream(call, stream);
    call.note("handle", event);
    REQUIRE(flags == 0, status::INVALID_VALUE, "the flags are %#x", flags);
    require_no_capture(stream, "waiting for an event outside the capture");
    wait(stream, events.get(event));
  });
}

int Runtime::make_event(const char* name, void** handle, unsigned flags) {
  return serve(name, [&](Call& call) {
    REQUIRE(!(flags & ~(EVENT_BLOCKING_SYNC | EVENT_DISABLE_TIMING)), status::INVALID_VALUE,
            "the flags are %#x", flags);
    Event event;
    event.device = current_device();
    event.timed = !(flags & EVENT_DISABLE_TIMING);
    *handle = events.add(event);
    call.note("handle", *handle);
  });
}

int Runtime::destroy_event(const char* name, void* handle) {
  return serve(name, [&](Call& call) {
    current_device();
    call.note("handle", handle);
    events.remove(handle);
  });
}

int Runtime::record_event(const char* name, void* handle, void* stream_handle) {
  return serve(name, [&](Call& call) {
    Event& event = events.get(handle);
    Stream& stream = any_stream(stream_handle);
    note_stream(call, stream);
    call.note("handle", handle);
    REQUIRE(event.device == stream.device, status::INVALID_HANDLE,
            "the event belongs to device %d and the stream to device %d", event.device,
            stream.device);
    require_no_capture(stream, "recording an event, which is not emulated,");
    record(event, stream);
  });
}

int Runtime::query_event(const char* name, void* handle) {
  return serve(name, [&](Call& call) {
    call.note("handle", handle);
    if (!poll(events.get(handle))) answer(status::NOT_READY);
  });
}

int Runtime::synchronize_event(const char* name, void* handle) {
  return serve(name, [&](Call& call) {
    current_device();
    call.note("handle", handle);
    synchronize(events.get(handle));
  });
}

int Runtime::time_between(const char* name, float* milliseconds, void* start_handle,
                          void* end_handle) {
  return serve(name, [&](Call&) {
    current_device();
    const Event &start = events.get(start_handle), &end = events.get(end_handle);
    REQUIRE(start.timed && end.timed, status::INVALID_HANDLE, "an event has timing disabled");
    REQUIRE(start.mark.stream && end.mark.stream, status::INVALID_HANDLE,
            "an event was never recorded");
    REQUIRE(start.device == end.device, status::INVALID_HANDLE,
            "the events belong to different devices");
    if (!is_done(start) || !is_done(end)) answer(status::NOT_READY);
    *milliseconds = *end.milliseconds - *start.milliseconds;
  });
}

}  // namespace emulator
