// libamdhip64: stream capture and graphs.
#include "runtime.h"

namespace emulator::hip {

extern "C" {

int hipStreamBeginCapture(void* stream, int mode) {
  return runtime().begin_capture(__func__, stream, mode);
}

int hipStreamEndCapture(void* stream, void** graph) {
  return runtime().end_capture(__func__, stream, graph);
}

int hipGraphInstantiateWithFlags(void** executable, void* graph, unsigned long long flags) {
  return runtime().instantiate(__func__, executable, graph, flags);
}

int hipGraphDestroy(void* graph) { return runtime().destroy_graph(__func__, graph); }

int hipGraphLaunch(void* executable, void* stream) {
  return runtime().launch_graph(__func__, executable, stream);
}

int hipGraphExecDestroy(void* executable) {
  return runtime().destroy_executable(__func__, executable);
}

}  // extern "C"

}  // namespace emulator::hip
