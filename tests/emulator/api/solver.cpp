#include "solver.h"

#include <cstring>

#include "../core/memory.h"

namespace emulator {
namespace {

constexpr int NOT_INITIALIZED = 1, INVALID_VALUE = 3;

Block vector_of(Address start, Type type, long long length) {
  return {start, type, length, 1, std::max(length, 1LL)};
}

void require_block(const char* what, Block block, int device) {
  REQUIRE(block.rows >= 0 && block.columns >= 0, INVALID_VALUE, "%s has a negative size", what);
  REQUIRE(block.leading >= std::max(block.rows, 1LL), INVALID_VALUE,
          "the leading dimension of %s is %lld, for %lld rows", what, block.leading, block.rows);
  REQUIRE(block.start % size_of(block.type) == 0, INVALID_VALUE, "%s is misaligned", what);
  memory::require_range(what, device, block.start, block.size());
}

void require_room(Workspace work, Block a) {
  std::size_t needed = Solvers::workspace_length(a.rows, a.columns) * size_of(a.type);
  REQUIRE(work.size >= needed, INVALID_VALUE, "the workspace has %zu bytes of the %zu asked for",
          work.size, needed);
}

}  // namespace

int Solvers::serve(const char* name, void* pointer,
                   const std::function<void(Call&, Handle&)>& body) {
  SoleCaller sole(name, pointer);
  return emulator::serve(name, INVALID_VALUE, [&](Call& call) {
    call.note("handle", pointer);
    Handle& handle = handles_.get(pointer);
    int device = dialect_.runtime().current_device(NOT_INITIALIZED);
    REQUIRE(handle.device == device, dialect_.execution_failed,
            "the handle belongs to device %d, but device %d is current", handle.device, device);
    body(call, handle);
  });
}

int Solvers::create(const char* name, void** pointer) {
  return emulator::serve(name, INVALID_VALUE, [&](Call& call) {
    *pointer = handles_.add({dialect_.runtime().current_device(NOT_INITIALIZED)});
    call.note("handle", *pointer);
  });
}

int Solvers::destroy(const char* name, void* pointer) {
  return serve(name, pointer, [&](Call&, Handle& handle) {
    synchronize_device(handle.device);
    handles_.remove(pointer);
  });
}

int Solvers::set_stream(const char* name, void* pointer, void* stream) {
  return serve(name, pointer, [&](Call& call, Handle& handle) {
    note_stream(call, dialect_.runtime().current_stream(stream, INVALID_ARGUMENT));
    handle.stream = stream;
    handle.stream_setting.change();
  });
}

int Solvers::buffer_size(SolverCall call, long long m, long long n, int* length) {
  return serve(call.name, call.handle, [&](Call&, Handle&) {
    REQUIRE(m >= 0 && n >= 0, INVALID_VALUE, "the matrix has a negative size");
    memory::require_host("the workspace's size", length);
    *length = workspace_length(m, n);
  });
}

int Solvers::run(SolverCall entry, const std::function<Job()>& describe) {
  return serve(entry.name, entry.handle, [&](Call& call, Handle& handle) {
    dialect_.before_launch();
    handle.stream_setting.use("a handle's stream");
    Stream& stream = dialect_.runtime().current_stream(handle.stream, dialect_.execution_failed);
    note_stream(call, stream);
    Job job = describe();
    Block a = job.matrix;
    call.note("m", a.rows);
    call.note("n", a.columns);
    call.note("batches", job.batches);

    auto& all = job.operands;
    all.push_back({"info", vector_of(job.info, Type::i32, job.batches)});
    all.push_back(
        {"the workspace", vector_of(job.work.start, a.type, job.work.size / size_of(a.type))});
    for (auto one = all.begin(); one != all.end(); ++one) {
      auto [what, block] = *one;
      require_block(what, block, handle.device);
      for (auto other = all.begin(); other != one; ++other) {
        Address start = std::max(block.start, other->second.start);
        Address end =
            std::min(block.start + block.size(), other->second.start + other->second.size());
        REQUIRE(end <= start, INVALID_VALUE, "%s overlaps %s", what, other->first);
      }
    }

    require_no_capture(stream, "a solver call");
    submit(stream, [job] {
      auto [start, size] = job.work;
      if (size) std::memset(reinterpret_cast<void*>(start), memory::POISON, size);
      for (long long batch = 0; batch < job.batches; ++batch) {
        reinterpret_cast<int*>(job.info)[batch] = job.compute(batch);
      }
    });
    claim("handle", stream, reinterpret_cast<Address>(&handle), 1);
    if (job.work.size) claim("workspace", stream, job.work.start, job.work.size);
  });
}

int Solvers::getrf(SolverCall call, Block a, Address work, Address pivots, Address info) {
  return run(call, [&]() -> Job {
    return {a,
            {{"A", a}, {"the pivots", vector_of(pivots, Type::i32, std::min(a.rows, a.columns))}},
            {work, std::size_t(workspace_length(a.rows, a.columns)) * size_of(a.type)},
            info,
            [=](long long) { return factor_lu(a, reinterpret_cast<int*>(pivots)); }};
  });
}

int Solvers::getrs(SolverCall call, int operation, Block a, Address pivots, Block b, Address info) {
  return run(call, [&]() -> Job {
    REQUIRE(operation == dialect_.as_stored, INVALID_VALUE, "operation %d is not emulated",
            operation);
    auto compute = [=](long long) {
      const int* rows = reinterpret_cast<int*>(pivots);
      for (long long k = 0; k < a.rows; ++k) {
        if (rows[k] < 1 || rows[k] > a.rows) return report("getrs: a pivot is out of range"), 0;
      }
      solve_lu(a, rows, b);
      return 0;
    };
    return {a,
            {{"A", a}, {"the pivots", vector_of(pivots, Type::i32, a.rows)}, {"B", b}},
            {},
            info,
            compute};
  });
}

int Solvers::potrf(SolverCall call, int triangle, Block a, Workspace work, Address info) {
  return run(call, [&]() -> Job {
    REQUIRE(triangle == dialect_.lower, INVALID_VALUE, "triangle %d is not emulated", triangle);
    require_room(work, a);
    return {a, {{"A", a}}, work, info, [=](long long) { return factor_cholesky(a); }};
  });
}

int Solvers::potrs(SolverCall call, int triangle, Block a, Block b, Address info) {
  return run(call, [&]() -> Job {
    REQUIRE(triangle == dialect_.lower, INVALID_VALUE, "triangle %d is not emulated", triangle);
    return {a, {{"A", a}, {"B", b}}, {}, info, [=](long long) { return solve_cholesky(a, b), 0; }};
  });
}

int Solvers::potrf_batched(SolverCall call, int triangle, Block each, Address addresses,
                           Address info, int batches) {
  return run(call, [&]() -> Job {
    REQUIRE(triangle == dialect_.lower, INVALID_VALUE, "triangle %d is not emulated", triangle);
    int device = dialect_.runtime().current_device();
    auto compute = [=](long long batch) {
      Block a = each;
      a.start = reinterpret_cast<Address*>(addresses)[batch];
      try {
        require_block("a matrix of the batch", a, device);
      } catch (const Refusal& refusal) {
        return report("potrfBatched: " + refusal.message), 0;
      }
      return factor_cholesky(a);
    };
    return {each,    {{"the addresses", vector_of(addresses, Type::f64, batches)}},
            {},      info,
            compute, batches};
  });
}

int Solvers::geqrf(SolverCall call, Block a, Address scales, Workspace work, Address info) {
  return run(call, [&]() -> Job {
    require_room(work, a);
    Block tau = vector_of(scales, a.type, std::min(a.rows, a.columns));
    return {
        a, {{"A", a}, {"tau", tau}}, work, info, [=](long long) { return factor_qr(a, tau), 0; }};
  });
}

int Solvers::orgqr(SolverCall call, Block a, int reflectors, Address scales, Workspace work,
                   Address info) {
  return run(call, [&]() -> Job {
    REQUIRE(a.rows >= a.columns && a.columns >= reflectors, INVALID_VALUE, "it needs m >= n >= k");
    require_room(work, a);
    Block tau = vector_of(scales, a.type, reflectors);
    return {
        a, {{"A", a}, {"tau", tau}}, work, info, [=](long long) { return expand_q(a, tau), 0; }};
  });
}

int Solvers::syevd(SolverCall call, int job, int triangle, Block a, Address values, Workspace work,
                   Address info, long long batches) {
  return run(call, [&]() -> Job {
    bool vectors = job == dialect_.with_vectors;
    REQUIRE(vectors || job == dialect_.values_only, INVALID_VALUE, "%d is not a job", job);
    REQUIRE(triangle == dialect_.lower, INVALID_VALUE, "triangle %d is not emulated", triangle);
    REQUIRE(batches >= 1, INVALID_VALUE, "there are %lld matrices", batches);
    require_room(work, a);
    Type real = part_of(a.type);
    auto compute = [=](long long batch) {
      Block one = a;
      one.start += batch * a.columns * a.leading * size_of(a.type);
      Address own_values = values + batch * a.rows * size_of(real);
      return hermitian_eigenvalues(one, vector_of(own_values, real, a.rows), vectors);
    };
    Block all = a;
    all.columns *= batches;
    return {a,       {{"A", all}, {"W", vector_of(values, real, batches * a.rows)}},
            work,    info,
            compute, batches};
  });
}

int Solvers::gesvd(SolverCall call, char job_u, char job_v, Block a, Address values, Block u,
                   Block v, Workspace work, Address info) {
  return run(call, [&]() -> Job {
    REQUIRE(job_u == job_v && (job_u == 'S' || job_u == 'N'), INVALID_VALUE,
            "jobs %d and %d are not emulated", job_u, job_v);
    REQUIRE(a.rows >= a.columns, INVALID_VALUE, "it needs m >= n");
    require_room(work, a);
    if (job_u == 'N') u = v = vector_of(0, a.type, 0);
    Block s = vector_of(values, part_of(a.type), a.columns);
    return {a, {{"A", a}, {"S", s}, {"U", u}, {"V", v}}, work, info, [=](long long) {
              return singular_values(a, s, u, v);
            }};
  });
}

}  // namespace emulator
