// What kernels of warp groups need: capability 9.0's copy engine, barriers and matrix instructions.

#ifdef __CUDA_ARCH__

#define HARDWARE_DYNAMIC_SHARED(name) extern __shared__ __align__(1024) char name[]

__device__ __forceinline__ unsigned shared_address(const void* pointer) {
  return (unsigned)__cvta_generic_to_shared(pointer);
}

// A barrier's phase ends when `arrivals` threads, and all the bytes that it expects, have come.
__device__ __forceinline__ void hardware_barrier_start(unsigned long long* barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1; fence.proxy.async.shared::cta;"
               :: "r"(shared_address(barrier)), "r"(arrivals) : "memory");
}

__device__ __forceinline__ void hardware_barrier_arrive(unsigned long long* barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];"
               :: "r"(shared_address(barrier)) : "memory");
}

// Arrives too.
__device__ __forceinline__ void hardware_barrier_expect(unsigned long long* barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;"
               :: "r"(shared_address(barrier)), "r"(bytes) : "memory");
}

// Waits for the end of the latest phase of this parity. A new barrier counts as past an odd one.
__device__ __forceinline__ void hardware_barrier_wait(unsigned long long* barrier, int parity) {
  asm volatile("{ .reg .pred over; again:"
               " mbarrier.try_wait.parity.shared::cta.b64 over, [%0], %1; @!over bra again; }"
               :: "r"(shared_address(barrier)), "r"(parity) : "memory");
}

// From global to shared memory by the copy engine (TMA), which counts the bytes on `barrier`.
__device__ __forceinline__ void hardware_copy_bulk(void* target, const void* source, int bytes,
                                                   unsigned long long* barrier) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes"
               " [%0], [%1], %2, [%3];"
               :: "r"(shared_address(target)), "l"(source), "r"(bytes),
                  "r"(shared_address(barrier)) : "memory");
}

// Adds to 16 aligned bytes of global memory, without waiting for them. Subnormals are flushed.
template <int OFFSET>
__device__ __forceinline__ void hardware_add_four(float* totals, const float (&terms)[4]) {
#if __CUDACC_VER_MAJOR__ * 100 + __CUDACC_VER_MINOR__ >= 1201
  asm volatile("red.global.add.v4.f32 [%0 + %5], {%1, %2, %3, %4};"
               :: "l"(totals), "f"(terms[0]), "f"(terms[1]), "f"(terms[2]), "f"(terms[3]),
                  "n"(4 * OFFSET)
               : "memory");
#else
  for (int i = 0; i < 4; i++) atomicAdd(totals + OFFSET + i, terms[i]);
#endif
}

// A meeting of two groups, numbered from 1, at which one waits and the other passes.
__device__ __forceinline__ void hardware_meeting_wait(int number) {
  asm volatile("bar.sync %0, 256;" :: "r"(number) : "memory");
}
__device__ __forceinline__ void hardware_meeting_pass(int number) {
  asm volatile("bar.arrive %0, 256;" :: "r"(number) : "memory");
}

// A group's registers for each thread. One group gives up what the others take.
template <int COUNT>
__device__ __forceinline__ void hardware_give_up_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" :: "n"(COUNT));
}
template <int COUNT>
__device__ __forceinline__ void hardware_take_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" :: "n"(COUNT));
}

// Four blocks of 8 rows of 16 bytes. Lane i names row i % 8 of block i / 8, and gets word i % 4 of
// row i / 4 of each.
__device__ __forceinline__ void hardware_load_fragment(unsigned (&words)[4], const void* row) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(words[0]), "=r"(words[1]), "=r"(words[2]), "=r"(words[3])
               : "r"(shared_address(row)) : "memory");
}

// Lines in shared memory, in such blocks: `along` bytes to the block for the next 8 values of k, and
// `across` to that for the next 8 lines. Adding 1 to the description moves it on by 16 bytes.
__device__ __forceinline__ unsigned long long hardware_describe(const void* lines, int along,
                                                                int across) {
  return (unsigned long long)(across >> 4) << 32 | (along >> 4) << 16 |
         (shared_address(lines) & 0x3ffff) >> 4;
}

#define EIGHT_SUMS(i)                                                                        \
  "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3]), "+f"(sums[i + 4]), \
      "+f"(sums[i + 5]), "+f"(sums[i + 6]), "+f"(sums[i + 7])
#define ALL_SUMS                                                                               \
  EIGHT_SUMS(0), EIGHT_SUMS(8), EIGHT_SUMS(16), EIGHT_SUMS(24), EIGHT_SUMS(32), EIGHT_SUMS(40), \
      EIGHT_SUMS(48), EIGHT_SUMS(56)

// A batch of products is begun, issued, committed and awaited. Until then its registers are in use.
__device__ __forceinline__ void hardware_group_begin() {
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
}
__device__ __forceinline__ void hardware_group_commit() {
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
}
__device__ __forceinline__ void hardware_group_wait(float (&sums)[64]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" : ALL_SUMS :: "memory");
}

// sums = a b, or sums += a b, by four warps: 64 rows by 128 columns, over 16 values of k. Each warp
// has 16 rows, and each four sums are 8 columns of them, laid out as for the prelude's products.
#define DEFINE_GROUP_MULTIPLY(name, types)                                                        \
  __device__ __forceinline__ void name(float(&sums)[64], const unsigned(&a)[4],                   \
                                       unsigned long long b, bool add) {                          \
    asm volatile("{ .reg .pred add; setp.ne.u32 add, %69, 0;"                                     \
                 " wgmma.mma_async.sync.aligned.m64n128k16.f32." types                            \
                 " {%0, %1, %2, %3, %4, %5, %6, %7, %8, %9, %10, %11, %12, %13, %14, %15, %16,"   \
                 " %17, %18, %19, %20, %21, %22, %23, %24, %25, %26, %27, %28, %29, %30, %31,"    \
                 " %32, %33, %34, %35, %36, %37, %38, %39, %40, %41, %42, %43, %44, %45, %46,"    \
                 " %47, %48, %49, %50, %51, %52, %53, %54, %55, %56, %57, %58, %59, %60, %61,"    \
                 " %62, %63}, {%64, %65, %66, %67}, %68, add, 1, 1, 0; }"                         \
                 : ALL_SUMS                                                                       \
                 : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"((unsigned)add));       \
  }
DEFINE_GROUP_MULTIPLY(hardware_group_multiply_float16, "f16.f16")
DEFINE_GROUP_MULTIPLY(hardware_group_multiply_bfloat16, "bf16.bf16")

#endif
