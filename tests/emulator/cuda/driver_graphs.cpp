// libcuda: stream capture and graphs.
#include "context.h"

namespace emulator::cuda {

extern "C" {

int cuStreamBeginCapture_v2(void* stream, int mode) {
  return runtime().begin_capture(__func__, stream, mode);
}

int cuStreamEndCapture(void* stream, void** graph) {
  return runtime().end_capture(__func__, stream, graph);
}

int cuGraphInstantiateWithFlags(void** executable, void* graph, unsigned long long flags) {
  return runtime().instantiate(__func__, executable, graph, flags);
}

int cuGraphDestroy(void* graph) { return runtime().destroy_graph(__func__, graph); }

int cuGraphLaunch(void* executable, void* stream) {
  return runtime().launch_graph(__func__, executable, stream);
}

int cuGraphExecDestroy(void* executable) {
  return runtime().destroy_executable(__func__, executable);
}

}  // extern "C"

}  // namespace emulator::cuda
