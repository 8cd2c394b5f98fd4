// Uses each part of HIP that needs something of the HSA runtime, and checks the results.
// With arguments, it runs only the parts that they name.
#include <hip/hip_runtime.h>

#include <hip/hip_cooperative_groups.h>
#include <hip/hiprtc.h>
#include <numeric>
#include <string>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

#define EXPECT(condition) ((condition) ? void() : fail(__LINE__, #condition))
#define OK(call) succeeded(__LINE__, call)

static void fail(int line, const char *what) {
  printf("line %d: %s\n", line, what);
  exit(1);
}
static void succeeded(int line, hipError_t error) {
  if (error != hipSuccess) fail(line, hipGetErrorString(error));
}

__global__ void add(int *data, int amount) { data[blockIdx.x * blockDim.x + threadIdx.x] += amount; }

static int *zeros(size_t count) {
  int *data;
  OK(hipMalloc(&data, count * sizeof(int)));
  OK(hipMemset(data, 0, count * sizeof(int)));
  return data;
}
static int fetch(const int *device) {
  int value;
  OK(hipMemcpy(&value, device, sizeof value, hipMemcpyDeviceToHost));
  return value;
}

static void copies() {
  // Large enough that HIP locks the host's pages instead of staging them.
  std::vector<int> in(3 << 18), out(in.size());
  std::iota(in.begin(), in.end(), 0);
  size_t bytes = in.size() * sizeof(int), before, after, total;
  int *first, *second;
  OK(hipMalloc(&first, bytes));
  OK(hipMemGetInfo(&before, &total));
  OK(hipMalloc(&second, bytes));
  OK(hipMemGetInfo(&after, &total));
  EXPECT(before - after == bytes);
  OK(hipMemcpy(first, in.data(), bytes, hipMemcpyHostToDevice));
  OK(hipMemcpy(second, first + 5, 400, hipMemcpyDeviceToDevice));
  OK(hipMemcpy(out.data(), first, bytes, hipMemcpyDeviceToHost));
  EXPECT(in == out && fetch(second + 99) == 104);
  OK(hipMemset((char *)second + 1, 1, 18));
  EXPECT(fetch(second) == 0x01010105 && fetch(second + 4) == 0x010101);
  OK(hipFree(first));
  OK(hipFree(second));
  EXPECT(hipMalloc(&first, total + 1) == hipErrorOutOfMemory);
  (void)hipGetLastError();
}

__global__ void wait_for(int *flag) {
  while (atomicAdd(flag, 0) == 0) {}
  flag[1] = 7;
}

static void streams() {
  hipStream_t waiter, setter;
  OK(hipStreamCreateWithFlags(&waiter, hipStreamNonBlocking));
  OK(hipStreamCreateWithFlags(&setter, hipStreamNonBlocking));
  int *flag = zeros(2);
  OK(hipDeviceSynchronize());
  wait_for<<<1, 1, 0, waiter>>>(flag);
  EXPECT(hipStreamQuery(waiter) == hipErrorNotReady);
  add<<<1, 1, 0, setter>>>(flag, 1);
  bool called = false;
  auto callback = [](hipStream_t, hipError_t, void *called) { *(bool *)called = true; };
  OK(hipStreamAddCallback(waiter, callback, &called, 0));
  OK(hipStreamSynchronize(waiter));
  EXPECT(called && fetch(flag + 1) == 7);
  OK(hipStreamDestroy(waiter));
  OK(hipStreamDestroy(setter));
}

static void events() {
  hipStream_t first, second;
  hipEvent_t start, stop;
  OK(hipStreamCreate(&first));
  OK(hipStreamCreate(&second));
  OK(hipEventCreate(&start));
  OK(hipEventCreate(&stop));
  int *flag, *copy = zeros(1);
  OK(hipHostMalloc(&flag, 8));
  flag[0] = flag[1] = 0;
  OK(hipEventRecord(start, first));
  wait_for<<<1, 1, 0, first>>>(flag);
  OK(hipEventRecord(stop, first));
  OK(hipStreamWaitEvent(second, stop, 0));
  OK(hipMemcpyAsync(copy, flag + 1, 4, hipMemcpyHostToDevice, second));
  OK(hipEventSynchronize(start));
  usleep(20000);
  __atomic_store_n(flag, 1, __ATOMIC_SEQ_CST);
  OK(hipStreamSynchronize(second));
  OK(hipEventSynchronize(stop));
  float milliseconds;
  OK(hipEventElapsedTime(&milliseconds, start, stop));
  EXPECT(fetch(copy) == 7 && milliseconds >= 20);
}

static void graphs() {
  hipStream_t stream;
  hipGraph_t graph;
  hipGraphExec_t executable;
  int *data = zeros(64);
  OK(hipStreamCreate(&stream));
  OK(hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal));
  for (int amount : {1, 10, 100}) add<<<1, 64, 0, stream>>>(data, amount);
  OK(hipStreamEndCapture(stream, &graph));
  OK(hipGraphInstantiate(&executable, graph, nullptr, nullptr, 0));
  for (int i = 0; i < 3; i++) OK(hipGraphLaunch(executable, stream));
  OK(hipStreamSynchronize(stream));
  EXPECT(fetch(data + 63) == 333);
}

__managed__ int total = 5;
__constant__ int factor;
__device__ int product;
__global__ void multiply() { product = total *= factor; }

static void variables() {
  int three = 3, result, *managed;
  OK(hipMemcpyToSymbol(HIP_SYMBOL(factor), &three, sizeof three));
  multiply<<<1, 1>>>();
  OK(hipMemcpyFromSymbol(&result, HIP_SYMBOL(product), sizeof result));
  OK(hipMallocManaged(&managed, 256));
  managed[63] = 1;
  add<<<1, 64>>>(managed, 2);
  OK(hipDeviceSynchronize());
  EXPECT(result == 15 && total == 15 && managed[63] == 3);
}

static void registered() {
  std::vector<int> host(3000, 1);
  int *device, *start = host.data() + 7;
  OK(hipHostRegister(start, 2048 * sizeof(int), hipHostRegisterMapped));
  OK(hipHostGetDevicePointer((void **)&device, start, 0));
  add<<<8, 256>>>(device, 2);
  add<<<8, 256>>>(start, 4);
  OK(hipDeviceSynchronize());
  OK(hipHostUnregister(start));
  EXPECT(start[-1] == 1 && start[0] == 7 && start[2047] == 7 && start[2048] == 1);
}

static void pitched() {
  int in[5][10], out[5][10] = {}, *device;
  std::iota(in[0], in[0] + 50, 0);
  size_t pitch;
  OK(hipMallocPitch((void **)&device, &pitch, sizeof in[0], 5));
  OK(hipMemcpy2D(device, pitch, in, sizeof in[0], sizeof in[0], 5, hipMemcpyHostToDevice));
  add<<<1, 10>>>(device + 3 * pitch / sizeof(int), 100);
  OK(hipMemcpy2D(out, sizeof in[0], device, pitch, 8 * sizeof(int), 5, hipMemcpyDeviceToHost));
  EXPECT(pitch == 256 && out[4][7] == 47 && out[3][2] == 132 && out[4][8] == 0);
  hipPitchedPtr box;
  OK(hipMalloc3D(&box, make_hipExtent(40, 3, 2)));
  OK(hipMemset3D(box, 1, make_hipExtent(40, 3, 2)));
  EXPECT(fetch((int *)((char *)box.ptr + 5 * box.pitch) + 9) == 0x01010101);
}

__global__ void allocate(int *sum) {
  auto cells = (volatile int *)malloc(64 * (threadIdx.x + 1));
  cells[15] = threadIdx.x;
  atomicAdd(sum, cells[15]);
  free((void *)cells);
}

static void heap() {
  int *sum = zeros(1);
  allocate<<<1, 4>>>(sum);
  EXPECT(fetch(sum) == 6);
}

__global__ void reverse_groups(int *data) {
  if (threadIdx.x == 0) data[blockIdx.x] = blockIdx.x + 1;
  cooperative_groups::this_grid().sync();
  if (threadIdx.x == 0) data[gridDim.x + blockIdx.x] = data[gridDim.x - 1 - blockIdx.x];
}

static void cooperative() {
  int *data = zeros(8);
  void *arguments[] = {&data};
  OK(hipLaunchCooperativeKernel((void *)reverse_groups, 4, 128, arguments, 0, nullptr));
  EXPECT(fetch(data + 4) == 4 && fetch(data + 7) == 1);
}

static void modules() {
  hipDeviceProp_t properties;
  OK(hipGetDeviceProperties(&properties, 0));
  std::string target = std::string("--gpu-architecture=") + properties.gcnArchName;
  const char *options[] = {target.c_str()};
  auto source = "__device__ int base = 40; extern \"C\" __global__ void set(int *p) { *p = base + 2; }";
  hiprtcProgram program;
  size_t size;
  EXPECT(!hiprtcCreateProgram(&program, source, "set.hip", 0, nullptr, nullptr));
  EXPECT(!hiprtcCompileProgram(program, 1, options) && !hiprtcGetCodeSize(program, &size));
  std::vector<char> code(size);
  EXPECT(!hiprtcGetCode(program, code.data()));
  for (int round = 0; round < 2; round++) {
    hipModule_t module;
    hipFunction_t function;
    int *data = zeros(1);
    void *arguments[] = {&data};
    OK(hipModuleLoadData(&module, code.data()));
    OK(hipModuleGetFunction(&function, module, "set"));
    OK(hipModuleLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, nullptr, arguments, nullptr));
    EXPECT(fetch(data) == 42);
    OK(hipModuleUnload(module));
  }
}

static void peers() {
  int count, reaches;
  OK(hipGetDeviceCount(&count));
  OK(hipDeviceCanAccessPeer(&reaches, 1, 0));
  EXPECT(count == 2 && reaches);
  int *first = zeros(64);
  add<<<1, 64>>>(first, 1);
  OK(hipDeviceSynchronize());
  OK(hipSetDevice(1));
  int *second = zeros(64);
  OK(hipMemcpyPeer(second, 1, first, 0, 256));
  OK(hipDeviceEnablePeerAccess(0, 0));
  add<<<1, 64>>>(second, 10);
  add<<<1, 64>>>(first, 100);
  EXPECT(fetch(second + 63) == 11 && fetch(first + 63) == 101);
  OK(hipSetDevice(0));
}

static void threads() {
  std::vector<std::thread> workers;
  for (int i = 0; i < 4; i++)
    workers.emplace_back([i] {
      hipStream_t stream;
      OK(hipStreamCreate(&stream));
      int *data = zeros(1);
      for (int round = 0; round < 50; round++) add<<<1, 1, 0, stream>>>(data, i);
      EXPECT(fetch(data) == 50 * i);
    });
  for (auto &worker : workers) worker.join();
}

// It comes before `heap`: once HIP 6 has a listener thread, it waits for it on a child's way out.
static void forks() {
  int *data = zeros(1), status;
  OK(hipDeviceSynchronize());
  // The child's exit handlers would wait for ever on what another thread had half done.
  EXPECT(!system("while grep -qs '^State:.[RD]' /proc/$PPID/task/*/status; do :; done"));
  fflush(stdout);
  if (fork() == 0) {
    alarm(20);
    exit(3);
  }
  wait(&status);
  add<<<1, 1>>>(data, 1);
  EXPECT(WIFEXITED(status) && WEXITSTATUS(status) == 3 && fetch(data) == 1);
}

// The memory that wavedbg, our parent, has resident.
static long device_kilobytes() {
  long pages = 0;
  FILE *statistics = fopen(("/proc/" + std::to_string(getppid()) + "/statm").c_str(), "r");
  EXPECT(statistics && fscanf(statistics, "%*ld %ld", &pages) == 1);
  fclose(statistics);
  return pages * 4;
}

// Enough launches to go round a queue's ring, and allocations to reuse their addresses.
static void endurance() {
  const int launches = getenv("LAUNCHES") ? atoi(getenv("LAUNCHES")) : 5000;
  int *count = zeros(1);
  long settled = 0;
  for (int round = 0; round < 2; round++) {
    settled = device_kilobytes();
    for (int i = 0; i < launches; i++) add<<<1, 1>>>(count, 1);
    for (int i = 0; i < 300; i++) {
      char *pinned;
      int *device;
      OK(hipHostMalloc(&pinned, 65536));
      OK(hipMalloc(&device, 1l << 32));
      OK(hipMemcpy(device, pinned, 65536, hipMemcpyHostToDevice));
      OK(hipFree(device));
      OK(hipHostFree(pinned));
    }
  }
  EXPECT(fetch(count) == 2 * launches && device_kilobytes() - settled < 2048);
}

int main(int argc, char **argv) {
#define PART(name) {#name, name}
  const std::pair<std::string, void (*)()> parts[] = {
      PART(copies),     PART(streams), PART(events),  PART(graphs),      PART(variables),
      PART(registered), PART(pitched), PART(peers),   PART(forks),       PART(heap),
      PART(cooperative), PART(modules), PART(threads), PART(endurance)};
  for (auto &[name, part] : parts)
    if (argc == 1 || std::count(argv + 1, argv + argc, name)) {
      part();
      printf("%s ok\n", name.c_str());
    }
}
