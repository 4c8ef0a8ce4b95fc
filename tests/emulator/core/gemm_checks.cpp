// The rules that every BLAS has for a product's arguments.
#include <algorithm>
#include <cstring>
#include <vector>

#include "gemm.h"
#include "memory.h"
#include "sharing.h"

namespace emulator {
namespace {

using Span = std::pair<Address, Address>;

constexpr std::size_t SCRIBBLE_SIZE = 16 << 10;

// Bytes from the first element to the end of the last, saturated so that nonsense stays too large.
std::size_t extent(const Matrix& matrix, long long batches) {
  if (matrix.rows == 0 || matrix.columns == 0 || batches == 0) return 0;
  __int128 elements = __int128(batches - 1) * matrix.batch_stride +
                      __int128(matrix.columns - 1) * matrix.leading + matrix.rows;
  return std::size_t(std::min(elements, __int128(1) << 58)) * size_of(matrix.type);
}

// Every column's bytes, in address order. Matrices can interleave without sharing a byte.
std::vector<Span> columns_of(const Matrix& matrix, long long batches) {
  std::vector<Span> spans;
  std::size_t size = size_of(matrix.type);
  for (long long batch = 0; batch < batches; ++batch) {
    for (long long column = 0; column < matrix.columns; ++column) {
      Address start = matrix.start + (batch * matrix.batch_stride + column * matrix.leading) * size;
      spans.push_back({start, start + matrix.rows * size});
    }
  }
  std::sort(spans.begin(), spans.end());
  return spans;
}

bool touches(const Matrix& matrix, long long batches, Address start, std::size_t size) {
  std::size_t reach = extent(matrix, batches);
  return reach && size && matrix.start < start + size && start < matrix.start + reach;
}

bool overlap(const Matrix& first, const Matrix& second, long long batches) {
  if (!touches(first, batches, second.start, extent(second, batches))) return false;
  std::vector<Span> left = columns_of(first, batches), right = columns_of(second, batches);
  for (auto l = left.begin(), r = right.begin(); l != left.end() && r != right.end();) {
    if (l->second <= r->first) {
      ++l;
    } else if (r->second <= l->first) {
      ++r;
    } else {
      return true;
    }
  }
  return false;
}

bool batches_overlap(const Matrix& matrix, long long batches) {
  if (batches < 2 || matrix.batch_stride * size_of(matrix.type) >= extent(matrix, 1)) return false;
  std::vector<Span> spans = columns_of(matrix, batches);
  auto runs_into = [](Span first, Span next) { return first.second > next.first; };
  return std::adjacent_find(spans.begin(), spans.end(), runs_into) != spans.end();
}

bool same_elements(const Matrix& c, const Matrix& d) {
  return c.start == d.start && c.leading == d.leading && c.batch_stride == d.batch_stride;
}

void require_layout(const char* name, const Matrix& matrix, long long batches) {
  REQUIRE(matrix.rows >= 0 && matrix.columns >= 0, INVALID_ARGUMENT, "%s is %lld by %lld", name,
          matrix.rows, matrix.columns);
  REQUIRE(matrix.leading >= std::max(matrix.rows, 1LL), INVALID_ARGUMENT,
          "the leading dimension of %s is %lld, for %lld rows", name, matrix.leading, matrix.rows);
  REQUIRE(batches < 2 || matrix.batch_stride >= 0, INVALID_ARGUMENT,
          "the batch stride of %s is negative", name);
}

void require_memory(const char* name, const Matrix& matrix, const Gemm& gemm, int device) {
  std::size_t size = extent(matrix, gemm.batches);
  memory::require_range(name, device, matrix.start, size);
  REQUIRE(size == 0 || matrix.start % size_of(matrix.type) == 0, INVALID_ARGUMENT,
          "%s is misaligned for %s", name, name_of(matrix.type));
  REQUIRE(!touches(matrix, gemm.batches, gemm.workspace, gemm.workspace_size), INVALID_ARGUMENT,
          "%s overlaps the workspace", name);
}

// For scales and the bias, which every batch shares.
void require_shared_input(const char* name, const Matrix& matrix, const Gemm& gemm, int device) {
  require_memory(name, matrix, gemm, device);
  REQUIRE(!overlap(gemm.d, matrix, gemm.batches), INVALID_ARGUMENT, "the output overlaps %s", name);
}

// Both ends are enough to spoil data kept there, and leave most of a large workspace unmapped.
void scribble(Address workspace, std::size_t size) {
  if (size == 0) return;
  std::size_t length = std::min(size, SCRIBBLE_SIZE);
  std::memset(reinterpret_cast<void*>(workspace), 0x7F, length);
  std::memset(reinterpret_cast<void*>(workspace + size - length), 0x7F, length);
}

void note_matrix(Call& call, const std::string& letter, const Matrix& matrix) {
  call.note(letter.c_str(), static_cast<long long>(matrix.start));
  call.note_text((letter + "_type").c_str(), name_of(matrix.type));
  call.note(("ld" + letter).c_str(), matrix.leading);
  call.note(("stride_" + letter).c_str(), matrix.batch_stride);
}

}  // namespace

Matrix Scales::stored(long long outer, long long inner) const {
  auto groups = [](long long count, long long size) { return (count + size - 1) / size; };
  auto packed = [&](long long rows, long long columns) {
    return Matrix{start, Type::f32, rows, columns, rows, 0};
  };
  long long blocks = groups(inner, SCALE_BLOCK);
  switch (mode) {
    case ScaleMode::scalar: return packed(1, 1);
    case ScaleMode::outer_vector: return packed(outer, 1);
    case ScaleMode::vector128: return packed(outer, blocks);
    default: return packed(4 * groups(blocks, 4), groups(outer, SCALE_BLOCK));
  }
}

Factor host_factor(const char* what, Type type, const void* pointer) {
  memory::require_host(what, pointer);
  Type part = part_of(type);
  const char* bytes = static_cast<const char*>(pointer);
  return {{load(part, bytes), is_complex(type) ? load(part, bytes + size_of(part)) : 0}};
}

Factor device_factor(const char* what, Type type, const void* pointer, int device) {
  Address address = reinterpret_cast<Address>(pointer);
  memory::require_range(what, device, address, size_of(type));
  REQUIRE(address % size_of(type) == 0, INVALID_ARGUMENT, "%s is misaligned", what);
  return {0, address};
}

void note_gemm(Call& call, const Gemm& gemm) {
  call.note_text("operations", {"NTC"[int(gemm.operation_a)], "NTC"[int(gemm.operation_b)]});
  call.note("m", gemm.d.rows);
  call.note("n", gemm.d.columns);
  call.note("k", gemm.inner());
  call.note("batches", gemm.batches);
  note_matrix(call, "a", gemm.a);
  note_matrix(call, "b", gemm.b);
  note_matrix(call, "c", gemm.d);
  call.note_text("compute", gemm.tf32 ? "tf32" : name_of(gemm.accumulator));
  call.note("workspace", static_cast<long long>(gemm.workspace));
  call.note("workspace_size", static_cast<long long>(gemm.workspace_size));
}

void require_consistent_shapes(const Gemm& gemm) {
  REQUIRE(gemm.batches >= 0, INVALID_ARGUMENT, "the batch count is %lld", gemm.batches);
  require_layout("A", gemm.a, gemm.batches);
  require_layout("B", gemm.b, gemm.batches);
  require_layout("C", gemm.c, gemm.batches);
  require_layout("D", gemm.d, gemm.batches);
  auto shape = [](const Matrix& matrix, Operation operation = Operation::none) {
    return operation == Operation::none ? std::pair(matrix.rows, matrix.columns)
                                        : std::pair(matrix.columns, matrix.rows);
  };
  auto [m, k] = shape(gemm.a, gemm.operation_a);
  auto [other_k, n] = shape(gemm.b, gemm.operation_b);
  REQUIRE(k == other_k && shape(gemm.c) == std::pair(m, n) && shape(gemm.d) == std::pair(m, n),
          INVALID_ARGUMENT, "%lld by %lld times %lld by %lld does not give %lld by %lld", m, k,
          other_k, n, gemm.d.rows, gemm.d.columns);
}

void submit_gemm(Stream& stream, const Gemm& gemm) {
  require_consistent_shapes(gemm);
  if (extent(gemm.d, gemm.batches) == 0) return;
  memory::require_range("the workspace", stream.device, gemm.workspace, gemm.workspace_size);
  require_memory("A", gemm.a, gemm, stream.device);
  require_memory("B", gemm.b, gemm, stream.device);
  require_memory("the output", gemm.d, gemm, stream.device);
  bool reads_c = gemm.beta.pointer || gemm.beta.value != 0.0;
  if (reads_c && !same_elements(gemm.c, gemm.d)) {
    require_memory("C", gemm.c, gemm, stream.device);
    REQUIRE(!overlap(gemm.d, gemm.c, gemm.batches), INVALID_ARGUMENT, "the output overlaps C");
  }
  long long m = gemm.d.rows, n = gemm.d.columns, k = gemm.inner();
  if (gemm.scale_a.start) {
    require_shared_input("the scale of A", gemm.scale_a.stored(m, k), gemm, stream.device);
  }
  if (gemm.scale_b.start) {
    require_shared_input("the scale of B", gemm.scale_b.stored(n, k), gemm, stream.device);
  }
  if (gemm.epilogue.has_bias) {
    Matrix bias{gemm.epilogue.bias, gemm.epilogue.bias_type, m, 1, m, 0};
    require_shared_input("the bias", bias, gemm, stream.device);
  }
  REQUIRE(!overlap(gemm.d, gemm.a, gemm.batches), INVALID_ARGUMENT, "the output overlaps A");
  REQUIRE(!overlap(gemm.d, gemm.b, gemm.batches), INVALID_ARGUMENT, "the output overlaps B");
  REQUIRE(!batches_overlap(gemm.d, gemm.batches), INVALID_ARGUMENT,
          "the batches of the output overlap each other");
  submit(stream, [gemm] {
    scribble(gemm.workspace, gemm.workspace_size);
    multiply(gemm);
  });
  if (gemm.workspace_size) claim("workspace", stream, gemm.workspace, gemm.workspace_size);
}

}  // namespace emulator
