/* The GStreamer element, in GStreamer's harness. */
#include "support.h"

#include <gst/check/gstharness.h>
#include <gst/controller/controller.h>
#include <gst/video/video.h>
#include <malloc.h>
#include <string.h>

#define GRAY(width, height) "video/x-raw,format=GRAY8,framerate=25/1,width=" #width ",height=" #height
#define TEMPORAL "nlmeans(h=1, search=3, frames=2)"
#define FRAME (GST_SECOND / 25)

typedef struct rig {
    GstHarness *harness;
    GstElement *element;
    GstBus *bus;
    int pushed;
} rig;

static rig start(const char *chain, const char *caps)
{
    rig r = {.element = gst_element_factory_make_full("pixfuse", "chain", chain, "device", "cpu", "threads",
                                                      2, NULL),
             .bus = gst_bus_new()};
    gst_element_set_bus(gst_object_ref_sink(r.element), r.bus);
    r.harness = gst_harness_new_with_element(r.element, "sink", "src");
    gst_harness_set_src_caps_str(r.harness, caps);
    return r;
}

static void finish(rig *r)
{
    gst_harness_teardown(r->harness);
    gst_bus_set_flushing(r->bus, TRUE);
    gst_object_unref(r->element);
    gst_object_unref(r->bus);
}

static GstVideoInfo info_at(GstPad *pad)
{
    GstVideoInfo info;
    gst_video_info_init(&info);
    g_autoptr(GstCaps) caps = gst_pad_get_current_caps(pad);
    assert_true(caps && gst_video_info_from_caps(&info, caps));
    return info;
}

static GstBuffer *flat_frame(rig *r, guint8 level)
{
    GstBuffer *buffer = gst_buffer_new_allocate(NULL, info_at(r->harness->srcpad).size, NULL);
    gst_buffer_memset(buffer, 0, level, G_MAXSIZE);
    GST_BUFFER_PTS(buffer) = (guint64)r->pushed++ * FRAME;
    GST_BUFFER_DURATION(buffer) = FRAME;
    return buffer;
}

static void push(rig *r, guint8 level)
{
    assert_int_equal(gst_harness_push(r->harness, flat_frame(r, level)), GST_FLOW_OK);
}

static int byte_at(GstBuffer *buffer, gsize offset)
{
    guint8 byte = 0;
    assert_int_equal(gst_buffer_extract(buffer, offset, &byte, 1), 1);
    return byte;
}

static void expect_frame(rig *r, int number, int level, gsize bytes)
{
    g_autoptr(GstBuffer) buffer = gst_harness_try_pull(r->harness);
    assert_non_null(buffer);
    assert_int_equal(GST_BUFFER_PTS(buffer), (guint64)number * FRAME);
    assert_int_equal(GST_BUFFER_DURATION(buffer), FRAME);
    assert_int_equal(gst_buffer_get_size(buffer), bytes);
    assert_int_equal(byte_at(buffer, bytes - 1), level);
}

static void expect_message(rig *r, GstMessageType type, const char *words)
{
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(r->bus, type);
    g_autoptr(GError) error = NULL;
    assert_non_null(message);
    (type == GST_MESSAGE_ERROR ? gst_message_parse_error : gst_message_parse_warning)(message, &error, NULL);
    assert_non_null(strstr(error->message, words));
}

static void strides_in_video_meta_are_honoured(G_GNUC_UNUSED void **state)
{
    enum { STRIDE = 11, OFFSET = 5 };
    guint8 bytes[OFFSET + 2 * STRIDE];
    for (int i = 0; i < COUNT(bytes); i++)
        bytes[i] = (guint8)i;
    rig r = start("flip", GRAY(4, 2));
    GstBuffer *input = gst_buffer_new_memdup(bytes, sizeof bytes);
    gst_buffer_add_video_meta_full(input, 0, GST_VIDEO_FORMAT_GRAY8, 4, 2, 1, (gsize[4]){OFFSET},
                                   (gint[4]){STRIDE});
    g_autoptr(GstBuffer) output = gst_harness_push_and_pull(r.harness, input);
    assert_int_equal(gst_buffer_memcmp(output, 0, (guint8[]){8, 7, 6, 5, 19, 18, 17, 16}, 8), 0);
    finish(&r);
}

static void colorimetry_is_honoured(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *colorimetry;
        int red, green;
    } cases[] = {{"bt601", 254, 0}, {"bt709", 255, 24}, {"1:4:0:0", 238, 14}};
    for (int i = 0; i < COUNT(cases); i++) {
        g_autofree gchar *caps =
            g_strconcat("video/x-raw,format=YUY2,width=2,height=1,colorimetry=", cases[i].colorimetry, NULL);
        rig r = start("format(rgba)", caps);
        g_autoptr(GstBuffer) output =
            gst_harness_push_and_pull(r.harness, gst_buffer_new_memdup((guint8[]){81, 90, 81, 240}, 4));
        assert_true(abs(byte_at(output, 0) - cases[i].red) <= 1 &&
                    abs(byte_at(output, 1) - cases[i].green) <= 1);
        GstVideoInfo info = info_at(r.harness->sinkpad);
        assert_int_equal(GST_VIDEO_INFO_FORMAT(&info), GST_VIDEO_FORMAT_RGBA);
        assert_int_equal(info.colorimetry.range, GST_VIDEO_COLOR_RANGE_0_255);
        finish(&r);
    }
}

static void caps_follow_the_chain_and_downstream(G_GNUC_UNUSED void **state)
{
    rig r = start(
        "deinterlace | tonemap",
        "video/x-raw,format=P010_10LE,width=16,height=8,colorimetry=bt2100-pq,interlace-mode=interleaved");
    gst_harness_set_sink_caps_str(r.harness, "video/x-raw,format={GRAY8,RGB,NV12,I420_12LE}");
    GstBuffer *input = flat_frame(&r, 128);
    GST_BUFFER_FLAG_SET(input, GST_VIDEO_BUFFER_FLAG_INTERLACED);
    g_autoptr(GstBuffer) output = gst_harness_push_and_pull(r.harness, input);
    GstVideoInfo info = info_at(r.harness->sinkpad);
    assert_true(GST_VIDEO_INFO_IS_YUV(&info) && !GST_VIDEO_INFO_IS_INTERLACED(&info));
    assert_int_equal(info.colorimetry.primaries, GST_VIDEO_COLOR_PRIMARIES_BT709);
    assert_int_not_equal(info.colorimetry.transfer, GST_VIDEO_TRANSFER_SMPTE2084);
    assert_false(GST_BUFFER_FLAG_IS_SET(output, GST_VIDEO_BUFFER_FLAG_INTERLACED));
    finish(&r);
}

static void the_pixel_aspect_follows_the_geometry(G_GNUC_UNUSED void **state)
{
    static const struct {
        const char *chain, *downstream;
        int n, d;
    } cases[] = {{"invert", "video/x-raw", 4, 3},
                 {"resize(12, 8)", "video/x-raw", 4, 3},
                 {"transpose", "video/x-raw", 3, 4},
                 {"resize(32, 16)", "video/x-raw,pixel-aspect-ratio=1/1", 1, 1}};
    for (int i = 0; i < COUNT(cases); i++) {
        rig r = start(cases[i].chain, GRAY(24, 16) ",pixel-aspect-ratio=4/3");
        gst_harness_set_sink_caps_str(r.harness, cases[i].downstream);
        push(&r, 1);
        GstVideoInfo info = info_at(r.harness->sinkpad);
        assert_true(info.par_n == cases[i].n && info.par_d == cases[i].d);
        finish(&r);
    }
}

static void held_frames_come_out_at_new_caps_and_at_the_end(G_GNUC_UNUSED void **state)
{
    rig r = start(TEMPORAL, GRAY(8, 8));
    assert_int_equal(gst_harness_query_latency(r.harness), 2 * FRAME);
    for (int i = 0; i < 6; i++) {
        if (i == 3)
            gst_harness_set_src_caps_str(r.harness, GRAY(16, 4));
        push(&r, (guint8)(40 * i));
    }
    assert_int_equal(gst_harness_buffers_received(r.harness), 4);
    assert_true(gst_harness_push_event(r.harness, gst_event_new_eos()));
    for (int i = 0; i < 6; i++)
        expect_frame(&r, i, 40 * i, 64);
    assert_int_equal(info_at(r.harness->sinkpad).width, 16);
    finish(&r);
}

static void a_flush_drops_held_frames(G_GNUC_UNUSED void **state)
{
    GstSegment segment;
    gst_segment_init(&segment, GST_FORMAT_TIME);
    rig r = start(TEMPORAL, GRAY(8, 8));
    push(&r, 10);
    push(&r, 10);
    gst_harness_push_event(r.harness, gst_event_new_flush_start());
    gst_harness_push_event(r.harness, gst_event_new_flush_stop(TRUE));
    gst_harness_push_event(r.harness, gst_event_new_segment(&segment));
    push(&r, 200);
    gst_harness_push_event(r.harness, gst_event_new_eos());
    expect_frame(&r, 2, 200, 64);
    assert_int_equal(gst_harness_buffers_received(r.harness), 1);
    finish(&r);
}

static void a_new_chain_drops_no_frame_and_a_bad_one_is_refused(G_GNUC_UNUSED void **state)
{
    rig r = start(TEMPORAL, GRAY(8, 8));
    for (int i = 0; i < 3; i++)
        push(&r, 50);
    g_object_set(r.element, "chain", "invert | resize(4, 4)", NULL);
    push(&r, 50);
    assert_int_equal(gst_harness_query_latency(r.harness), 0);
    g_object_set(r.element, "chain", "invrt", NULL);
    expect_message(&r, GST_MESSAGE_WARNING, "invert");
    g_object_set(r.element, "chain", "crop(0, 0, 100, 100)", NULL);
    expect_message(&r, GST_MESSAGE_WARNING, "crop");
    push(&r, 50);
    for (int i = 0; i < 5; i++)
        expect_frame(&r, i, i < 3 ? 50 : 205, i < 3 ? 64 : 16);
    finish(&r);
}

static gpointer keep_changing(gpointer element)
{
    for (int i = 0; i < 60; i++) {
        g_object_set(element, "chain", i % 2 ? "median@g | " TEMPORAL : "box@g | resize(12, 12)", NULL);
        gst_child_proxy_set(element, "g::radius", 2, NULL);
    }
    return NULL;
}

static void changes_from_another_thread_drop_no_frame(G_GNUC_UNUSED void **state)
{
    rig r = start("", GRAY(8, 8));
    GThread *changer = g_thread_new(NULL, keep_changing, r.element);
    while (r.pushed < 500) {
        push(&r, 77);
        g_thread_yield();
    }
    g_thread_join(changer);
    gst_harness_push_event(r.harness, gst_event_new_eos());
    for (int i = 0; i < r.pushed; i++) {
        g_autoptr(GstBuffer) buffer = gst_harness_try_pull(r.harness);
        assert_true(buffer && GST_BUFFER_PTS(buffer) == (guint64)i * FRAME && byte_at(buffer, 0) == 77);
    }
    finish(&r);
}

static void options_are_child_properties(G_GNUC_UNUSED void **state)
{
    gint width = 0, height = 0;
    rig r = start("resize@r(width=4) | format@f(gray)", GRAY(8, 8));
    GstChildProxy *proxy = GST_CHILD_PROXY(r.element);
    gst_child_proxy_get(proxy, "r::width", &width, "r::height", &height, NULL);
    assert_true(width == 4 && height == -1);
    push(&r, 9);
    gst_child_proxy_set(proxy, "r::width", -1, "r::height", 12, NULL);
    push(&r, 9);
    gst_child_proxy_set(proxy, "f::name", "rgb42", NULL);
    push(&r, 9);
    expect_message(&r, GST_MESSAGE_WARNING, "rgb42");
    gst_child_proxy_set(proxy, "f::name", "rgb24", NULL);
    push(&r, 9);
    const gsize bytes[] = {16, 144, 144, 432};
    for (int i = 0; i < COUNT(bytes); i++)
        expect_frame(&r, i, 9, bytes[i]);
    finish(&r);
}

static void a_controller_drives_the_frame_that_comes_out(G_GNUC_UNUSED void **state)
{
    rig r = start("adjust@a", GRAY(8, 8));
    g_autoptr(GstObject) stage =
        GST_OBJECT(gst_child_proxy_get_child_by_name(GST_CHILD_PROXY(r.element), "a"));
    g_autoptr(GstControlSource) ramp = gst_interpolation_control_source_new();
    g_object_set(ramp, "mode", GST_INTERPOLATION_MODE_LINEAR, NULL);
    gst_timed_value_control_source_set(GST_TIMED_VALUE_CONTROL_SOURCE(ramp), 0, 0);
    gst_timed_value_control_source_set(GST_TIMED_VALUE_CONTROL_SOURCE(ramp), 10 * FRAME, 100);
    gst_object_add_control_binding(stage, gst_direct_control_binding_new_absolute(stage, "brightness", ramp));
    for (int i = 0; i < 8; i++) {
        if (i == 2)
            g_object_set(r.element, "chain", TEMPORAL " | adjust@a", NULL);
        push(&r, 100);
    }
    gst_harness_push_event(r.harness, gst_event_new_eos());
    for (int i = 0; i < 8; i++)
        expect_frame(&r, i, 100 + 10 * i, 64);
    finish(&r);
}

static void a_short_buffer_is_an_error_on_the_bus(G_GNUC_UNUSED void **state)
{
    rig r = start("invert", GRAY(8, 8));
    assert_int_equal(gst_harness_push(r.harness, gst_buffer_new_allocate(NULL, 10, NULL)), GST_FLOW_ERROR);
    expect_message(&r, GST_MESSAGE_ERROR, "10 bytes");
    finish(&r);
}

static int entries_in(const char *folder)
{
    g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
    int count = 0;
    while (g_dir_read_name(entries))
        count++;
    return count;
}

static void starting_and_stopping_leaks_nothing(G_GNUC_UNUSED void **state)
{
    /* The slack is far above what allocators cache, and far below a frame or a chain in each cycle. Smaller
     * leaks are LeakSanitizer's to find. */
    enum { WARM_UP = 20, CYCLES = 200, SLACK_BYTES = CYCLES * 8192 };
    rig r = start("denoise@d | " TEMPORAL, GRAY(128, 128));
    gst_child_proxy_set(GST_CHILD_PROXY(r.element), "d::strength", 2.0, NULL);
    gst_harness_set_drop_buffers(r.harness, TRUE);
    size_t bytes = 0;
    int files = 0, threads = 0;
    for (int i = 0; i < WARM_UP + CYCLES; i++) {
        if (i == WARM_UP) {
            bytes = mallinfo2().uordblks + mallinfo2().hblkhd;
            files = entries_in("/proc/self/fd");
            threads = entries_in("/proc/self/task");
        }
        gst_element_set_state(r.element, GST_STATE_NULL);
        gst_pad_set_active(r.harness->srcpad, FALSE);
        gst_pad_set_active(r.harness->srcpad, TRUE);
        assert_int_equal(gst_element_set_state(r.element, GST_STATE_PLAYING), GST_STATE_CHANGE_SUCCESS);
        gst_harness_push_event(r.harness, gst_event_new_stream_start("again"));
        gst_harness_set_src_caps_str(r.harness, GRAY(128, 128));
        for (int frame = 0; frame < 3; frame++)
            push(&r, 1);
        gst_bus_set_flushing(r.bus, TRUE);
        for (GstEvent *event; (event = gst_harness_try_pull_event(r.harness)) ||
                              (event = gst_harness_try_pull_upstream_event(r.harness));)
            gst_event_unref(event);
    }
    assert_in_range(mallinfo2().uordblks + mallinfo2().hblkhd, 0, bytes + SLACK_BYTES);
    assert_int_equal(entries_in("/proc/self/fd"), files);
    assert_in_range(entries_in("/proc/self/task"), 0,
                    threads + CYCLES / 2); /* joined threads are listed for a moment longer */
    assert_int_equal(gst_harness_buffers_received(r.harness), WARM_UP + CYCLES);
    double strength = 0;
    gst_child_proxy_get(GST_CHILD_PROXY(r.element), "d::strength", &strength, NULL);
    assert_true(strength == 2);
    finish(&r);
}

/* argv[1] is the plug-in. */
int main(int argc, char **argv)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(strides_in_video_meta_are_honoured),
        cmocka_unit_test(colorimetry_is_honoured),
        cmocka_unit_test(caps_follow_the_chain_and_downstream),
        cmocka_unit_test(the_pixel_aspect_follows_the_geometry),
        cmocka_unit_test(held_frames_come_out_at_new_caps_and_at_the_end),
        cmocka_unit_test(a_flush_drops_held_frames),
        cmocka_unit_test(a_new_chain_drops_no_frame_and_a_bad_one_is_refused),
        cmocka_unit_test(changes_from_another_thread_drop_no_frame),
        cmocka_unit_test(options_are_child_properties),
        cmocka_unit_test(a_controller_drives_the_frame_that_comes_out),
        cmocka_unit_test(a_short_buffer_is_an_error_on_the_bus),
        cmocka_unit_test(starting_and_stopping_leaks_nothing),
    };
    g_log_set_always_fatal(G_LOG_LEVEL_CRITICAL | G_LOG_LEVEL_WARNING);
    g_setenv("GST_REGISTRY_DISABLE", "yes", TRUE);
    gst_init(NULL, NULL);
    g_autoptr(GstPlugin) plugin = argc > 1 ? gst_plugin_load_file(argv[1], NULL) : NULL;
    return plugin ? cmocka_run_group_tests(tests, NULL, NULL) : 1;
}
