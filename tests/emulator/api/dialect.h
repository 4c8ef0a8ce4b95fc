// The numbers in which one vendor's BLAS libraries speak.
#pragma once

#include "../core/gemm.h"
#include "runtime.h"

namespace emulator {

// The floats that both vendors document: one type throughout, or 16 bits to float32.
inline bool has_usual_types(const Gemm& gemm) {
  Type a = gemm.a.type, c = gemm.c.type;
  bool inputs = a == gemm.b.type && size_of(a) > 1 && a != Type::i32;
  return inputs && (c == a || (size_of(a) == 2 && c == Type::f32));
}

inline bool is_int8_to_int32(const Gemm& gemm) {
  return gemm.a.type == Type::i8 && gemm.b.type == Type::i8 && gemm.c.type == Type::i32;
}

struct BlasDialect {
  Runtime& (*runtime)();
  int not_initialized, invalid_value, execution_failed;
  // Each refuses a number that is not in the vendor's enum.
  Type (*type_from)(int code);
  Operation (*operation_from)(int code);
  void (*require_compute_type)(int code);

  int serve(const char* name, const Body& body) const {
    return emulator::serve(name, invalid_value, body);
  }

  void require_current(int handle_device) const {
    int device = runtime().current_device(not_initialized);
    REQUIRE(handle_device == device, execution_failed,
            "the handle belongs to device %d, but device %d is current", handle_device, device);
  }
};

}  // namespace emulator
