/* What the GStreamer element adds to a chain's own time, at 1080p: on the CPU, and on CUDA memory where there
 * is a GPU. */
#include <gst/check/gstharness.h>
#include <pixfuse/pixfuse.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define CAPS ",format=NV12,width=1920,height=1080,framerate=30/1"
#define SYSTEM_CAPS "video/x-raw" CAPS
#define CUDA_CAPS "video/x-raw(memory:CUDAMemory)" CAPS

enum { RING = 24, TURNS = 3, MOST_SAMPLES = 1000 };
static const double turn_seconds = 0.15;
static const pxf_image_desc desc = {PXF_FORMAT_NV12, 1920, 1080};

static double now_us(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return 1e6 * (double)now.tv_sec + 1e-3 * (double)now.tv_nsec;
}

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *samples, int count)
{
    qsort(samples, (size_t)count, sizeof *samples, by_size);
    return samples[count / 2];
}

static GstHarness *open_element(const char *chain, gboolean cuda, const char *input, GstHarness *neighbour)
{
    g_autoptr(GstElement) element = gst_object_ref_sink(
        gst_element_factory_make_full("pixfuse", "chain", chain, "device", cuda ? "cuda" : "cpu", NULL));
    if (cuda && neighbour) {
        g_autoptr(GstQuery) query = gst_query_new_context("gst.cuda.context");
        GstContext *context = NULL;
        if (gst_pad_peer_query(neighbour->sinkpad, query))
            gst_query_parse_context(query, &context);
        gst_element_set_context(element, context);
    }
    GstHarness *harness = gst_harness_new_with_element(element, "sink", "src");
    gst_harness_set_sink_caps_str(harness, cuda ? "video/x-raw(memory:CUDAMemory)" : "video/x-raw");
    gst_harness_set_src_caps_str(harness, input);
    return harness;
}

/* From the push of a frame to the pull of its result. */
static double time_element(GstHarness *harness, GstBuffer **ring)
{
    double samples[MOST_SAMPLES], begun = now_us();
    int count = 0;
    while (count < MOST_SAMPLES && (count < 3 || now_us() - begun < 1e6 * turn_seconds)) {
        double start = now_us();
        gst_buffer_unref(gst_harness_push_and_pull(harness, gst_buffer_ref(ring[count % RING])));
        samples[count++] = now_us() - start;
    }
    return median(samples, count);
}

static void compare(pxf_context *context, const char *text, gboolean cuda, GstHarness *source,
                    GstBuffer **ring)
{
    GstHarness *harness = open_element(text, cuda, cuda ? CUDA_CAPS : SYSTEM_CAPS, source);
    pxf_chain chain = {0};
    double alone[TURNS] = {0}, inside[TURNS];
    pxf_chain_create(context, text, &chain);
    for (int turn = 0; turn < TURNS; turn++) {
        if (pxf_chain_bench(context, chain, &desc, 1, turn_seconds, &alone[turn]) != PXF_OK)
            g_error("%s", pxf_error_message());
        inside[turn] = time_element(harness, ring);
    }
    double ours = median(inside, TURNS), bare = median(alone, TURNS);
    printf("  %-5s %-34s bench %9.1f us, element %9.1f us: ", cuda ? "cuda" : "cpu", text, bare, ours);
    printf(cuda ? "%+.1f us (target: under 50)\n" : "%+.1f%% (target: under 5)\n",
           cuda ? ours - bare : 100 * (ours / bare - 1));
    fflush(stdout);
    gst_harness_teardown(harness);
}

static void compare_all(pxf_context *context, gboolean cuda)
{
    static const char *const chains[] = {"adjust(saturation=1.2) | invert", "resize(1280, 720) | unsharp",
                                         "denoise"};
    GstBuffer *ring[RING];
    GstHarness *source = open_element("noise(15)", cuda, SYSTEM_CAPS, NULL);
    for (int i = 0; i < RING; i++) {
        GstBuffer *gray = gst_buffer_new_allocate(NULL, (gsize)desc.width * desc.height * 3 / 2, NULL);
        gst_buffer_memset(gray, 0, 128, G_MAXSIZE);
        ring[i] = gst_harness_push_and_pull(source, gray);
    }
    for (gsize i = 0; i < G_N_ELEMENTS(chains); i++)
        compare(context, chains[i], cuda, source, ring);
    for (int i = 0; i < RING; i++)
        gst_buffer_unref(ring[i]);
    gst_harness_teardown(source);
}

/* argv[1] may name one device, and argv[2] the plug-in. */
int main(int argc, char **argv)
{
    g_setenv("GST_REGISTRY_DISABLE", "yes", TRUE);
    gst_init(NULL, NULL);
    g_autoptr(GstPlugin) plugin = gst_plugin_load_file(argc > 2 ? argv[2] : PLUGIN, NULL);
    if (!plugin)
        return 1;
    puts("The GStreamer element, nv12 1080p");
    for (int cuda = 0; cuda < 2; cuda++) {
        const char *device = cuda ? "cuda" : "cpu";
        pxf_context *context = NULL;
        if (argc > 1 && !g_str_equal(argv[1], device))
            continue;
        if (pxf_context_create(&(pxf_context_options){.device = device}, &context) != PXF_OK)
            printf("  %s skipped: %s\n", device, pxf_error_message());
        else
            compare_all(context, cuda);
        pxf_context_destroy(context);
    }
    return 0;
}
