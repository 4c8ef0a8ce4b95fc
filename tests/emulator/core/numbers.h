// The element types of a GEMM, to and from double.
#pragma once

#include <cstddef>

namespace emulator {

enum class Type { e4m3, e5m2, e4m3fnuz, e5m2fnuz, f16, bf16, f32, f64, c64, c128, i8, i32 };

const char* name_of(Type type);  // NumPy's
std::size_t size_of(Type type);
Type part_of(Type type);  // the type of a complex number's parts; a real type itself

inline bool is_complex(Type type) { return type == Type::c64 || type == Type::c128; }
inline bool is_ocp_fp8(Type type) { return type == Type::e4m3 || type == Type::e5m2; }
inline bool is_fnuz_fp8(Type type) { return type == Type::e4m3fnuz || type == Type::e5m2fnuz; }
inline bool is_fp8(Type type) { return is_ocp_fp8(type) || is_fnuz_fp8(type); }

// For real types. No stand-in produces FP8, so `store` takes floats of 16 bits and up.
double load(Type type, const void* from);
void store(Type type, void* to, double value);

// The value of each bit pattern of a type of one or two bytes.
const float* values_of(Type type);

double round_to_tf32(double value);

}  // namespace emulator
