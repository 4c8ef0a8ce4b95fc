#include "numbers.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>
#include <vector>

namespace emulator {
namespace {

struct Format {
  int exponent_bits, fraction_bits;

  int bias() const { return (1 << (exponent_bits - 1)) - 1; }
  unsigned sign() const { return 1u << (exponent_bits + fraction_bits); }
  unsigned infinity() const { return ((1u << exponent_bits) - 1) << fraction_bits; }
};

constexpr Format E4M3{4, 3}, E5M2{5, 2}, HALF{5, 10}, BFLOAT{8, 7}, TF32{8, 10};

double decode_finite(Format format, unsigned bits) {
  unsigned one = 1u << format.fraction_bits;
  int exponent = (bits & ~format.sign()) >> format.fraction_bits;
  unsigned significand = (bits & (one - 1)) | (exponent ? one : 0);
  double size =
      std::ldexp(significand, std::max(exponent, 1) - format.bias() - format.fraction_bits);
  return bits & format.sign() ? -size : size;
}

double decode(Format format, unsigned bits) {
  unsigned magnitude = bits & ~format.sign();
  if (magnitude > format.infinity()) return NAN;
  if (magnitude == format.infinity()) return bits & format.sign() ? -INFINITY : INFINITY;
  return decode_finite(format, bits);
}

// The bias is one more than IEEE's, and the only special value is NaN, in place of -0.
double decode_fnuz(Format format, unsigned bits) {
  return bits == format.sign() ? NAN : decode_finite(format, bits) / 2;
}

// Rounds to nearest, ties to even.
unsigned encode(Format format, double value) {
  if (std::isnan(value)) return format.sign() - 1;
  unsigned sign = std::signbit(value) ? format.sign() : 0;
  if (std::isinf(value)) return sign | format.infinity();
  int lowest = 1 - format.bias();
  int exponent = value == 0 ? lowest : std::max(std::ilogb(value), lowest);
  // A significand that rounds up to 2 carries into the exponent through the addition.
  double significand =
      std::nearbyint(std::ldexp(std::fabs(value), format.fraction_bits - exponent));
  unsigned bits = (unsigned(exponent - lowest) << format.fraction_bits) + unsigned(significand);
  return sign | std::min(bits, format.infinity());
}

template <class Value>
Value read(const void* from) {
  return *static_cast<const Value*>(from);
}

}  // namespace

const char* name_of(Type type) {
  static const char* const names[] = {
      "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz", "float16", "bfloat16",
      "float32",       "float64",     "complex64",       "complex128",      "int8",    "int32"};
  return names[static_cast<int>(type)];
}

std::size_t size_of(Type type) {
  static const std::size_t sizes[] = {1, 1, 1, 1, 2, 2, 4, 8, 8, 16, 1, 4};
  return sizes[static_cast<int>(type)];
}

Type part_of(Type type) {
  return type == Type::c64 ? Type::f32 : type == Type::c128 ? Type::f64 : type;
}

double load(Type type, const void* from) {
  switch (type) {
    case Type::e4m3: {
      // It has no infinity: the top exponent holds numbers, and one NaN of each sign.
      unsigned bits = read<std::uint8_t>(from);
      return (bits & 0x7F) == 0x7F ? NAN : decode_finite(E4M3, bits);
    }
    case Type::e5m2: return decode(E5M2, read<std::uint8_t>(from));
    case Type::e4m3fnuz: return decode_fnuz(E4M3, read<std::uint8_t>(from));
    case Type::e5m2fnuz: return decode_fnuz(E5M2, read<std::uint8_t>(from));
    case Type::f16: return decode(HALF, read<std::uint16_t>(from));
    case Type::bf16: return decode(BFLOAT, read<std::uint16_t>(from));
    case Type::f32: return read<float>(from);
    case Type::i8: return read<std::int8_t>(from);
    case Type::i32: return read<std::int32_t>(from);
    default: return read<double>(from);
  }
}

void store(Type type, void* to, double value) {
  switch (type) {
    case Type::f16: *static_cast<std::uint16_t*>(to) = encode(HALF, value); break;
    case Type::bf16: *static_cast<std::uint16_t*>(to) = encode(BFLOAT, value); break;
    case Type::f32: *static_cast<float*>(to) = static_cast<float>(value); break;
    default: *static_cast<double*>(to) = value;
  }
}

const float* values_of(Type type) {
  static auto& tables = *new std::map<Type, std::vector<float>>;
  std::vector<float>& table = tables[type];
  for (unsigned bits = table.size(); bits < 1u << 8 * size_of(type); ++bits) {
    std::uint8_t narrow = bits;
    std::uint16_t wide = bits;
    table.push_back(size_of(type) == 1 ? load(type, &narrow) : load(type, &wide));
  }
  return table.data();
}

double round_to_tf32(double value) { return decode(TF32, encode(TF32, value)); }

}  // namespace emulator
