/* CUB's histogram of bytes, for gpu.py. */
#include <cub/device/device_histogram.cuh>

extern "C" int cub_histogram(const unsigned char *samples, int *counts, void *scratch, int scratch_bytes,
                             int count)
{
    size_t bytes = scratch_bytes;
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, samples, counts, 257, 0, 256, count);
}
