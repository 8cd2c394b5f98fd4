// The little of HIP that the demo needs, so that it is built without ROCm.

#define __device__ __attribute__((device))
#define __global__ __attribute__((global))
#define global_index() \
  (__builtin_amdgcn_workgroup_id_x() * __builtin_amdgcn_workgroup_size_x() + __builtin_amdgcn_workitem_id_x())
