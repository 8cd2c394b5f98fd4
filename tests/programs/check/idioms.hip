// Correct kernels that look like defects.
#include <hip/hip_runtime.h>

#include <hip/hip_cooperative_groups.h>
#include <cstdio>

template <class T> T *fresh(size_t count) {
  T *memory;
  hipMalloc(&memory, count * sizeof(T));
  return memory;
}

template <class T> T *zeros(size_t count) {
  T *memory = fresh<T>(count);
  hipMemset(memory, 0, count * sizeof(T));
  return memory;
}

struct Padded {
  char tag;
  short count;
  unsigned low : 3, high : 6;
  double value;
  char last;
};

__global__ void copiesPadding(Padded *all, Padded *copies, int *out) {
  __shared__ Padded staged[128];
  int t = threadIdx.x;
  all[t].tag = t, all[t].count = t, all[t].low = t, all[t].high = 9, all[t].value = t, all[t].last = 1;
  __syncthreads();
  Padded mine = all[127 - t];
  mine.count++;
  staged[t] = mine;
  __syncthreads();
  copies[t] = staged[t ^ 65];
  out[t] = copies[t].low + copies[t].high + copies[t].count;
}

__global__ void discardsGarbage(const float *partly, float *out, int n) {
  __shared__ float tile[64];
  int t = threadIdx.x;
  if (t < n) tile[t] = partly[t];
  __syncthreads();
  float sum = tile[t] * 2 + partly[t];
  out[t] = t < n ? sum : 0;
}

struct Three { int a, b, c; };

__global__ void readsThreeWords(const Three *__restrict__ one, int *out) {
  out[threadIdx.x] = one->a + one->b * one->c;
}

__global__ void sharesWords(char *bytes) {
  bytes[threadIdx.x * gridDim.x + blockIdx.x] = blockIdx.x;
}

__global__ void storesOneValue(int *out, int value) {
  __shared__ int scale;
  scale = value;
  __builtin_amdgcn_s_sleep(1);
  out[threadIdx.x] = *(volatile int *)&scale;
}

__global__ void locks(int *lock, int *total) {
  if (threadIdx.x % warpSize) return;
  while (atomicCAS(lock, 0, 1)) __builtin_amdgcn_s_sleep(1);
  __threadfence();
  *total += blockIdx.x + 1;
  __threadfence();
  if (blockIdx.x % 2) atomicExch(lock, 0);
  else *(volatile int *)lock = 0;
}

__global__ void relays(int *data, int *flags) {
  int me = blockIdx.x, t = threadIdx.x;
  if (t == 0 && me > 0)
    while (!__hip_atomic_load(flags + me - 1, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)) {}
  __syncthreads();
  data[me * 128 + t] = me ? data[127 - t] + 1 : t;
  __syncthreads();
  if (t == 0) __hip_atomic_store(flags + me, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
}

__global__ void handsOverInLds(int *out) {
  __shared__ int data[32];
  __shared__ volatile int ready;
  int t = threadIdx.x;
  if (t == 0) ready = 0;
  __syncthreads();
  if (t < 32) {
    data[t] = t;
    __threadfence_block();
    ready = 1;
  } else if (t >= 96) {
    while (!ready) {}
    __threadfence_block();
    out[t] = data[t - 96];
  }
}

__global__ void addsFloats(float *total, double *most) {
  atomicAdd(total, 1.0f);
  auto *bits = (unsigned long long *)most;
  for (unsigned long long seen = *bits, wanted = 0; seen != wanted;) {
    wanted = __double_as_longlong(fmax(__longlong_as_double(seen), (double)blockIdx.x));
    seen = atomicCAS(bits, seen, wanted);
  }
}

__global__ void guardsShuffles(const int *in, int *out, int n) {
  int t = threadIdx.x;
  if (t >= n) return;
  int sum = in[t];
  for (int step = 16; step > 0; step /= 2) {
    int other = __shfl_down(sum, step);
    if (t + step < n) sum += other;
  }
  out[t] = sum;
}

__device__ __noinline__ int sumBack(const int *begin, const int *end) {
  int sum = 0;
  for (int i = -1; end + i >= begin; i--) sum += end[i];
  return sum;
}

__global__ void neighbouringArrays(const int *in, int *out, int n) {
  int a[40], b[40], c[40];
  for (int i = 0; i < 40; i++) a[i] = in[i], b[i] = i, c[i] = 2 * i;
  int t = threadIdx.x, *either = t % 2 ? a : c, sum = either[t];
  for (int i = 40; i < 40 + n; i++) sum += b[i - 40] + c[i - 40] + a[i - 40];
  out[t] = sum + sumBack(a, a + 40) + sumBack(b, b + 40) + sumBack(c, c + 40);
}

__global__ void meetsAsGrid(int *data, int *out) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  data[i] = i;
  cooperative_groups::this_grid().sync();
  out[i] = data[255 - i];
}

__global__ void prints(const int *in) {
  if (threadIdx.x % 64 == 0) printf("%d\n", in[threadIdx.x]);
}

__global__ void increments(int *data) { data[threadIdx.x]++; }

void ordersStreams(int *data) {
  hipStream_t streams[6];
  hipEvent_t done;
  int *pinned, *temporary;
  hipHostMalloc(&pinned, 256);
  hipEventCreate(&done);
  for (hipStream_t &stream : streams) hipStreamCreateWithFlags(&stream, hipStreamNonBlocking);
  hipDeviceSynchronize();
  for (int i = 0; i < 12; i++) {
    hipStream_t stream = streams[i % 6];
    hipMallocAsync((void **)&temporary, 256 - i, stream);
    hipMemcpyAsync(temporary, data, 240, hipMemcpyDeviceToDevice, stream);
    increments<<<1, 60, 0, stream>>>(temporary);
    hipMemcpyAsync(pinned, temporary, 240, hipMemcpyDeviceToHost, stream);
    hipMemcpyAsync(data, pinned, 240, hipMemcpyHostToDevice, stream);
    hipFreeAsync(temporary, stream);
    increments<<<1, 64, 0, stream>>>(data);
    hipEventRecord(done, stream);
    if (i % 4 == 0) hipStreamWaitEvent(streams[(i + 1) % 6], done, 0);
    if (i % 4 == 1) hipEventSynchronize(done);
    if (i % 4 == 2) hipStreamSynchronize(stream);
    if (i % 4 == 3) while (hipEventQuery(done) == hipErrorNotReady) {}
  }
}

int main() {
  int *in = zeros<int>(256), *out = fresh<int>(256), *data = fresh<int>(24 * 128);
  copiesPadding<<<1, 128>>>(fresh<Padded>(128), fresh<Padded>(128), out);
  float *partly = fresh<float>(64);
  hipMemset(partly, 0, 40 * sizeof(float));
  discardsGarbage<<<1, 64>>>(partly, (float *)out, 40);
  readsThreeWords<<<1, 64>>>(zeros<Three>(1), out);
  sharesWords<<<3, 64>>>(fresh<char>(3 * 64));
  storesOneValue<<<2, 256>>>(out, 3);
  locks<<<6, 128>>>(zeros<int>(1), zeros<int>(1));
  relays<<<24, 128>>>(data, zeros<int>(24));
  handsOverInLds<<<1, 128>>>(out);
  addsFloats<<<3, 70>>>(zeros<float>(1), zeros<double>(1));
  guardsShuffles<<<1, 32>>>(in, out, 21);
  neighbouringArrays<<<1, 32>>>(in, out, 30);
#if defined(__OPTIMIZE__) || HIP_VERSION_MAJOR > 5
  // With HIP 5.2, printf and an unoptimised cooperative kernel do not work in one program.
  prints<<<3, 128>>>(in);
#endif
  void *arguments[] = {&data, &out};
  if (hipLaunchCooperativeKernel((void *)meetsAsGrid, 2, 128, arguments, 0, 0)) return 1;
  ordersStreams(in);
  hipFree(in);
  return hipDeviceSynchronize();
}
