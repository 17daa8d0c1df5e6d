/* usage: time_element DEVICE MEMORY WIDTH HEIGHT CHAIN [PLUGIN]
 *
 * Prints the microseconds that the GStreamer element takes over a frame of I420, in "host" or "device"
 * memory. */
#include <gst/check/gstharness.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define SYSTEM "video/x-raw"
#define CUDA "video/x-raw(memory:CUDAMemory)"

enum { RING = 24, MOST_SAMPLES = 1000 };
static const double seconds = 0.1;

typedef struct job {
    const char *device, *memory;
    int width, height;
} job;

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

static GstHarness *open_element(const job *j, const char *chain, const char *input, GstHarness *neighbour)
{
    g_autoptr(GstElement) element = gst_object_ref_sink(
        gst_element_factory_make_full("pixfuse", "chain", chain, "device", j->device, NULL));
    g_autofree char *caps =
        g_strdup_printf("%s,format=I420,width=%d,height=%d,framerate=30/1", input, j->width, j->height);
    if (neighbour && g_str_equal(input, CUDA)) {
        g_autoptr(GstQuery) query = gst_query_new_context("gst.cuda.context");
        GstContext *context = NULL;
        if (gst_pad_peer_query(neighbour->sinkpad, query))
            gst_query_parse_context(query, &context);
        gst_element_set_context(element, context);
    }
    GstHarness *harness = gst_harness_new_with_element(element, "sink", "src");
    gst_harness_set_sink_caps_str(harness, j->memory);
    gst_harness_set_src_caps_str(harness, caps);
    return harness;
}

/* From the push of a frame to the pull of its result. */
static double time_frames(GstHarness *harness, GstBuffer **ring)
{
    double samples[MOST_SAMPLES];
    int count = 0;
    gst_buffer_unref(gst_harness_push_and_pull(harness, gst_buffer_ref(ring[RING - 1])));
    for (double begun = now_us(); count < MOST_SAMPLES && (count < 5 || now_us() - begun < 1e6 * seconds);
         count++) {
        double start = now_us();
        gst_buffer_unref(gst_harness_push_and_pull(harness, gst_buffer_ref(ring[count % RING])));
        samples[count] = now_us() - start;
    }
    qsort(samples, (size_t)count, sizeof *samples, by_size);
    return samples[count / 2];
}

int main(int argc, char **argv)
{
    g_setenv("GST_REGISTRY_DISABLE", "yes", TRUE);
    gst_init(NULL, NULL);
    g_autoptr(GstPlugin) plugin = argc < 6 ? NULL : gst_plugin_load_file(argc > 6 ? argv[6] : PLUGIN, NULL);
    if (!plugin)
        return 1;
    const job j = {argv[1], g_str_equal(argv[2], "device") ? CUDA : SYSTEM, (int)strtol(argv[3], NULL, 10),
                   (int)strtol(argv[4], NULL, 10)};
    GstBuffer *ring[RING];
    GstHarness *source = open_element(&j, "noise(15)", SYSTEM, NULL);
    g_autoptr(GstBuffer) gray = gst_buffer_new_allocate(NULL, (gsize)j.width * j.height * 3 / 2, NULL);
    gst_buffer_memset(gray, 0, 128, G_MAXSIZE);
    for (int i = 0; i < RING; i++)
        ring[i] = gst_harness_push_and_pull(source, gst_buffer_ref(gray));
    GstHarness *harness = open_element(&j, argv[5], j.memory, source);
    printf("%.1f\n", time_frames(harness, ring));
    gst_harness_teardown(harness);
    for (int i = 0; i < RING; i++)
        gst_buffer_unref(ring[i]);
    gst_harness_teardown(source);
    return 0;
}
