// Kernels to run backwards. The argument names the one to launch.
#include <hip/hip_runtime.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

struct Vector { float x, y, z; };

__device__ __attribute__((used)) Vector side = {2, 3, 6};
__device__ int calls_made;
__device__ float results[256];
__device__ float weights[256];

#define FUNCTION __device__ __attribute__((noinline, used))

FUNCTION int twice(int number) {
  int doubled = number * 2;  // twice
  return doubled;            // return
}

FUNCTION float dot(Vector a, Vector b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
FUNCTION float norm(const Vector &v) { return sqrtf(dot(v, v)); }
FUNCTION Vector scaled(Vector v, double by) { return {float(v.x * by), float(v.y * by), float(v.z * by)}; }
FUNCTION long widened(signed char small, long large) { return small + large; }
FUNCTION int factorial(int n) { return n < 2 ? 1 : n * factorial(n - 1); }
FUNCTION int my_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
FUNCTION int count_call() { return ++calls_made; }
FUNCTION void clear(Vector *v) { v->y = 0; }
FUNCTION int load(int *address) { return *address; }
FUNCTION void greet(int number) { printf("greetings from %d\n", number); }

__global__ void lines(int *out, int rounds) {
  int item = my_index();         // first
  Vector v = {3, 4, 12};         // vector
  int total = 0;                 // zero
  for (int i = 0; i < rounds; i++)  // loop
    total += i + item;           // add
  if (item % 2)                  // choose
    total = twice(total);        // odd
  else
    total = -total;              // even
  out[item] = total;             // store
  atomicAdd(&out[256], 1);       // count
  out[item] += v.x;              // last
}

// Work-item 70, of the second wave, divides 0 by 0. Work-item 5 gets the NaN by way of LDS and a
// lane exchange, and adds it up with much else.
__global__ void nans(const float *in, float scale) {
  __shared__ float tile[128];
  int item = threadIdx.x;
  float part = in[item];
  tile[item] = part / weights[item];             // divide
  __syncthreads();
  float other = tile[item ^ 64] * scale;         // fetch
  float sum = __shfl_down(other, 1);             // shuffle
  for (int i = 0; i < 1000; i++)
    sum += in[i % 64];                           // accumulate
  results[item] = sum;                           // result
  __syncthreads();
  asm volatile("s_nop 0");                       // done
}

// Barriers, atomics, divergence, scratch, printf and a number that the host keeps changing,
// for two streams at once.
__global__ void busy(int *data, int *counter, volatile int *pinned, int rounds) {
  __shared__ int tile[128];
  int item = threadIdx.x, own[4] = {};
  for (int round = 0; round < rounds; round++) {
    tile[item] = data[blockIdx.x * 128 + item] + *pinned;    // fill
    __syncthreads();
    if ((item + round) % 3 == 0)
      own[round % 4] += atomicAdd(counter, 1);               // ticket
    else
      own[item % 4] ^= twice(tile[127 - item]);
    __syncthreads();
    atomicAdd(&tile[item / 2], own[item % 4]);
    __syncthreads();
    data[blockIdx.x * 128 + item] = tile[item] + own[1];     // publish
    if (item == 64 && round % 50 == 1)
      printf("round %d of %d in group %d\n", round, rounds, (int)blockIdx.x);
  }
}

// Each value that `origin` is asked about at the end has another kind of source.
__global__ void sources(int *data, int bias, double numerator, double denominator) {
  __shared__ int shared[128];
  int item = threadIdx.x;
  int given = bias;
  int fixed = 1234;                          // constant
  int unset = shared[item];
  int old = data[item];
  double infinite = numerator / denominator;  // overflow
  double spread = infinite * 2 + item;
  int ping = item, pong = 0;
  for (int i = 0; i < 100; i++) {
    pong = ping + 1;                         // pong
    ping = pong - 1;                         // ping
  }
  unsafeAtomicAdd(&results[1], item == 90 ? spread - spread : 1.0f);
  atomicAdd(&results[0], item == 77 ? spread - spread : 1.0f);  // poison
  __syncthreads();
  data[item] = given + fixed + unset + old;  // sourced
}

__global__ void race(int *data) {
  if (threadIdx.x != 6) return;
  if (blockIdx.x == 0)
    data[70] = 1;                            // poke
  else
    results[0] = data[70];                   // peek
}

// Which work-item goes astray depends on the order in which the waves run.
__global__ void stray(int *data) {
  int ticket = atomicAdd(data, 1);
  data[ticket == 300 ? 1 << 28 : 1] = ticket;
}

__device__ int numbers[1024];

int main(int, char **argv) {
  int *memory;
  hipGetSymbolAddress((void **)&memory, HIP_SYMBOL(numbers));
  if (!strcmp(argv[1], "lines")) {
    lines<<<argv[2] ? atoi(argv[2]) : 1, 128>>>(memory, 3);
  } else if (!strcmp(argv[1], "nans")) {
    float ones[128], *in;
    for (int i = 0; i < 128; i++) ones[i] = i != 70;
    hipMalloc(&in, sizeof ones);
    hipMemcpy(in, ones, sizeof ones, hipMemcpyHostToDevice);
    hipMemcpyToSymbol(HIP_SYMBOL(weights), ones, sizeof ones);
    nans<<<1, 128>>>(in, 2);
  } else if (!strcmp(argv[1], "sources")) {
    sources<<<1, 128>>>(memory, 17, 1, 0);
  } else if (!strcmp(argv[1], "race")) {
    race<<<2, 64>>>(memory);
  } else if (!strcmp(argv[1], "stray")) {
    stray<<<8, 64>>>(memory);
  } else {
    hipStream_t streams[2];
    int *pinned, rounds = atoi(argv[2]);
    hipHostMalloc(&pinned, sizeof *pinned);
    for (auto &stream : streams) hipStreamCreate(&stream);
    busy<<<3, 128, 0, streams[0]>>>(memory, memory + 1023, pinned, rounds);
    busy<<<3, 128, 0, streams[1]>>>(memory + 512, memory + 1023, pinned, rounds + 1);
    for (; hipStreamQuery(streams[0]) != hipSuccess; usleep(1000)) ++*pinned;
  }
  hipDeviceSynchronize();
  int first[2];
  hipMemcpy(first, memory, sizeof first, hipMemcpyDeviceToHost);
  printf("results %d %d\n", first[0], first[1]);  // host
}
