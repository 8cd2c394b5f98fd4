// Every variable is assigned once and stored by the kernel. The host then prints each of them as
// "WORK-ITEM NAME = VALUE", in the debugger's notation.
#include <hip/hip_runtime.h>

#include <cstdio>
#include <string>

enum class Colour : short { Red, Green, Blue };

struct Tag {
  int tag;
};

struct Particle : Tag {
  float position[2];
  unsigned spin : 3;
  int charge : 5;
  Colour colour;
  double mass;
};

struct Pair {
  short first;
  long long second;
};

typedef float Float4 __attribute__((ext_vector_type(4)));

struct Record;

#define VARIABLES(X)                                                                             \
  X(Record *, records) X(int, seed) X(Pair, launch) X(float, gain) X(int, item) X(int, uniform)  \
  X(Record *, own) X(signed char, letter) X(unsigned short, narrow) X(long long, wide)           \
  X(bool, is_odd) X(float, single) X(double, twice) X(_Float16, half) X(Colour, colour)          \
  X(Float4, vector) X(Particle, particle) X(Pair, pair) X(unsigned, spent) X(double, spent_wide) \
  X(int, in_branch) X(Record *, inlined_record) X(int, inlined_argument) X(float, inlined_local) \
  X(Record *, record) X(Particle, copy) X(Pair, small) X(double, scale) X(long long, product)    \
  X(int, constant) X(Record *, owner) X(int, below) X(int, quotient) X(int, rest) X(int, halved) \
  X(unsigned, top) X(bool, is_less) X(bool, is_within) X(bool, is_last) X(long long, extended)   \
  X(unsigned long long, padded)

struct Record {
#define FIELD(Type, name) \
  Type name;              \
  bool has_##name;
  VARIABLES(FIELD)
  int table[5];
};

#define KEEP(record, name) ((record)->name = name, (record)->has_##name = true)
#define PAUSE asm volatile("s_nop 0" ::: "memory")

__device__ __attribute__((noinline)) void callee(Record *record, Particle copy, Pair small, double scale) {
  const long long product = small.second * copy.tag;
  const int constant = -42;
  PAUSE;  // stop in the callee
  KEEP(record, record), KEEP(record, copy), KEEP(record, small), KEEP(record, scale);
  KEEP(record, product), KEEP(record, constant);
}

__device__ __forceinline__ void inlined(Record *inlined_record, int inlined_argument) {
  const float inlined_local = inlined_argument * 0.25f;
  PAUSE;  // stop in the inlined function
  KEEP(inlined_record, inlined_record), KEEP(inlined_record, inlined_argument);
  KEEP(inlined_record, inlined_local);
}

// Where nothing stores these, the debug information says how to compute them from `below`.
template <bool stores>
__device__ __forceinline__ void derived(Record *owner, int below) {
  const int quotient = below / 3, rest = below % 7, halved = below >> 1;
  const unsigned top = below * 2654435761u >> 20;
  const bool is_less = below < 5, is_within = unsigned(below) < 5, is_last = below == -1;
  const long long extended = below * 3ll;
  const unsigned long long padded = unsigned(below) + 1ull;
  if constexpr (!stores) {
    asm volatile("s_nop 0" ::"v"(below) : "memory");  // stop in the unused values
  }
  KEEP(owner, owner), KEEP(owner, below);
  if (!stores) return;
  KEEP(owner, quotient), KEEP(owner, rest), KEEP(owner, halved), KEEP(owner, top);
  KEEP(owner, is_less), KEEP(owner, is_within), KEEP(owner, is_last), KEEP(owner, extended);
  KEEP(owner, padded);
}

__device__ int first = -40;

__global__ void store_derived(Record *records) {
  derived<true>(records + threadIdx.x, first + threadIdx.x);
}

__global__ void kernel(Record *records, int seed, Pair launch, float gain) {
  const int item = threadIdx.x;
  const int uniform = seed * 3 + blockDim.x;
  Record *const own = records + item;
  const signed char letter = 'a' + item % 26;
  const unsigned short narrow = 65535 - item * seed;
  const long long wide = -(launch.second << 20) * (item + 1);
  const bool is_odd = item & 1;
  const float single = gain / (item + 1);
  const double twice = item * 0.1 - seed;
  const _Float16 half = item + 0.5f;
  const Colour colour = Colour(item % 3);
  const Float4 vector = {single, gain, float(item), -1};
  const Particle particle = {{item + 100}, {item * 0.5f, gain}, item & 7u, item % 9 - 4, colour, twice};
  const Pair pair = {short(launch.first - item), wide + 1};
  const int table[5] = {item, item * item, seed, -item, uniform};
  // These die before any stop.
  const unsigned spent = item * 2654435761u;
  const double spent_wide = spent / 7.0;
  KEEP(own, spent), KEEP(own, spent_wide);
  PAUSE;  // stop in the kernel
  inlined(own, item ^ uniform);
  derived<false>(own, first + item);
  if (item % 3 != 1) {
    const int in_branch = table[item % 5] + 1;
    callee(own, particle, pair, twice * 2);
    PAUSE;  // stop in the branch
    KEEP(own, in_branch);
  }
  KEEP(own, records), KEEP(own, seed), KEEP(own, launch), KEEP(own, gain), KEEP(own, item);
  KEEP(own, uniform), KEEP(own, own), KEEP(own, letter), KEEP(own, narrow), KEEP(own, wide);
  KEEP(own, is_odd), KEEP(own, single), KEEP(own, twice), KEEP(own, half), KEEP(own, colour);
  KEEP(own, vector), KEEP(own, particle), KEEP(own, pair);
  __builtin_memcpy(own->table, table, sizeof table);
}

template <typename... Arguments>
std::string format(const char *pattern, Arguments... arguments) {
  char text[400];
  snprintf(text, sizeof text, pattern, arguments...);
  return text;
}

template <typename Integer>
std::string text(Integer value) {
  return std::to_string(value);
}
std::string text(Record *value) { return format("%p", value); }
std::string text(signed char value) { return format("%d '%c'", value, value); }
std::string text(bool value) { return value ? "true" : "false"; }
std::string text(float value) { return format("%.9g", value); }
std::string text(double value) { return format("%.17g", value); }
std::string text(const _Float16 &value) {
  unsigned short bits;
  __builtin_memcpy(&bits, &value, sizeof bits);
  return format("%.5g", __builtin_ldexp(1024 + (bits & 1023), (bits >> 10) - 25));
}
std::string text(Colour value) {
  const char *names[] = {"Red", "Green", "Blue"};
  return format("Colour::%s", names[int(value)]);
}
std::string text(Float4 v) { return format("{%.9g, %.9g, %.9g, %.9g}", v.x, v.y, v.z, v.w); }
std::string text(Pair v) { return format("{first = %d, second = %lld}", v.first, v.second); }
std::string text(Particle v) {
  return format(
      "{<Tag> = {tag = %d}, position = {%.9g, %.9g}, spin = %u, charge = %d, colour = %s, mass = %.17g}",
      v.tag, v.position[0], v.position[1], v.spin, v.charge, text(v.colour).c_str(), v.mass);
}

int main() {
  constexpr int items = 70;
  static Record stored[items];
  Record *records;
  hipMalloc(&records, sizeof stored);
  hipMemset(records, 0, sizeof stored);
  store_derived<<<1, items>>>(records);
  kernel<<<1, items>>>(records, 17, Pair{-3, 123456789}, 1.75f);
  if (hipMemcpy(stored, records, sizeof stored, hipMemcpyDeviceToHost) != hipSuccess) return 1;
  for (int item = 0; item < items; item++) {
    const Record &record = stored[item];
#define PRINT(Type, name) \
  if (record.has_##name) printf("stored %d " #name " = %s\n", item, text(record.name).c_str());
    VARIABLES(PRINT)
    const int *t = record.table;
    printf("stored %d table = {%d, %d, %d, %d, %d}\n", item, t[0], t[1], t[2], t[3], t[4]);
  }
}
