// Thrust, on memory and a stream that pixfuse owns. This file alone needs nvcc:
//
//     nvcc -c -arch=native sum.cu
#include <thrust/execution_policy.h>
#include <thrust/reduce.h>

extern "C" float sum_on_device(const float *values, int count, void *stream)
{
#ifdef __CUDACC__
    return thrust::reduce(thrust::cuda::par.on(static_cast<cudaStream_t>(stream)), values, values + count);
#else // a C++ compiler, with -DTHRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP, for the CPU device
    return thrust::reduce(thrust::device, values, values + count);
#endif
}
