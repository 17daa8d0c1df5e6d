/* usage: soak DEVICE IMAGES LAUNCHES [CHAINS]
 *
 * Eight threads, two to a context, filter images of many sizes and launch a kernel. Each image is done
 * several times, and must come out the same; every launch must be counted; and memory must stay flat. CHAINS
 * keeps to the first few of the list. */
#include <pixfuse/kernel.h>

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#define COUNT(array) ((int)(sizeof(array) / sizeof((array)[0])))
#define MUST(call) need((call) == PXF_OK, #call)

/* Every built-in filter, and both ways of those that change their schedule with the radius. */
static const char *const chains[] = {
    "gaussian(1.5) | invert",
    "resize(width=50)",
    "median(1) | equalize",
    "nlmeans",
    "denoise",
    "knn",
    "unsharp | adjust(gamma=2) | threshold(99)",
    "box(2) | sobel",
    "box(30)",
    "convolve((1, 2, 1, 2, 4, 2, 1, 2, 1))",
    "median(2)",
    "median(5)",
    "bilateral(3, 20, 2)",
    "erode(1) | dilate(3)",
    "erode(30)",
    "crop(2, 2, 6, 4) | pad(16, 12, 6, 8) | flip",
    "transpose | rotate(20)",
    "warp((1, 0.1, 0, 0, 1, 0)) | resize(170, 140, method=bicubic)",
    "deinterlace | noise(5)",
    "tonemap | lut(\"tests/samples/warm.cube\") | format(yuv420p10)",
    "format(rgb24) | normalize((0.5, 0.4, 0.3), (1, 2, 3))",
    "blend([invert]) | overlay([flip]) | split(in0)",
    "gaussian(12)", /* last: on a GPU, images this small need many kernels for it */
};
static const pxf_format formats[] = {PXF_FORMAT_NV12, PXF_FORMAT_RGB24, PXF_FORMAT_GRAYF32};
static const char source[] = "__global__ void count(unsigned *total, int step) { atomicAdd(total, step); }";

enum { THREADS = 8, ROUNDS = 5, SHORTEST = 10, LONGEST = 200, MOST_BYTES = LONGEST * LONGEST * 16 };
enum { HEAP_SLACK_KIB = 2 << 10, RESIDENT_SLACK_KIB = 32 << 10 };

typedef struct worker {
    pthread_t thread;
    int number;
    pxf_context *context;
    pxf_chain chains[COUNT(chains)];
    pxf_kernel kernel;
    pxf_buffer total;
    unsigned char result[MOST_BYTES];
} worker;

static struct {
    int chain_count;
    size_t pool_bytes;
    long images, launches; /* in a round; launches are for each thread */
    uint64_t *hashes;      /* for each image, from the first round */
    float pixels[LONGEST * LONGEST];
} job;

static void need(bool holds, const char *what)
{
    if (holds)
        return;
    fprintf(stderr, "soak: failed: %s (last error: %s)\n", what, pxf_error_message());
    _Exit(1);
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15U;
    return hash ^ hash >> 29;
}

static void filter_image(worker *self, long index)
{
    const uint64_t dice = mix(mix(1, (uint64_t)index), 2);
    const pxf_chain chain = self->chains[index % job.chain_count];
    pxf_image_desc desc = {.format = formats[index / job.chain_count % COUNT(formats)],
                           .width = SHORTEST + (int)(dice % (LONGEST - SHORTEST)),
                           .height = SHORTEST + (int)((dice >> 32) % (LONGEST - SHORTEST))};
    pxf_image src, dst = {0};
    pxf_layout layout;
    MUST(pxf_image_wrap(self->context, &desc, &(pxf_planes){.data = {job.pixels}}, PXF_MEMORY_HOST, &src));
    MUST(pxf_chain_reset(self->context, chain, 0));
    MUST(pxf_chain_run(self->context, chain, src, &dst));
    MUST(pxf_image_describe(self->context, dst, &desc, NULL, NULL));
    MUST(pxf_image_layout(&desc, &layout));
    need(layout.bytes <= sizeof self->result, "the result fits");
    MUST(pxf_image_download(self->context, dst, &(pxf_planes){.data = {self->result}}));
    MUST(pxf_image_destroy(self->context, src));
    MUST(pxf_image_destroy(self->context, dst));
    uint64_t hash = 1;
    for (size_t i = 0; i < layout.bytes; i++)
        hash = mix(hash, self->result[i]);
    need(!job.hashes[index] || job.hashes[index] == hash, chains[index % job.chain_count]);
    job.hashes[index] = hash;
}

/* A worker has the same images in every round, so each round ends with the same plans in the caches. */
static void *work(void *data)
{
    worker *self = data;
    for (long launched = 0, index = self->number; index < job.images || launched < job.launches;
         index += THREADS) {
        if (index < job.images)
            filter_image(self, index);
        for (int i = 0; i < 10 && launched < job.launches; i++, launched++)
            MUST(PXF_LAUNCH(self->context, self->kernel, PXF_SHAPE(.grid = {2}, .block = {1}), self->total,
                            1));
    }
    return NULL;
}

static void start(worker *self, const char *device, const worker *partner)
{
    if (partner) {
        self->context = partner->context;
    } else {
        const pxf_context_options options = {.device = device, .threads = 3, .pool_bytes = job.pool_bytes};
        pxf_module module;
        MUST(pxf_context_create(&options, &self->context));
        MUST(pxf_module_load_source(self->context, "count.cu", source, NULL, &module));
    }
    for (int i = 0; i < job.chain_count; i++)
        MUST(pxf_chain_create(self->context, chains[i], &self->chains[i]));
    MUST(pxf_kernel_find(self->context, (pxf_module){0}, "count", &self->kernel));
    MUST(pxf_buffer_create(self->context, NULL, sizeof(unsigned), &self->total));
}

static void finish(const worker *self, bool last_of_context)
{
    unsigned total;
    pxf_context_info info;
    MUST(pxf_buffer_read(self->context, self->total, 0, &total, sizeof total));
    need(total == job.launches * ROUNDS * 2, "every launch ran");
    MUST(pxf_buffer_destroy(self->context, self->total));
    for (int i = 0; i < job.chain_count; i++)
        MUST(pxf_chain_destroy(self->context, self->chains[i]));
    if (!last_of_context)
        return;
    MUST(pxf_context_describe(self->context, &info));
    need(info.bytes_in_use == 0, "all of the device's memory is given back");
    need(info.bytes_idle <= job.pool_bytes, "the pool keeps to its limit");
    pxf_context_destroy(self->context);
}

/* In KiB. */
typedef struct footprint {
    long heap;     /* allocated now, outside the pools */
    long resident; /* the most so far, which includes the driver's and what the allocator keeps */
} footprint;

static footprint measure(const worker *workers)
{
    const struct mallinfo2 heap = mallinfo2();
    long bytes = (long)(heap.uordblks + heap.hblkhd);
    for (int i = 0; i < THREADS; i += 2) {
        pxf_context_info info;
        MUST(pxf_context_describe(workers[i].context, &info));
        bytes -= strncmp(info.device, "cuda", 4) == 0 ? 0 : (long)(info.bytes_idle + info.bytes_in_use);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (footprint){bytes >> 10, usage.ru_maxrss};
}

static void run_round(worker *workers)
{
    for (int i = 0; i < THREADS; i++) {
        workers[i].number = i;
        need(pthread_create(&workers[i].thread, NULL, work, &workers[i]) == 0, "a thread starts");
    }
    for (int i = 0; i < THREADS; i++)
        pthread_join(workers[i].thread, NULL);
}

int main(int argc, char **argv)
{
    static worker workers[THREADS];
    need(argc == 4 || argc == 5, "usage: soak DEVICE IMAGES LAUNCHES [CHAINS]");
    job.images = strtol(argv[2], NULL, 10) / ROUNDS;
    job.launches = strtol(argv[3], NULL, 10) / ROUNDS / THREADS;
    job.chain_count = argc == 5 ? (int)strtol(argv[4], NULL, 10) : COUNT(chains);
    need(job.images > 0 && job.chain_count > 0 && job.chain_count <= COUNT(chains), "sensible counts");
    job.pool_bytes = (strncmp(argv[1], "cuda", 4) == 0 ? 32 : 2) << 20; /* a GPU is slow to free memory */
    job.hashes = calloc((size_t)job.images, sizeof *job.hashes);
    need(job.hashes, "memory");
    for (int i = 0; i < COUNT(job.pixels); i++)
        job.pixels[i] = (float)(mix(mix(3, (uint64_t)i), 4) >> 40) / (1 << 24);
    for (int i = 0; i < THREADS; i++)
        start(&workers[i], argv[1], i % 2 ? &workers[i - 1] : NULL);

    footprint after[ROUNDS];
    for (int round = 0; round < ROUNDS; round++) {
        run_round(workers);
        after[round] = measure(workers);
        printf("%s: %ld images, %ld launches, heap %ld KiB, resident %ld KiB\n", argv[1],
               (round + 1) * job.images, (round + 1) * job.launches * THREADS, after[round].heap,
               after[round].resident);
        fflush(stdout);
    }
    for (int i = 0; i < THREADS; i++)
        finish(&workers[i], i % 2);
    free(job.hashes);
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) /* these keep what is freed */
    const footprint *last = &after[ROUNDS - 1], *warm = last - 2;
    need(last->heap - warm->heap < HEAP_SLACK_KIB, "the heap is flat");
    /* This is for the driver's memory. Elsewhere it shows only how malloc's arenas happened to fill. */
    if (strncmp(argv[1], "cuda", 4) == 0)
        need(last->resident - warm->resident < RESIDENT_SLACK_KIB, "resident memory is flat");
#endif
    return 0;
}
