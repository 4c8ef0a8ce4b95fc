#include "light.h"

namespace emulator {
namespace {

// Null for one that is not emulated.
const char* name_of_epilogue(std::uint32_t code) {
  switch (code) {
    case EPILOGUE_DEFAULT: return "default";
    case EPILOGUE_BIAS: return "bias";
    case EPILOGUE_RELU: return "relu";
    case EPILOGUE_RELU | EPILOGUE_BIAS: return "relu_bias";
    case EPILOGUE_GELU: return "gelu";
    case EPILOGUE_GELU | EPILOGUE_BIAS: return "gelu_bias";
    default: return nullptr;
  }
}

void note_description(Call& call, const MatmulDescription& description) {
  auto name = [](const Scales& scales) -> std::string {
    const char* const names[] = {"scalar", "outer_vec", "vec128", "blk128x128"};
    return names[static_cast<int>(scales.mode)];
  };
  call.note_text("epilogue", name_of_epilogue(description.epilogue));
  call.note("fast_accum", description.fast_accumulation);
  call.note_text("scale_modes", name(description.scale_a) + " " + name(description.scale_b));
}

}  // namespace

bool is_usual_fp8(const Gemm& gemm) {
  Type d = gemm.d.type;
  bool inputs = is_fp8(gemm.a.type) && is_fp8(gemm.b.type);
  bool output = gemm.c.type == d && (d == Type::f32 || d == Type::f16 || d == Type::bf16);
  bool layout = gemm.operation_a == Operation::transpose && gemm.operation_b == Operation::none;
  return inputs && output && layout && gemm.accumulator == Type::f32;
}

bool is_usual_dense(const Gemm& gemm) {
  return has_usual_types(gemm) && size_of(gemm.a.type) <= 4 && gemm.c.type == gemm.d.type &&
         gemm.accumulator == Type::f32;
}

void use_algorithm(Call& call, Gemm& gemm, int index) {
  call.note("algorithm", index);
  gemm.spoiled = index == machine.wrong_algorithm;
}

bool has_aligned_columns(const Gemm& gemm, std::size_t bytes) {
  for (const Matrix& matrix : {gemm.a, gemm.b, gemm.c, gemm.d}) {
    for (long long count :
         {matrix.rows, matrix.leading, gemm.batches > 1 ? matrix.batch_stride : 0}) {
      if (count * size_of(matrix.type) % bytes != 0) return false;
    }
  }
  return true;
}

void* LightBlas::add_handle(Call& call, int device) {
  void* handle = handles_.add({device});
  call.note("handle", handle);
  return handle;
}

int LightBlas::destroy_handle(const char* name, void* handle) {
  return dialect_.serve(name, [&](Call&) {
    synchronize_device(handles_.get(handle).device);
    handles_.remove(handle);
  });
}

int LightBlas::make_description(const char* name, void** handle, int compute_type, int scale_type) {
  return dialect_.serve(name, [&](Call&) {
    dialect_.require_compute_type(compute_type);
    *handle = descriptions.add({compute_type, dialect_.type_from(scale_type)});
  });
}

int LightBlas::set_description(const char* name, void* handle, Attribute attribute) {
  return dialect_.serve(name, [&](Call&) {
    MatmulDescription& description = descriptions.get(handle);
    if (attribute.number == numbers_.transpose_a) {
      description.operation_a = dialect_.operation_from(attribute.as<std::int32_t>());
    } else if (attribute.number == numbers_.transpose_b) {
      description.operation_b = dialect_.operation_from(attribute.as<std::int32_t>());
    } else if (attribute.number == numbers_.scale_a) {
      description.scale_a.start = attribute.as<Address>();
      description.scales_setting.change();
    } else if (attribute.number == numbers_.scale_b) {
      description.scale_b.start = attribute.as<Address>();
      description.scales_setting.change();
    } else if (attribute.number == numbers_.epilogue) {
      auto code = attribute.as<std::uint32_t>();
      REQUIRE(name_of_epilogue(code), INVALID_ARGUMENT, "epilogue %u is invalid or not emulated",
              code);
      description.epilogue = code;
    } else if (attribute.number == numbers_.bias) {
      description.bias = attribute.as<Address>();
      description.bias_setting.change();
    } else if (attribute.number == numbers_.bias_type) {
      description.bias_type = dialect_.type_from(attribute.as<std::int32_t>());
    } else {
      attribute.refuse();
    }
  });
}

int LightBlas::make_layout(const char* name, void** handle, int type, long long rows,
                           long long columns, long long leading) {
  return dialect_.serve(name, [&](Call&) {
    *handle = layouts.add({{0, dialect_.type_from(type), rows, columns, leading, 0}});
  });
}

int LightBlas::set_layout(const char* name, void* handle, Attribute attribute) {
  return dialect_.serve(name, [&](Call&) {
    Layout& layout = layouts.get(handle);
    if (attribute.number == numbers_.batch_count) {
      layout.batches = attribute.as<std::int32_t>();
    } else if (attribute.number == numbers_.batch_stride) {
      layout.matrix.batch_stride = attribute.as<std::int64_t>();
    } else {
      attribute.refuse();
    }
  });
}

Gemm LightBlas::describe(const MatmulDescription& description, LightLayouts given) const {
  auto [a, b, c, d] = given;
  Gemm gemm;
  gemm.a = layouts.get(a).matrix;
  gemm.b = layouts.get(b).matrix;
  gemm.c = layouts.get(c).matrix;
  gemm.d = layouts.get(d).matrix;
  gemm.operation_a = description.operation_a;
  gemm.operation_b = description.operation_b;
  gemm.accumulator = description.scale_type;
  gemm.scale_a = description.scale_a;
  gemm.scale_b = description.scale_b;
  if (description.epilogue & EPILOGUE_RELU) gemm.epilogue.activation = Activation::relu;
  if (description.epilogue & EPILOGUE_GELU) gemm.epilogue.activation = Activation::gelu;
  gemm.epilogue.has_bias = description.epilogue & EPILOGUE_BIAS;
  gemm.epilogue.bias = description.bias;
  gemm.epilogue.bias_type = description.bias_type.value_or(gemm.d.type);
  gemm.batches = layouts.get(d).batches;
  for (void* layout : {a, b, c}) {
    REQUIRE(layouts.get(layout).batches == gemm.batches, INVALID_ARGUMENT,
            "the layouts have different batch counts");
  }
  require_consistent_shapes(gemm);
  REQUIRE(gemm.batches > 0 && gemm.d.rows > 0 && gemm.d.columns > 0 && gemm.inner() > 0,
          INVALID_ARGUMENT, "the product is empty");
  return gemm;
}

// It never reads through the scale or bias pointers.
int LightBlas::heuristic(const char* name, void* handle, void* description_handle,
                         LightLayouts given, const Rules& offer) {
  return dialect_.serve(name, [&](Call& call) {
    call.note("handle", handle);
    dialect_.require_current(handles_.get(handle).device);
    const MatmulDescription& description = descriptions.get(description_handle);
    Gemm gemm = describe(description, given);
    note_gemm(call, gemm);
    note_description(call, description);
    offer(call, description, gemm);
  });
}

int LightBlas::matmul(const char* name, const LightArguments& given, const Rules& accept) {
  return dialect_.serve(name, [&](Call& call) {
    call.note("handle", given.handle);
    dialect_.require_current(handles_.get(given.handle).device);
    Stream& stream = dialect_.runtime().current_stream(given.stream, dialect_.execution_failed);
    MatmulDescription& description = descriptions.get(given.description);
    description.scales_setting.use("a descriptor's scales");
    description.bias_setting.use("a descriptor's bias");
    Gemm gemm = describe(description, given.layouts);
    gemm.a.start = reinterpret_cast<Address>(given.a);
    gemm.b.start = reinterpret_cast<Address>(given.b);
    gemm.c.start = reinterpret_cast<Address>(given.c);
    gemm.d.start = reinterpret_cast<Address>(given.d);
    gemm.workspace = reinterpret_cast<Address>(given.workspace);
    gemm.workspace_size = given.workspace_size;
    note_stream(call, stream);
    note_description(call, description);
    call.note("scale_a", description.scale_a.start);
    call.note("scale_b", description.scale_b.start);
    call.note("bias", description.bias);
    call.note("addend", given.c);
    accept(call, description, gemm);
    note_gemm(call, gemm);

    gemm.alpha = host_factor("alpha", Type::f32, given.alpha);
    gemm.beta = host_factor("beta", Type::f32, given.beta);
    submit_gemm(stream, gemm);
  });
}

}  // namespace emulator
