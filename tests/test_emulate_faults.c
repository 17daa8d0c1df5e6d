/* What the emulator refuses or reports, and the files that it accepts. A GPU would hang or be lost over most
 * of these, so they run on the CPU alone. */
#include "support.h"

#include <pixfuse/kernel.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { WORDS = 256 };

/* Line 1 of "faults.cu" is the first kernel. */
static const char faults[] =
    "#define K(name) __global__ void name(unsigned *out, int n)\n"
    "#include <mma.h>\n"
    "#include <cooperative_groups.h>\n"
    "__constant__ unsigned weights[9];\n"
    "#line 1\n"
    "K(past_end) { out[blockIdx.x * 64 + threadIdx.x + n] = 1; }\n"
    "K(before_start) { out[0] = out[(int)threadIdx.x - n]; }\n"
    "K(past_tile) { __shared__ int tile[64], next[64]; tile[threadIdx.x + n] = next[0] = 1; __syncthreads();"
    "               out[0] = tile[n] + next[n]; }\n"
    "K(past_dynamic) { extern __shared__ uint4 rows[]; rows[threadIdx.x] = *(uint4 *)out; }\n"
    "K(past_constant) { out[0] = weights[threadIdx.x]; }\n"
    "K(misaligned) { ((float4 *)(out + n))->y = 1; }\n"
    "K(misaligned_shared) { __shared__ char bytes[64]; *(int *)(bytes + n) = 1; out[0] = bytes[out[1]]; }\n"
    "K(null_pointer) { *(unsigned *)(size_t)out[0] = n; }\n"
    "K(assembly) { if (n) asm volatile(\"mov.u32 %0, %%laneid;\" : \"=r\"(out[0])); asm(\"\" ::: "
    "\"memory\"); }\n"
    "K(tensor_cores) { nvcuda::wmma::fragment<nvcuda::wmma::accumulator, 16, 16, 16, float> sums; }\n"
    "K(grid_barrier) { cooperative_groups::this_grid().sync(); }\n"
    "K(two_barriers) { if (threadIdx.x < n) __syncthreads();\n"
    "                  else __syncthreads(); }\n"
    "K(warp_and_barrier) { if (threadIdx.x < n) out[0] = __shfl_sync(~0u, n, 0);\n"
    "                      __syncthreads(); }\n"
    "K(outside_mask) { __syncwarp(n); }\n"
    "K(asserts) { __syncthreads(); assert(blockIdx.x < 2 || threadIdx.x != n); }\n"
    "K(divides) { int x = blockIdx.x * blockDim.x + threadIdx.x; out[x] = 1000 / (x - n); }\n"
    "K(unbound) { out[0] = tex2D<float>(n, 0, 0); }\n"
    "K(reads_next) { __shared__ int row[64]; row[threadIdx.x] = n;"
    "                out[blockIdx.x * 64 + threadIdx.x] = row[min(threadIdx.x + 1, 63)]; }\n"
    "K(reads_last) { __shared__ int row[64]; row[threadIdx.x] = n;"
    "                out[blockIdx.x * 64 + threadIdx.x] = row[max((int)threadIdx.x - 1, 0)]; }\n"
    "K(waits_forever) { if (threadIdx.x == 0) while (atomicAdd(out, 0) == 0); }\n";

typedef struct rig {
    pxf_context *context;
    pxf_module module;
    unsigned words[WORDS]; /* as the last launch left them */
} rig;

static rig open_rig(const char *device, bool check, const char *source)
{
    rig on = {0};
    OK(pxf_context_create(&(pxf_context_options){.device = device, .check = check}, &on.context));
    OK(pxf_module_load_source(on.context, "faults.cu", source, NULL, &on.module));
    return on;
}

/* Four blocks of 64 threads, with 1,000 bytes of dynamic shared memory. */
static pxf_status launch(rig *on, const char *name, int n)
{
    pxf_kernel kernel;
    pxf_buffer out;
    OK(pxf_kernel_find(on->context, on->module, name, &kernel));
    OK(pxf_buffer_create(on->context, NULL, sizeof on->words, &out));
    const pxf_status status =
        PXF_LAUNCH(on->context, kernel, PXF_SHAPE(.grid = {4}, .block = {64}, .shared_bytes = 1000), out, n);
    OK(pxf_buffer_read(on->context, out, 0, on->words, sizeof on->words));
    OK(pxf_buffer_destroy(on->context, out));
    return status;
}

#define FAULTS(name, n, line, words)                                                                         \
    do {                                                                                                     \
        FAILS(launch(&on, name, n), PXF_ERROR_KERNEL, "faults.cu:" #line ": kernel '" name "', ");           \
        FAILS(PXF_ERROR_KERNEL, PXF_ERROR_KERNEL, words);                                                    \
    } while (0)

static void checks_name_the_access(void **state)
{
    (void)state;
    rig on = open_rig("cpu", true, faults);
    OK(launch(&on, "past_end", 0));
    FAULTS("past_end", 3, 1,
           "thread (61, 0, 0) of block (3, 0, 0): out-of-bounds write of 4 bytes at byte 1024 of the global "
           "buffer 'out', which has 1024 bytes");
    FAULTS("before_start", 2, 2, "read of 4 bytes at byte -8 of the global buffer 'out'");
    FAULTS("past_tile", 1, 3,
           "thread (63, 0, 0) of block (0, 0, 0): out-of-bounds write of 4 bytes at byte 256 of the shared "
           "variable 'tile'");
    FAULTS("past_dynamic", 0, 4, "at byte 992 of the dynamic shared memory, which has 1000 bytes");
    FAULTS("past_constant", 0, 5, "at byte 36 of the variable 'weights'");
    OK(launch(&on, "misaligned", 4));
    FAULTS("misaligned", 1, 6, "float4' at byte 4 of the global buffer 'out'");
    FAULTS("misaligned_shared", 2, 7,
           "misaligned access to a 'int' at byte 2 of the shared variable 'bytes'");
    FAULTS("null_pointer", 0, 8, "through a null pointer");
    pxf_context_destroy(on.context);
}

static void faults_are_reported(const char *device)
{
    rig on = open_rig(device, false, faults);
    OK(launch(&on, "assembly", 0));
    FAULTS("assembly", 1, 9, "inline PTX (asm) cannot run on the CPU");
    FAULTS("tensor_cores", 0, 10, "tensor-core code (wmma) cannot run on the CPU");
    FAULTS("grid_barrier", 0, 11, "a barrier over the whole grid cannot run");
    FAULTS("two_barriers", 40, 13,
           "deadlock: it waits at a barrier here, and thread (0, 0, 0) at a barrier at faults.cu:12");
    FAULTS("warp_and_barrier", 16, 14, "and thread (16, 0, 0) at a barrier at faults.cu:15");
    FAULTS("outside_mask", 1, 16, "the mask 0x00000001 of a warp operation leaves out the lane");
    FAULTS("asserts", 9, 17, "thread (9, 0, 0) of block (2, 0, 0): assertion failed: blockIdx.x < 2 ||");
    FAULTS("divides", 200, 18, "thread (8, 0, 0) of block (3, 0, 0): an integer is divided by zero");
    FAULTS("unbound", 77, 19, "a texture object is not bound");
    OK(launch(&on, "two_barriers", 64)); /* and the workers are none the worse */
    OK(launch(&on, "warp_and_barrier", 32));
    assert_int_equal(on.words[0], 32);
    pxf_context_destroy(on.context);
}

static void faults_on_the_cpu(void **state)
{
    (void)state;
    faults_are_reported("cpu");
}

static void faults_on_the_emulator(void **state)
{
    (void)state;
    faults_are_reported("emulate");
}

static int count_equal(const rig *on, unsigned wanted)
{
    int count = 0;
    for (int i = 0; i < WORDS; i++)
        count += on->words[i] == wanted;
    return count;
}

/* Each kernel runs twice, so that what the first left in shared memory would be right. */
static void the_emulator_shows_latent_faults(void **state)
{
    (void)state;
    rig on = open_rig("emulate", false, faults);
    for (int i = 0; i < 4; i++) {
        OK(launch(&on, i < 2 ? "reads_next" : "reads_last", 5));
        assert_in_range(count_equal(&on, 5), 1, WORDS - 100);
    }
    FAULTS("misaligned", 1, 6, "misaligned access");
    pxf_context_destroy(on.context);
}

static void endless_waiting_is_reported(void **state)
{
    (void)state;
    rig on = open_rig("cpu", false, faults);
    FAULTS("waits_forever", 0, 22, "seconds for memory to change");
    pxf_context_destroy(on.context);
}

static void host_code_needs_no_toolkit(void **state)
{
    (void)state;
    rig on =
        open_rig("cpu", false,
                 "#include <cuda_runtime.h>\n"
                 "#include <cuda/std/cstdint>\n"
                 "#include <thrust/device_vector.h>\n"
                 "#include <thrust/sort.h>\n"
                 "#include <vector>\n"
                 "using namespace std;\n"
                 "static thrust::device_vector<float> scratch(100);\n"
                 "static cudaDeviceProp n;\n"
                 "extern __shared__ int rows[];\n"
                 "extern __shared__ int rows[];\n"
                 "const int x = rand();\n"
                 "inline int blocks(int threads) { return threads / 64; }\n"
                 "struct Scale {\n"
                 "    int by;\n"
                 "    __device__ int operator()(int x) const { return x * by; }\n"
                 "    int grid() const { return blocks(by); }\n"
                 "    void upload(void *to) const { cudaMemcpy(to, this, 4, cudaMemcpyHostToDevice); }\n"
                 "};\n"
                 "__device__ cuda::std::uint8_t cudaClamp(int x) { return min(x, 255); }\n"
                 "template <class F, int add> __global__ void apply(unsigned *out, int n)\n"
                 "{ out[threadIdx.x] = cudaClamp(F{n}(threadIdx.x)) + add; }\n"
                 "template __global__ void apply<Scale, 1>(unsigned *, int);\n"
                 "struct Add { int by; __device__ int operator()(int x) const { return x + by; } };\n"
                 "template <class T, int by> __global__ void fill(unsigned *out, int n) { *out = sizeof(T) * "
                 "by + n; }\n"
                 "void start() { const int by = 2; fill<ushort4, 3><<<1, 1>>>(0, 0); fill<int, by><<<1, "
                 "1>>>(0, 0); }\n"
                 "void out(vector<unsigned *> &all) { apply<Scale, 2><<<1, 64, 0, 0>>>(all[0], 3); }\n"
                 "int main() { thrust::sort(scratch.begin(), scratch.end()); return cudaDeviceReset(); }\n");
    OK(launch(&on, "apply<Scale, 1>", 5));
    assert_int_equal(on.words[10], 51);
    OK(launch(&on, "apply<Scale, 2>", 5));
    assert_int_equal(on.words[63], 257);
    OK(launch(&on, "apply<Add, 0>", 5));
    assert_int_equal(on.words[10], 15);
    OK(launch(&on, "fill", 5));
    assert_int_equal(on.words[0], 29);
    pxf_context_destroy(on.context);
}

static void errors_name_the_line(void **state)
{
    (void)state;
    static const char *const sources[] = {
        "\n\n__global__ void k(int *p) { *p = missing; }",
        "\n\n__global__ void k(int *p { }",
        "\n\n#include \"absent.h\"",
        "\n\n#include <cub/cub.cuh>",
        "__global__ void k(int *p)\n{\n    *p = (int)1.5f + ; }",
    };
    pxf_context *context;
    pxf_module module;
    OK(pxf_context_create(&(pxf_context_options){.device = "cpu"}, &context));
    for (int i = 0; i < COUNT(sources); i++)
        FAILS(pxf_module_load_source(context, "wrong.cu", sources[i], NULL, &module), PXF_ERROR_COMPILE,
              "wrong.cu:3:");
    pxf_context_destroy(context);
}

int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(checks_name_the_access),      cmocka_unit_test(faults_on_the_cpu),
        cmocka_unit_test(faults_on_the_emulator),      cmocka_unit_test(the_emulator_shows_latent_faults),
        cmocka_unit_test(endless_waiting_is_reported), cmocka_unit_test(host_code_needs_no_toolkit),
        cmocka_unit_test(errors_name_the_line),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
