#include "blas.h"

namespace emulator {
namespace {

Gemm describe(const GemmArguments& given, Type (*type_from)(int),
              Operation (*operation_from)(int)) {
  auto stored = [&](const GemmOperand& operand, Operation operation, int rows, int columns) {
    if (operation != Operation::none) std::swap(rows, columns);
    Address start = reinterpret_cast<Address>(operand.start);
    Type type = type_from(operand.type);
    return Matrix{start, type, rows, columns, operand.leading, operand.batch_stride};
  };
  Gemm gemm;
  gemm.operation_a = operation_from(given.operation_a);
  gemm.operation_b = operation_from(given.operation_b);
  gemm.a = stored(given.a, gemm.operation_a, given.m, given.k);
  gemm.b = stored(given.b, gemm.operation_b, given.k, given.n);
  gemm.c = gemm.d = stored(given.c, Operation::none, given.m, given.n);
  gemm.batches = given.batches;
  gemm.accumulator = size_of(gemm.c.type) < 4 ? Type::f32 : gemm.c.type;
  return gemm;
}

}  // namespace

BlasHandle* BlasHandles::add(Call& call, int device) {
  BlasHandle* handle = handles_.add({device});
  call.note("handle", handle);
  return handle;
}

int BlasHandles::serve(const char* name, void* pointer,
                       const std::function<void(Call&, BlasHandle&)>& body) {
  SoleCaller sole(name, pointer);
  return dialect_.serve(name, [&](Call& call) {
    call.note("handle", pointer);
    BlasHandle& handle = handles_.get(pointer);
    dialect_.require_current(handle.device);
    body(call, handle);
  });
}

int BlasHandles::destroy(const char* name, void* pointer) {
  return serve(name, pointer, [&](Call&, BlasHandle& handle) {
    synchronize_device(handle.device);
    handles_.remove(pointer);
  });
}

int BlasHandles::set_stream(const char* name, void* pointer, void* stream) {
  return serve(name, pointer, [&](Call& call, BlasHandle& handle) {
    note_stream(call, dialect_.runtime().current_stream(stream, INVALID_ARGUMENT));
    handle.stream = stream;
    handle.stream_setting.change();
    // Documented for cuBLAS, and easy to miss: this always goes back to the handle's own workspace.
    handle.workspace = handle.workspace_size = 0;
  });
}

int BlasHandles::set_pointer_mode(const char* name, void* pointer, int mode) {
  return serve(name, pointer, [&](Call& call, BlasHandle& handle) {
    call.note("mode", mode);
    REQUIRE(mode == 0 || mode == 1, INVALID_ARGUMENT, "%d is not a pointer mode", mode);
    handle.factors_on_device = mode == 1;
    handle.pointer_mode_setting.change();
  });
}

int BlasHandles::gemm(const char* name, void* pointer, const GemmArguments& given,
                      Type (*type_from)(int),
                      const std::function<void(Call&, const BlasHandle&, Gemm&)>& accept) {
  return serve(name, pointer, [&](Call& call, BlasHandle& handle) {
    handle.stream_setting.use("a handle's stream");
    handle.pointer_mode_setting.use("a handle's pointer mode");
    Stream& stream = dialect_.runtime().current_stream(handle.stream, dialect_.execution_failed);
    note_stream(call, stream);
    Gemm gemm = describe(given, type_from, dialect_.operation_from);
    gemm.workspace = handle.workspace;
    gemm.workspace_size = handle.workspace_size;
    require_consistent_shapes(gemm);
    accept(call, handle, gemm);
    note_gemm(call, gemm);
    call.note("factors_on_device", handle.factors_on_device);

    auto factor = [&](const char* what, const void* value) {
      Type type = gemm.upper_only ? part_of(gemm.accumulator) : gemm.accumulator;
      return handle.factors_on_device ? device_factor(what, type, value, handle.device)
                                      : host_factor(what, type, value);
    };
    gemm.alpha = factor("alpha", given.alpha);
    gemm.beta = factor("beta", given.beta);
    submit_gemm(stream, gemm);
    if (!handle.workspace) claim("handle", stream, reinterpret_cast<Address>(&handle), 1);
  });
}

}  // namespace emulator
