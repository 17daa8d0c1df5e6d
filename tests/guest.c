/* A host program that opens the library at run time, for test_guest.py: guest LIBRARY DEVICE SCENARIO. It
 * prints only failures. */
#include <dlfcn.h>
#include <glob.h>
#include <malloc.h>
#include <pixfuse/pixfuse.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define EXPECT(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))
#define PXF(name, ...) ((__typeof__(pxf_##name) *)dlsym(library, "pxf_" #name))(__VA_ARGS__)
#define CU(name, ...) EXPECT(((name *)dlsym(driver, #name))(__VA_ARGS__) == 0)

typedef int cuInit(unsigned flags), cuCtxGetCurrent(void **context),
    cuCtxCreate_v2(void **context, unsigned flags, int card),
    cuDevicePrimaryCtxRetain(void **context, int card);

enum { SIDE = 64, BYTES = SIDE * SIDE, PATIENCE_SECONDS = 600 };

static const char *path, *device;
static void *library, *driver;
static int thread_count = 2;

static _Noreturn void fail(const char *condition, int line)
{
    const char *(*message)(void) = library ? dlsym(library, "pxf_error_message") : NULL;
    fprintf(stderr, "line %d: %s: %s\n", line, condition, message ? message() : "");
    _exit(1);
}

static void load(void)
{
    EXPECT((library = dlopen(path, RTLD_NOW)));
}

static pxf_context *open_context(const char *name, void *cuda_context)
{
    pxf_context *context;
    EXPECT(PXF(context_create,
               &(pxf_context_options){.device = name, .threads = thread_count, .cuda_context = cuda_context},
               &context) == PXF_OK);
    return context;
}

static void blur(pxf_context *context, const char *text, unsigned char pixels[BYTES])
{
    pxf_chain chain;
    pxf_image image;
    for (int i = 0; i < BYTES; i++)
        pixels[i] = (unsigned char)(i * i % 251);
    EXPECT(PXF(chain_create, context, text, &chain) == PXF_OK);
    EXPECT(PXF(image_wrap, context, &(pxf_image_desc){PXF_FORMAT_GRAY, SIDE, SIDE}, &(pxf_planes){{pixels}},
               PXF_MEMORY_HOST, &image) == PXF_OK);
    EXPECT(PXF(chain_run, context, chain, image, &image) == PXF_OK);
    EXPECT(PXF(image_destroy, context, image) == PXF_OK && PXF(chain_destroy, context, chain) == PXF_OK);
    EXPECT(abs(pixels[BYTES / 2 + SIDE / 2] - 125) < 60);
}

static void *use(void *context)
{
    unsigned char pixels[BYTES];
    blur(context, "gaussian(2)", pixels);
    return NULL;
}

static void use_once(const char *name)
{
    pxf_context *context = open_context(name, NULL);
    use(context);
    PXF(context_destroy, context);
}

static size_t count_files(const char *pattern)
{
    glob_t found;
    EXPECT(glob(pattern, 0, NULL, &found) == 0);
    size_t count = found.gl_pathc;
    globfree(&found);
    return count;
}

static void loading_does_nothing(void)
{
    struct sigaction before[NSIG] = {0}, after;
    for (int i = 1; i < NSIG; i++)
        sigaction(i, NULL, &before[i]);
    load();
    EXPECT(count_files("/proc/self/task/*") == 1);
    use_once("cpu");
    EXPECT(!dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD));
    use_once(device);
    for (int i = 1; i < NSIG; i++)
        EXPECT(sigaction(i, NULL, &after) != 0 || after.sa_handler == before[i].sa_handler);
}

typedef struct job {
    pxf_context *context;
    const char *chain;
    unsigned char serial[BYTES];
} job;

static void *repeat(void *data)
{
    job *j = data;
    unsigned char pixels[BYTES];
    for (int round = 0; round < (strcmp(device, "emulate") == 0 ? 50 : 1000); round++) {
        blur(j->context, j->chain, pixels);
        EXPECT(memcmp(pixels, j->serial, BYTES) == 0);
    }
    return NULL;
}

/* Two sigmas on one context, and a third on another. */
static void threads_share_nothing(void)
{
    load();
    pxf_context *shared = open_context(device, NULL);
    job jobs[] = {
        {shared, "gaussian(1.7)"}, {shared, "gaussian(2)"}, {open_context(device, NULL), "gaussian(1.8)"}};
    pthread_t threads[3];
    for (int i = 0; i < 3; i++)
        blur(jobs[i].context, jobs[i].chain, jobs[i].serial);
    EXPECT(memcmp(jobs[0].serial, jobs[1].serial, BYTES) != 0);
    for (int i = 0; i < 3; i++)
        EXPECT(pthread_create(&threads[i], NULL, repeat, &jobs[i]) == 0);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
    PXF(context_destroy, shared);
    PXF(context_destroy, jobs[2].context);
}

static void *current_cuda_context(void)
{
    void *current;
    CU(cuCtxGetCurrent, &current);
    return current;
}

static void *use_with_no_cuda_context(void *context)
{
    use(context);
    EXPECT(!current_cuda_context());
    return NULL;
}

static void the_cuda_context_is_left_alone(void)
{
    void *adopted, *mine;
    load();
    EXPECT((driver = dlopen("libcuda.so.1", RTLD_NOW)));
    CU(cuInit, 0);
    CU(cuCtxCreate_v2, &adopted, 0, 0);
    CU(cuCtxCreate_v2, &mine, 0, 0);
    pxf_context *contexts[] = {open_context(device, NULL), open_context(device, adopted)};
    for (int i = 0; i < 2; i++) {
        pthread_t thread;
        use(contexts[i]);
        EXPECT(current_cuda_context() == mine);
        EXPECT(pthread_create(&thread, NULL, use_with_no_cuda_context, contexts[i]) == 0 &&
               pthread_join(thread, NULL) == 0);
        PXF(context_destroy, contexts[i]);
        EXPECT(current_cuda_context() == mine);
    }
}

/* True in the child. The parent waits for it to succeed. */
static bool in_child(void)
{
    int status;
    pid_t child = fork();
    if (child == 0)
        alarm(PATIENCE_SECONDS);
    else
        EXPECT(child > 0 && waitpid(child, &status, 0) == child && status == 0);
    return child == 0;
}

static void a_child_may_be_first_to_use_the_device(void)
{
    load();
    use_once("cpu");
    if (in_child()) {
        use_once(device);
        _exit(0);
    }
}

static void a_child_gets_a_prompt_error(void)
{
    load();
    pxf_context *context = open_context(device, NULL), *fresh;
    use(context);
    if (in_child()) {
        pxf_chain chain;
        EXPECT(PXF(chain_create, context, "invert", &chain) == PXF_ERROR_DEVICE &&
               strstr(PXF(error_message, ), "fork"));
        PXF(context_destroy, context);
        if (strncmp(device, "cuda", 4) == 0)
            EXPECT(PXF(context_create, &(pxf_context_options){.device = device}, &fresh) ==
                       PXF_ERROR_DEVICE &&
                   strstr(PXF(error_message, ), "fork"));
        use_once("cpu");
        _exit(0);
    }
    use(context);
    PXF(context_destroy, context);
}

static void exit_with_live_objects(void)
{
    static pxf_context *volatile alive;
    pxf_image image;
    load();
    alive = open_context(device, NULL);
    use(alive);
    EXPECT(PXF(image_create, alive, &(pxf_image_desc){PXF_FORMAT_NV12, 1920, 1080}, &image) == PXF_OK);
}

/* Exact only with malloc's thread cache off, as test_guest.py has it. */
static size_t heap_bytes(void)
{
    return mallinfo2().uordblks + mallinfo2().hblkhd;
}

static void unloading_leaks_nothing(void)
{
    enum { WARM_UP = 20, ROUNDS = 50, SLACK_BYTES = 32 << 10 };
    size_t bytes = 0, files = 0, threads = 0;
    /* If a worker happens to run an emulated block, the C library keeps its thread-local shared memory until
     * the next thread starts. */
    if (strcmp(device, "emulate") == 0)
        thread_count = 1;
    if (strncmp(device, "cuda", 4) == 0) { /* or the driver would start afresh each time, which is slow */
        void *primary;
        EXPECT((driver = dlopen("libcuda.so.1", RTLD_NOW)));
        CU(cuInit, 0);
        CU(cuDevicePrimaryCtxRetain, &primary, 0);
    }
    for (int round = 0; round < WARM_UP + ROUNDS; round++) {
        if (round == WARM_UP) {
            bytes = heap_bytes();
            files = count_files("/proc/self/fd/*");
            threads = count_files("/proc/self/task/*");
        }
        load();
        use_once(device);
        dlclose(library);
        library = NULL;
        EXPECT(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
    }
    EXPECT(heap_bytes() <= bytes + SLACK_BYTES);
    EXPECT(count_files("/proc/self/fd/*") == files);
    EXPECT(count_files("/proc/self/task/*") <=
           threads + ROUNDS / 2); /* joined threads are listed for a moment longer */
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } scenarios[] = {
        {"load", loading_does_nothing},
        {"threads", threads_share_nothing},
        {"context", the_cuda_context_is_left_alone},
        {"fork-first", a_child_may_be_first_to_use_the_device},
        {"fork-after", a_child_gets_a_prompt_error},
        {"exit", exit_with_live_objects},
        {"unload", unloading_leaks_nothing},
    };
    EXPECT(argc == 4);
    path = argv[1];
    device = argv[2];
    for (size_t i = 0; i < sizeof scenarios / sizeof *scenarios; i++)
        if (strcmp(argv[3], scenarios[i].name) == 0) {
            scenarios[i].run();
            return 0;
        }
    return 2;
}
