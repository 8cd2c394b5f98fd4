// Blurs a signal: each output is the mean of the inputs within `radius` of it.
// The demo's inputs are all 1, so every output should be 1 too. Some are not.

#include "prelude.h"

__device__ float mean(const float *in, int first, int last) {
  float sum = 0;
  for (int k = first; k <= last; k++)
    sum += in[k];
  return sum / (last - first + 1);
}

extern "C" __global__ void blur(float *out, const float *in, int n, int radius) {
  int i = global_index();
  if (i < n) {
    int first = i - radius < 0 ? 0 : i - radius;
    int last = i + radius > n ? n : i + radius;
    float result = mean(in, first, last);
    out[i] = result;
  }
}
