// Values behind references, accessors and HIP's own classes.
#include <hip/hip_fp16.h>
#include <hip/hip_runtime.h>

struct Span {
  double *data;
  int size;
  __device__ double &operator[](int index) const { return data[index]; }
  __host__ __device__ int bytes() const { return 8 * size; }  // Only the host uses it.
};
union Mixed { char letters[12]; double wide; };

__device__ double numbers[64];
__device__ float3 corner(float x) { return make_float3(x, x + 1, x + 2); }
__device__ float sum(float3 v, float last) { return v.x + v.y + v.z + last; }
__device__ Mixed mixed() { Mixed it = {}; it.letters[0] = 'a'; it.letters[11] = 'z'; return it; }
__device__ double halved(double value) { return value / 2; }

__global__ void wrapped(Span span, float one) {
  int item = threadIdx.x;
  float3 point = corner(item);
  int zero = 0;                                        // zero
  float ratio = one / (item - 5);                      // divide
  __half small = __float2half(sum(point, mixed().letters[0]));  // narrow
  double part = halved(span[item]);                    // halve
  span[item] = part + zero;                            // store
  numbers[item] = ratio + __half2float(small);         // after
}

void grow(double &amount) {
  amount += 1;  // grow
}

int main() {
  double values[64];
  for (int i = 0; i < 64; i++) values[i] = i + 0.1;
  grow(values[0]);
  Span span = {nullptr, 64};
  hipMalloc(&span.data, span.bytes());
  hipMemcpy(span.data, values, span.bytes(), hipMemcpyHostToDevice);
  wrapped<<<1, 64>>>(span, 1);
  return hipDeviceSynchronize();
}
