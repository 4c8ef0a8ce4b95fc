// Updates whose order does not matter: see AtomicSpec.

template <class T> using BitsOf = Either<sizeof(T) == 8, uint64, uint32>;

template <class T>
INLINE void swap_in(T* target, T value) {
  union { BitsOf<T> bits; T value; } seen = {*(volatile BitsOf<T>*)target}, wanted;
  while (true) {
    wanted.value = COMBINE(seen.value, value);
    if (wanted.bits == seen.bits) return;
    const BitsOf<T> found = atomicCAS((BitsOf<T>*)target, seen.bits, wanted.bits);
    if (found == seen.bits) return;
    seen.bits = found;
  }
}

template <class T>
INLINE void update(T* target, T value) {
#if defined(IS_ADD) || defined(IS_SUBTRACT)
#ifdef IS_ADD
  const T term = value;
#else
  const T term = op_negative(value);
#endif
  if constexpr (is_complex<T>) {
    update(&target->real, value.real);
    update(&target->imag, value.imag);
  } else if constexpr (is_integer<T>) {
    atomicAdd((BitsOf<T>*)target, (BitsOf<T>)term);
  } else if (is_same<T, float> && magnitude(term) < power_of_two(-100)) {
    // The instruction may flush subnormals. A larger term hides them, and cannot leave one.
    swap_in(target, value);
  } else {
    atomicAdd(target, term);
  }
#elif defined(IS_BITWISE_XOR)
  atomicXor((BitsOf<T>*)target, (BitsOf<T>)value);
#else
  swap_in(target, value);
#endif
}

template <class T, class Target>
INLINE void update_all(const Arguments& args, Target target) {
  walk(
      args,
      [&](const Place& place) {
        return CONSTANT ? constant_in<T>(args) : *(const T*)(args.other.address + place.other);
      },
      [&](const Place& place, Index, T value) { update((T*)(target + place.array), value); });
}

template <class T>
INLINE void update_privately(const Arguments& args) {
  __shared__ T sums[PRIVATE_BYTES / sizeof(T)];
  const uint64 fields = (uint64)args.third;
  const int span = fields & 0xffff, origin = fields >> 16 & 0xffff, pitch = span | 1;
  const int copies = 1 << (fields >> 48), own = threadIdx.x >> (fields >> 32 & 0xffff);
  const T nothing = is_float<T> ? -(T)0 : 0;  // adding 0 would change a -0
  for (int i = threadIdx.x; i < copies * pitch; i += THREADS) sums[i] = nothing;
  __syncthreads();
  update_all<T>(args, (char*)(sums + (own & (copies - 1)) * pitch + origin));
  __syncthreads();
  for (int i = threadIdx.x; i < span; i += THREADS) {
    union { T value; BitsOf<T> bits; } total = {nothing}, untouched = {nothing};
    for (int copy = 0; copy < copies; copy++) {
      total.value = op_add(total.value, sums[copy * pitch + i]);
    }
    if (total.bits == untouched.bits) continue;  // it may lie in a gap of the array
#ifdef IS_SUBTRACT
    total.value = op_negative(total.value);
#endif
    update((T*)args.array + (i - origin), total.value);
  }
}

extern "C" __global__ void __launch_bounds__(THREADS) KERNEL_NAME(const Arguments args) {
#if PRIVATIZED
  update_privately<TARGET_TYPE>(args);
#else
  update_all<TARGET_TYPE>(args, args.array);
#endif
}
