// What a random program starts with. It builds for the host, and for a GPU with no runtime.
// Nothing here is undefined for any input, and no result depends on which NaN comes out.
using u8 = unsigned char;
using u16 = unsigned short;
using u32 = unsigned;
using u64 = unsigned long;
using i8 = signed char;
using i16 = short;
using i32 = int;
using i64 = long;
using f16 = _Float16;
using f32 = float;
using f64 = double;
template <class T> using Pair = T __attribute__((ext_vector_type(2)));
using u16x2 = Pair<u16>;
using i16x2 = Pair<i16>;
using f16x2 = Pair<f16>;
using f32x2 = Pair<f32>;

#define INLINE static inline __attribute__((always_inline))

template <class T> INLINE T divide(T a, T b) { return b == 0 || b == T(-1) ? a : T(a / b); }
template <class T> INLINE T modulo(T a, T b) { return b == 0 || b == T(-1) ? a : T(a % b); }
template <class T> INLINE T lesser(T a, T b) { return a < b ? a : b; }
template <class T> INLINE T greater(T a, T b) { return a > b ? a : b; }
template <class T> INLINE i32 truncated(T a) { return a > T(-60000) && a < T(60000) ? i32(a) : 7; }
template <class T> INLINE i64 widened(T a) { return a > T(-1e18) && a < T(1e18) ? i64(a) : 7; }
template <class T> INLINE T number(T a) { return a == a ? a : T(3); }

// The host's own fma on halves rounds twice; in double precision it is as good as once.
INLINE f16 fused(f16 a, f16 b, f16 c) {
#ifdef __AMDGCN__
  return __builtin_fmaf16(a, b, c);
#else
  return f16(__builtin_fma(a, b, c));
#endif
}

INLINE u64 mix(u64 x) {
  x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
  return x ^ x >> 27;
}

INLINE u64 bits(f16 a) { return __builtin_bit_cast(u16, number(a)); }
INLINE u64 bits(f32 a) { return __builtin_bit_cast(u32, number(a)); }
INLINE u64 bits(f64 a) { return __builtin_bit_cast(u64, number(a)); }
template <class T> INLINE u64 bits(T a) { return u64(a); }
template <class T> INLINE u64 bits(Pair<T> a) { return bits(T(a.x)) << 32 ^ bits(T(a.y)); }

// A value of any size, with short ones as likely as long ones.
INLINE i64 spread(u64 seed) { return i64(mix(seed)) >> (mix(seed + 1) & 63); }

static void run(u32 item, u64 *results);

#ifdef __AMDGCN__
// Zero, though the compiler cannot know.
#define UNIFORM __builtin_amdgcn_workgroup_id_x()
extern "C" __attribute__((amdgpu_kernel)) void test(__attribute__((address_space(1))) u64 *results) {
  u32 item = __builtin_amdgcn_workitem_id_x();
  run(item, (u64 *)results + item * RESULTS);
}
#else
#define UNIFORM 0
extern "C" long write(int, const void *, unsigned long);
int main() {
  static u64 results[ITEMS * RESULTS];
  for (u32 item = 0; item < ITEMS; item++) run(item, results + item * RESULTS);
  return write(1, results, sizeof results) != sizeof results;
}
#endif
