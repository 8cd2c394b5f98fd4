// Kernels with one defect each, none of them fatal. A line that a finding must name says its kind.
#include <hip/hip_runtime.h>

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

int *counting(int count) {
  int values[1024], *memory = fresh<int>(count);
  for (int i = 0; i < count; i++) values[i] = i + 1;
  hipMemcpy(memory, values, count * sizeof(int), hipMemcpyHostToDevice);
  return memory;
}

__global__ void oneByteOver(char *text) {
  text[threadIdx.x] = 'x';  // finds out-of-bounds
}

__global__ void vectorOver(const float4 *in, float *out) {
  float4 v = in[threadIdx.x];  // finds out-of-bounds
  out[threadIdx.x] = v.x + v.y + v.z + v.w;
}

__global__ void beyondLds(int *out, int ahead) {
  __shared__ int row[64];
  row[threadIdx.x] = threadIdx.x;
  __syncthreads();
  out[threadIdx.x] = row[threadIdx.x + ahead];  // finds out-of-bounds
}

__global__ void intoNextArray(const int *index, int *out) {
  int first[40], middle[40], last[40], at = index[threadIdx.x];
  for (int i = 0; i < 40; i++) first[i] = index[i], middle[i] = index[i] * 3, last[i] = ~index[i];
  out[threadIdx.x] = first[at - 1] * last[at - 1] + middle[at];  // finds out-of-bounds: `middle`
}

__global__ void loopOverArray(const int *in, int *out, int last) {
  int window[46];
#pragma nounroll
  for (int i = 0; i <= last; i++)
    window[i] = in[i];  // finds out-of-bounds
  out[threadIdx.x] = window[in[threadIdx.x]];
}

__global__ void beyondBytes(const int *in, int *out) {
  char letters[290];
  for (int i = 0; i < 290; i++) letters[i] = in[i % 256];
  out[threadIdx.x] = letters[in[threadIdx.x] + 226];  // finds out-of-bounds: `letters`
}

__global__ void maskNeverCleared(int *mask) {
  atomicOr(mask, 1 << threadIdx.x);  // finds uninitialized
}

__global__ void counterNeverCleared(int *counter) {
  atomicAdd(counter, 1);  // finds uninitialized
}

__global__ void binsNeverCleared(const int *in, int *out) {
  __shared__ int bins[16];
  atomicAdd(&bins[in[threadIdx.x] % 16], 1);  // finds uninitialized
  __syncthreads();
  if (threadIdx.x < 16) out[threadIdx.x] = bins[threadIdx.x];
}

__global__ void branchOnGarbage(const char *flags, int *out) {
  if (flags[threadIdx.x] == 7)  // finds uninitialized
    out[threadIdx.x] = 1;
}

__global__ void indexWithGarbage(const int *index, const int *table, int *out) {
  out[threadIdx.x] = table[index[threadIdx.x]];  // finds uninitialized
}

__global__ void maximumOfCopies(const float *copy, float *out) {
  float best = 1;
  for (int i = 0; i < 8; i++)
    best = copy[i] > best ? copy[i] : best;  // finds uninitialized
  *out = best;
}

__global__ void privateGap(const int *in, int *out, int filled) {
  int values[40];
  for (int i = 0; i < filled; i++) values[i] = in[i];
  out[threadIdx.x] = 2 + values[in[threadIdx.x]];  // finds uninitialized
}

__global__ void sumWithoutAtomics(const int *in, int *total) {
  if (threadIdx.x == 0) *total += in[blockIdx.x];  // finds race
}

__global__ void clearWithoutBarrier(int *out) {
  __shared__ int count;
  if (threadIdx.x == 0) count = 0;  // finds race
  atomicAdd(&count, threadIdx.x + 1);  // finds race
  __syncthreads();
  out[threadIdx.x] = count;
}

__global__ void clearInOneGroup(const int *in, float *total) {
  if (blockIdx.x == 0 && threadIdx.x == 0) *total = 0;  // finds race
  atomicAdd(total, (float)in[threadIdx.x]);  // finds race
}

__global__ void relaxedFlag(int *data, int *flag, int *out) {
  if (blockIdx.x == 0) {
    *data = 5;  // finds race
    __hip_atomic_store(flag, 1, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT);
    return;
  }
  while (!__hip_atomic_load(flag, __ATOMIC_RELAXED, __HIP_MEMORY_SCOPE_AGENT)) {}
  out[threadIdx.x] = data[threadIdx.x];  // finds race
}

__global__ void wrongFlag(int *data, int *flags, int *out) {
  int me = blockIdx.x;
  if (me < 2) {
    data[me] = 5;  // finds race
    __hip_atomic_store(flags + me, 1, __ATOMIC_RELEASE, __HIP_MEMORY_SCOPE_AGENT);
    return;
  }
  while (!__hip_atomic_load(flags + 1, __ATOMIC_ACQUIRE, __HIP_MEMORY_SCOPE_AGENT)) {}
  *out = data[threadIdx.x];  // finds race
}

__global__ void writeAfterTicket(int *parts, unsigned *tickets, int *out) {
  __threadfence();
  unsigned ticket = atomicAdd(tickets, 1u);
  parts[blockIdx.x] = ticket + 1;  // finds race
  __threadfence();
  if (ticket == gridDim.x - 1) *out = parts[threadIdx.x];  // finds race
}

__global__ void onlyReaderFences(int *parts, unsigned *tickets, int *out) {
  parts[blockIdx.x] = blockIdx.x + 1;  // finds race
  if (atomicAdd(tickets, 1u) != gridDim.x - 1) return;
  __threadfence();
  *out = parts[threadIdx.x];  // finds race
}

__global__ void wideLockstep(const int *in, int *out) {
  __shared__ volatile int cells[128];
  int t = threadIdx.x;
  cells[t] = in[t];  // finds race
  if (t < 64) out[t] = cells[t + 64];  // finds race
}

__global__ void lastWriterWins(short *winner) {
  winner[1] = blockIdx.x;  // finds race
}

__global__ void readsDuringCopy(const int *in, int *out) {
  out[threadIdx.x] = in[threadIdx.x];  // finds race
}

__device__ __noinline__ void meet() { __syncthreads(); }

__global__ void unevenRounds(int *out) {
  for (int i = 0; i <= threadIdx.x / 64; i++) {
    out[threadIdx.x] = i;
    meet();  // finds barrier
  }
  out[threadIdx.x]++;
  __syncthreads();  // finds barrier
}

__global__ void shuffleInBranch(const int *in, int *out) {
  int t = threadIdx.x;
  if (t % 2) out[t] = __shfl(in[t], t - 1);  // finds inactive-lane
}

int main() {
  int *in = counting(256), *out = zeros<int>(256);
  oneByteOver<<<1, 14>>>(fresh<char>(13));
  vectorOver<<<1, 8>>>((float4 *)zeros<float>(30), (float *)out);
  beyondLds<<<1, 64>>>(out, 1);
  intoNextArray<<<1, 40>>>(in, out);
  beyondBytes<<<1, 64>>>(in, out);
  loopOverArray<<<1, 8>>>(in, out, 46);

  maskNeverCleared<<<1, 4>>>(fresh<int>(1));
  counterNeverCleared<<<1, 64>>>(fresh<int>(1));
  binsNeverCleared<<<1, 64>>>(in, out);
  branchOnGarbage<<<1, 64>>>(fresh<char>(64), out);
  indexWithGarbage<<<1, 64>>>(fresh<int>(64), in, out);
  float *half = fresh<float>(8), *copy = zeros<float>(8);
  hipMemset(half, 0, 7 * sizeof(float));
  hipMemcpy(copy, half, 8 * sizeof(float), hipMemcpyDeviceToDevice);
  maximumOfCopies<<<1, 1>>>(copy, (float *)out);
  privateGap<<<1, 32>>>(in, out, 30);

  sumWithoutAtomics<<<4, 64>>>(in, zeros<int>(1));
  clearWithoutBarrier<<<1, 128>>>(out);
  clearInOneGroup<<<2, 32>>>(in, zeros<float>(1));
  relaxedFlag<<<2, 1>>>(zeros<int>(1), zeros<int>(1), out);
  wrongFlag<<<3, 1>>>(zeros<int>(2), zeros<int>(2), out);
  writeAfterTicket<<<3, 1>>>(zeros<int>(3), zeros<unsigned>(1), out);
  onlyReaderFences<<<3, 1>>>(zeros<int>(3), zeros<unsigned>(1), out);
  wideLockstep<<<1, 128>>>(in, out);
  lastWriterWins<<<3, 1>>>(zeros<short>(2));
  unevenRounds<<<1, 128>>>(out);
  shuffleInBranch<<<1, 32>>>(in, out);

  hipStream_t copies, kernels;
  hipStreamCreate(&copies);
  hipStreamCreate(&kernels);
  int *pinned;
  hipHostMalloc(&pinned, 256);
  hipDeviceSynchronize();
  hipMemcpyAsync(in, pinned, 256, hipMemcpyHostToDevice, copies);
  readsDuringCopy<<<1, 64, 0, kernels>>>(in, out);
  return hipDeviceSynchronize();
}
