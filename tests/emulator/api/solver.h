// What cuSOLVER and hipSOLVER's compatibility interface do alike.
#pragma once

#include "../core/factorizations.h"
#include "../core/sharing.h"
#include "runtime.h"

namespace emulator {

struct SolverDialect {
  Runtime& (*runtime)();
  int execution_failed;
  int as_stored, lower, values_only, with_vectors;  // no other operation or triangle is emulated
  void (*before_launch)();
};

// The entry point and the handle that it was given, with its element type.
struct SolverCall {
  const char* name;
  void* handle;
  Type type;
};

struct Workspace {
  Address start;
  std::size_t size;
};

class Solvers {
 public:
  explicit Solvers(const SolverDialect& dialect) : dialect_(dialect) {}

  int create(const char* name, void** pointer);
  int destroy(const char* name, void* pointer);
  int set_stream(const char* name, void* pointer, void* stream);

  // Every routine asks for the same room, for a matrix of this size.
  static long long workspace_length(long long m, long long n) { return 2 * (m + n) + 3; }
  int buffer_size(SolverCall call, long long m, long long n, int* length);

  int getrf(SolverCall call, Block a, Address work, Address pivots, Address info);
  int getrs(SolverCall call, int operation, Block a, Address pivots, Block b, Address info);
  int potrf(SolverCall call, int triangle, Block a, Workspace work, Address info);
  int potrs(SolverCall call, int triangle, Block a, Block b, Address info);
  int potrf_batched(SolverCall call, int triangle, Block each, Address addresses, Address info,
                    int batches);
  int geqrf(SolverCall call, Block a, Address scales, Workspace work, Address info);
  int orgqr(SolverCall call, Block a, int reflectors, Address scales, Workspace work, Address info);
  int syevd(SolverCall call, int job, int triangle, Block a, Address values, Workspace work,
            Address info, long long batches = 1);
  int gesvd(SolverCall call, char job_u, char job_v, Block a, Address values, Block u, Block v,
            Workspace work, Address info);

 private:
  struct Handle {
    int device;
    void* stream = nullptr;
    Setting stream_setting;
  };

  struct Job {
    Block matrix;  // one of the batch
    std::vector<std::pair<const char*, Block>> operands;
    Workspace work;
    Address info;
    std::function<int(long long batch)> compute;  // returns that matrix's `info`
    long long batches = 1;
  };

  int serve(const char* name, void* pointer, const std::function<void(Call&, Handle&)>& body);

  // `describe` checks the routine's own arguments.
  int run(SolverCall call, const std::function<Job()>& describe);

  SolverDialect dialect_;
  Registry<Handle> handles_{"handle", 1};
};

// Defines the routines of one element type over a library's `solvers`.
#define EMULATOR_SOLVER_ROUTINES(prefix, T, orgqr_name, syevd_name)                                \
  int prefix##getrf_bufferSize(void* handle, int m, int n, Address, int, int* length) {            \
    return solvers.buffer_size({__func__, handle, T}, m, n, length);                               \
  }                                                                                                \
  int prefix##getrf(void* handle, int m, int n, Address a, int lda, Address work, Address pivots,  \
                    Address info) {                                                                \
    return solvers.getrf({__func__, handle, T}, {a, T, m, n, lda}, work, pivots, info);            \
  }                                                                                                \
  int prefix##getrs(void* handle, int operation, int n, int columns, Address a, int lda,           \
                    Address pivots, Address b, int ldb, Address info) {                            \
    return solvers.getrs({__func__, handle, T}, operation, {a, T, n, n, lda}, pivots,              \
                         {b, T, n, columns, ldb}, info);                                           \
  }                                                                                                \
  int prefix##potrf_bufferSize(void* handle, int, int n, Address, int, int* length) {              \
    return solvers.buffer_size({__func__, handle, T}, n, n, length);                               \
  }                                                                                                \
  int prefix##potrf(void* handle, int triangle, int n, Address a, int lda, Address work,           \
                    int length, Address info) {                                                    \
    return solvers.potrf({__func__, handle, T}, triangle, {a, T, n, n, lda},                       \
                         {work, length * size_of(T)}, info);                                       \
  }                                                                                                \
  int prefix##potrs(void* handle, int triangle, int n, int columns, Address a, int lda, Address b, \
                    int ldb, Address info) {                                                       \
    return solvers.potrs({__func__, handle, T}, triangle, {a, T, n, n, lda},                       \
                         {b, T, n, columns, ldb}, info);                                           \
  }                                                                                                \
  int prefix##potrfBatched(void* handle, int triangle, int n, Address addresses, int lda,          \
                           Address info, int batches) {                                            \
    return solvers.potrf_batched({__func__, handle, T}, triangle, {0, T, n, n, lda}, addresses,    \
                                 info, batches);                                                   \
  }                                                                                                \
  int prefix##geqrf_bufferSize(void* handle, int m, int n, Address, int, int* length) {            \
    return solvers.buffer_size({__func__, handle, T}, m, n, length);                               \
  }                                                                                                \
  int prefix##geqrf(void* handle, int m, int n, Address a, int lda, Address scales, Address work,  \
                    int length, Address info) {                                                    \
    return solvers.geqrf({__func__, handle, T}, {a, T, m, n, lda}, scales,                         \
                         {work, length * size_of(T)}, info);                                       \
  }                                                                                                \
  int prefix##orgqr_name##_bufferSize(void* handle, int m, int n, int, Address, int, Address,      \
                                      int* length) {                                               \
    return solvers.buffer_size({__func__, handle, T}, m, n, length);                               \
  }                                                                                                \
  int prefix##orgqr_name(void* handle, int m, int n, int k, Address a, int lda, Address scales,    \
                         Address work, int length, Address info) {                                 \
    return solvers.orgqr({__func__, handle, T}, {a, T, m, n, lda}, k, scales,                      \
                         {work, length * size_of(T)}, info);                                       \
  }                                                                                                \
  int prefix##syevd_name##_bufferSize(void* handle, int, int, int n, Address, int, Address,        \
                                      int* length) {                                               \
    return solvers.buffer_size({__func__, handle, T}, n, n, length);                               \
  }                                                                                                \
  int prefix##syevd_name(void* handle, int job, int triangle, int n, Address a, int lda,           \
                         Address values, Address work, int length, Address info) {                 \
    return solvers.syevd({__func__, handle, T}, job, triangle, {a, T, n, n, lda}, values,          \
                         {work, length * size_of(T)}, info);                                       \
  }                                                                                                \
  int prefix##gesvd_bufferSize(void* handle, int m, int n, int* length) {                          \
    return solvers.buffer_size({__func__, handle, T}, m, n, length);                               \
  }                                                                                                \
  int prefix##gesvd(void* handle, char job_u, char job_v, int m, int n, Address a, int lda,        \
                    Address values, Address u, int ldu, Address v, int ldv, Address work,          \
                    int length, Address, Address info) {                                           \
    return solvers.gesvd({__func__, handle, T}, job_u, job_v, {a, T, m, n, lda}, values,           \
                         {u, T, m, n, ldu}, {v, T, n, n, ldv}, {work, length * size_of(T)}, info); \
  }

#define EMULATOR_SOLVER_ENTRIES(prefix)                                           \
  int prefix##Create(void** handle) { return solvers.create(__func__, handle); }  \
  int prefix##Destroy(void* handle) { return solvers.destroy(__func__, handle); } \
  int prefix##SetStream(void* handle, void* stream) {                             \
    return solvers.set_stream(__func__, handle, stream);                          \
  }                                                                               \
  EMULATOR_SOLVER_ROUTINES(prefix##S, Type::f32, orgqr, syevd)                    \
  EMULATOR_SOLVER_ROUTINES(prefix##D, Type::f64, orgqr, syevd)                    \
  EMULATOR_SOLVER_ROUTINES(prefix##C, Type::c64, ungqr, heevd)                    \
  EMULATOR_SOLVER_ROUTINES(prefix##Z, Type::c128, ungqr, heevd)

}  // namespace emulator
