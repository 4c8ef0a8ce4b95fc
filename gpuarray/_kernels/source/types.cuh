// The element types, under their NumPy names. Kernels include no headers.

#define INLINE __device__ __forceinline__

using int8 = signed char;
using int16 = short;
using int32 = int;
using int64 = long long;
using uint8 = unsigned char;
using uint16 = unsigned short;
using uint32 = unsigned int;
using uint64 = unsigned long long;
using float32 = float;
using float64 = double;

// Not `bool`: any nonzero byte is true, which C++ does not promise.
struct boolean {
  uint8 bits;
};

template <class T>
struct alignas(2 * sizeof(T)) Complex {
  T real, imag;
};
using complex64 = Complex<float>;
using complex128 = Complex<double>;

enum class Specials {
  IEEE,      // infinities and NaNs take the top exponent
  FINITE,    // no infinity; all ones is NaN
  UNSIGNED_ZERO,  // no infinity; the bits of -0 are NaN
};

// A float of 8 or 16 bits. It is only stored: arithmetic widens it to float32.
template <class Bits, int MANTISSA_, int BIAS_, Specials SPECIALS_>
struct Narrow {
  static constexpr int MANTISSA = MANTISSA_, BIAS = BIAS_;
  static constexpr Specials SPECIALS = SPECIALS_;
  static constexpr uint32 SIGN = 1u << (8 * sizeof(Bits) - 1);
  static constexpr uint32 TOP_EXPONENT = SIGN - (1u << MANTISSA);
  static constexpr uint32 LARGEST = SPECIALS == Specials::IEEE     ? TOP_EXPONENT - 1
                                    : SPECIALS == Specials::FINITE ? SIGN - 2
                                                                   : SIGN - 1;
  Bits bits;
};
using float16 = Narrow<uint16, 10, 15, Specials::IEEE>;
using bfloat16 = Narrow<uint16, 7, 127, Specials::IEEE>;
using float8_e5m2 = Narrow<uint8, 2, 15, Specials::IEEE>;
using float8_e4m3fn = Narrow<uint8, 3, 7, Specials::FINITE>;
using float8_e5m2fnuz = Narrow<uint8, 2, 16, Specials::UNSIGNED_ZERO>;
using float8_e4m3fnuz = Narrow<uint8, 3, 8, Specials::UNSIGNED_ZERO>;

template <class A, class B> constexpr bool is_same = false;
template <class A> constexpr bool is_same<A, A> = true;
template <class T> constexpr bool is_bool = is_same<T, bool>;
template <class T> constexpr bool is_float = is_same<T, float> || is_same<T, double>;
template <class T> constexpr bool is_complex = is_same<T, complex64> || is_same<T, complex128>;
template <class T>
constexpr bool is_signed =
    is_same<T, int8> || is_same<T, int16> || is_same<T, int32> || is_same<T, int64>;
template <class T>
constexpr bool is_integer = is_signed<T> || is_same<T, uint8> || is_same<T, uint16> ||
                            is_same<T, uint32> || is_same<T, uint64>;
template <class T> constexpr bool is_narrow = false;
template <class B, int M, int E, Specials S> constexpr bool is_narrow<Narrow<B, M, E, S>> = true;

template <bool FIRST, class A, class B> struct Choice { using type = A; };
template <class A, class B> struct Choice<false, A, B> { using type = B; };
template <bool FIRST, class A, class B> using Either = typename Choice<FIRST, A, B>::type;

// Signed overflow is undefined in C++, so integers that must wrap are computed in this type.
template <class T> using Wrapping = Either<sizeof(T) == 8, uint64, uint32>;

template <class T, int N>
struct Pack {
  T at[N];
};

// Packs move as words: the compiler would split a struct of small members into small accesses.
template <int BYTES>
struct alignas(BYTES) Words {
  Either<BYTES == 1, uint8, Either<BYTES == 2, uint16, uint32>> at[(BYTES + 3) / 4];
};

template <class T, int N>
INLINE Pack<T, N> load_pack(const char* address) {
  if constexpr (N == 1) {
    return {{*(const T*)address}};
  } else {
    union { Words<N * sizeof(T)> words; Pack<T, N> pack; } both;
    both.words = *(const Words<N * sizeof(T)>*)address;
    return both.pack;
  }
}

template <class T, int N>
INLINE void store_pack(char* address, const Pack<T, N>& pack) {
  if constexpr (N == 1) {
    *(T*)address = pack.at[0];
  } else {
    union { Words<N * sizeof(T)> words; Pack<T, N> pack; } both;
    both.pack = pack;
    *(Words<N * sizeof(T)>*)address = both.words;
  }
}

// A kernel that calls this before it touches memory may be started while the one before it runs.
INLINE void follow_earlier_kernel() {
#ifdef HARDWARE_EARLY_START
  hardware_follow_earlier_kernel();
#endif
}

// The offset of one matrix in a stack.
template <int N>
INLINE int64 batch_offset(int64 batch, const int64 (&shape)[N], const int64 (&strides)[N]) {
  int64 offset = 0;
#pragma unroll
  for (int axis = N - 1; axis > 0; axis--) {
    offset += batch % shape[axis] * strides[axis];
    batch /= shape[axis];
  }
  return offset + batch * strides[0];
}

INLINE float infinity() { return __uint_as_float(0x7f800000); }
INLINE float magnitude(float x) { return fabsf(x); }
INLINE double magnitude(double x) { return fabs(x); }
template <class T> INLINE bool is_finite(T x) { return magnitude(x) < infinity(); }
