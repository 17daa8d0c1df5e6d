// The other half of language.cu.
extern __constant__ unsigned primes[5];

__device__ unsigned counter = 12345;

__device__ unsigned rotate_in_block(unsigned value)
{
    extern __shared__ unsigned ring[];
    ring[threadIdx.x] = value * primes[threadIdx.x % 5];
    __syncthreads();
    return ring[(threadIdx.x + 1) % blockDim.x];
}
