/* The element's stream: negotiation, buffers, events and queries. */
#include "caps.h"
#include "cuda.h"
#include "element.h"

static GstFlowReturn fail(GstPixfuse *self)
{
    g_autofree gchar *message = g_utf8_make_valid(pxf_error_message(), -1);
    GST_ELEMENT_ERROR(self, STREAM, FAILED, ("%s", message), (NULL));
    return GST_FLOW_ERROR;
}

/* ---- Negotiation ---- */

static GstCaps *transform_caps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps,
                               GstCaps *filter)
{
    g_autoptr(Session) session = element_session(GST_PIXFUSE(base));
    g_autoptr(GstCaps) other = caps_transform(session, direction, caps, !session || session->cuda);
    return filter ? gst_caps_intersect_full(filter, other, GST_CAPS_INTERSECT_FIRST) : gst_caps_ref(other);
}

static GstCaps *fixate_caps(GstBaseTransform *base, GstPadDirection direction, GstCaps *caps,
                            GstCaps *offered)
{
    g_autoptr(Session) session = element_session(GST_PIXFUSE(base));
    return caps_fixate(direction == GST_PAD_SINK ? session : NULL, caps, offered);
}

static gboolean read_side(GstCaps *caps, Side *side)
{
    if (!gst_video_info_from_caps(&side->info, caps) ||
        side->info.interlace_mode > GST_VIDEO_INTERLACE_MODE_MIXED)
        return FALSE;
    side->caps = caps;
    side->desc = caps_desc(caps, &side->info, NULL);
    return TRUE;
}

static void set_side(Side *side, const Side *value)
{
    gst_caps_replace(&side->caps, value->caps);
    *side = *value;
}

static gboolean set_caps(GstBaseTransform *base, GstCaps *input, GstCaps *output)
{
    GstPixfuse *self = GST_PIXFUSE(base);
    Side in, out;
    if (!read_side(input, &in) || !read_side(output, &out))
        return FALSE;
    /* Like videoconvert, the element converts the matrix and the range that downstream asks for, and not the
     * light. */
    out.desc.transfer = out.desc.primaries = 0;
    out.desc.fields = PXF_PROGRESSIVE;
    if (pxf_chain_prepare(self->session->context, self->session->chain, &in.desc, 1, &out.desc, NULL) !=
        PXF_OK)
        return fail(self) == GST_FLOW_OK;
    GST_OBJECT_LOCK(self);
    gboolean new_rate = in.info.fps_n != self->in.info.fps_n || in.info.fps_d != self->in.info.fps_d;
    set_side(&self->in, &in);
    set_side(&self->out, &out);
    GST_OBJECT_UNLOCK(self);
    if (new_rate && self->session->latency)
        gst_element_post_message(GST_ELEMENT(self), gst_message_new_latency(GST_OBJECT(self)));
    return TRUE;
}

static GstBufferPool *new_pool(const Session *session, const GstCaps *caps)
{
    return caps_are_cuda(caps) && session->cuda ? cuda_library()->buffer_pool_new(session->cuda)
                                                : gst_video_buffer_pool_new();
}

/* `size` may grow, as a pool pads its rows. */
static gboolean configure_pool(GstBufferPool *pool, GstCaps *caps, gboolean with_meta, guint *size, guint min,
                               guint max)
{
    GstStructure *config = gst_buffer_pool_get_config(pool);
    gst_buffer_pool_config_set_params(config, caps, *size, min, max);
    if (with_meta || caps_are_cuda(caps))
        gst_buffer_pool_config_add_option(config, GST_BUFFER_POOL_OPTION_VIDEO_META);
    gboolean accepted = gst_buffer_pool_set_config(pool, config);
    g_autoptr(GstStructure) settled = gst_buffer_pool_get_config(pool);
    return accepted && gst_buffer_pool_config_get_params(settled, NULL, size, NULL, NULL);
}

static gboolean decide_allocation(GstBaseTransform *base, GstQuery *query)
{
    GstPixfuse *self = GST_PIXFUSE(base);
    g_autoptr(GstBufferPool) pool = NULL;
    guint size = 0, min = 0, max = 0;
    gboolean offered = gst_query_get_n_allocation_pools(query) > 0;
    gboolean with_meta = gst_query_find_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
    if (offered)
        gst_query_parse_nth_allocation_pool(query, 0, &pool, &size, &min, &max);
    size = MAX(size, (guint)self->out.info.size);
    if (pool && caps_are_cuda(self->out.caps) && !cuda_pool_belongs(pool, self->session->cuda))
        gst_clear_object(&pool);
    if (!pool || !configure_pool(pool, self->out.caps, with_meta, &size, min, max)) {
        gst_clear_object(&pool);
        pool = new_pool(self->session, self->out.caps);
        if (!configure_pool(pool, self->out.caps, with_meta, &size, min, max))
            return FALSE;
    }
    if (offered)
        gst_query_set_nth_allocation_pool(query, 0, pool, size, min, max);
    else
        gst_query_add_allocation_pool(query, pool, size, min, max);
    return base_class()->decide_allocation(base, query);
}

static gboolean propose_allocation(GstBaseTransform *base, G_GNUC_UNUSED GstQuery *decided, GstQuery *query)
{
    GstCaps *caps;
    GstVideoInfo info;
    gboolean wants_pool;
    gst_query_parse_allocation(query, &caps, &wants_pool);
    if (!caps || !gst_video_info_from_caps(&info, caps))
        return FALSE;
    guint size = (guint)info.size;
    g_autoptr(GstBufferPool) pool = wants_pool ? new_pool(GST_PIXFUSE(base)->session, caps) : NULL;
    if (pool && !configure_pool(pool, caps, TRUE, &size, 0, 0))
        return FALSE;
    gst_query_add_allocation_pool(query, pool, size, 0, 0);
    gst_query_add_allocation_meta(query, GST_VIDEO_META_API_TYPE, NULL);
    return TRUE;
}

/* ---- Frames ---- */

typedef struct Mapped {
    GstVideoFrame frame;
    pxf_image image;
    gboolean on_device;
} Mapped;

/* Another context's CUDA memory is mapped like system memory, which copies it. Unmap it whatever the result.
 */
static pxf_status map(const Session *session, const Side *side, GstBuffer *buffer, GstMapFlags flags,
                      Mapped *mapped)
{
    *mapped = (Mapped){.on_device = cuda_buffer_ready(buffer, session->cuda)};
    if (!gst_video_frame_map(&mapped->frame, &side->info, buffer,
                             flags | (mapped->on_device ? CUDA_MAP_FLAG : 0) |
                                 (GstMapFlags)GST_VIDEO_FRAME_MAP_FLAG_NO_REF)) {
        mapped->frame.buffer = NULL;
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "a buffer of %zu bytes cannot be mapped as the %dx%d picture that its caps promise",
                        gst_buffer_get_size(buffer), side->info.width, side->info.height);
    }
    pxf_image_desc desc =
        flags == GST_MAP_READ && side->desc.fields ? caps_desc(side->caps, &side->info, buffer) : side->desc;
    pxf_planes planes = caps_planes(&mapped->frame);
    return pxf_image_wrap(session->context, &desc, &planes,
                          mapped->on_device ? PXF_MEMORY_DEVICE : PXF_MEMORY_HOST, &mapped->image);
}

static void unmap(const Session *session, Mapped *mapped)
{
    pxf_image_destroy(session->context, mapped->image);
    if (mapped->frame.buffer)
        gst_video_frame_unmap(&mapped->frame);
}

/* With no `output` it pushes a frame into the chain, and with no `input` it pulls one. */
static GstFlowReturn process(GstPixfuse *self, GstBuffer *input, GstBuffer *output)
{
    Session *session = self->session;
    Mapped src = {0}, dst = {0};
    pxf_status status = input ? map(session, &self->in, input, GST_MAP_READ, &src) : PXF_OK;
    if (status == PXF_OK && output)
        status = map(session, &self->out, output, GST_MAP_WRITE, &dst);
    if (status == PXF_OK && input && output)
        status = pxf_chain_run(session->context, session->chain, src.image, &dst.image);
    else if (status == PXF_OK)
        status = input ? pxf_chain_push(session->context, session->chain, &src.image, 1, 0)
                       : pxf_chain_pull(session->context, session->chain, &dst.image, NULL);
    if (status == PXF_OK &&
        (src.on_device || dst.on_device)) /* other elements use the buffers on streams of their own */
        status = pxf_context_finish(session->context);
    unmap(session, &src);
    unmap(session, &dst);
    if (status != PXF_OK)
        return fail(self);
    session_post_warnings(session, GST_ELEMENT(self));
    return GST_FLOW_OK;
}

static GstFlowReturn transform(GstBaseTransform *base, GstBuffer *input, GstBuffer *output)
{
    GstPixfuse *self = GST_PIXFUSE(base);
    if (self->in.desc.fields && !GST_VIDEO_INFO_IS_INTERLACED(&self->out.info))
        GST_BUFFER_FLAG_UNSET(output, GST_VIDEO_BUFFER_FLAG_INTERLACED | GST_VIDEO_BUFFER_FLAG_TFF |
                                          GST_VIDEO_BUFFER_FLAG_RFF | GST_VIDEO_BUFFER_FLAG_ONEFIELD);
    return process(self, self->session->latency ? NULL : input, output);
}

/* Metadata that depends on the picture's size, orientation, colour or memory is dropped. */
static gboolean transform_meta(G_GNUC_UNUSED GstBaseTransform *base, G_GNUC_UNUSED GstBuffer *output,
                               GstMeta *meta, G_GNUC_UNUSED GstBuffer *input)
{
    const gchar *const *tags = gst_meta_api_type_get_tags(meta->info->api);
    return !tags || !tags[0] || (!tags[1] && g_str_equal(tags[0], GST_META_TAG_VIDEO_STR));
}

/* Makes the oldest held frame, as the base class would from its input. */
static GstFlowReturn release_held(GstPixfuse *self, GstBuffer **output)
{
    self->base.queued_buf = g_queue_pop_head(&self->held);
    return base_class()->generate_output(&self->base, output);
}

static GstFlowReturn generate_output(GstBaseTransform *base, GstBuffer **output)
{
    GstPixfuse *self = GST_PIXFUSE(base);
    if (!self->session->latency || !base->queued_buf)
        return base_class()->generate_output(base, output);
    /* The chain keeps a copy of the pixels, so that a decoder's small pool is not starved. */
    g_autoptr(GstBuffer) input = g_steal_pointer(&base->queued_buf);
    GstFlowReturn flow = process(self, input, NULL);
    if (flow != GST_FLOW_OK)
        return flow;
    g_queue_push_tail(&self->held, gst_buffer_copy_region(input, GST_BUFFER_COPY_METADATA, 0, (gsize)-1));
    return self->held.length > (guint)self->session->latency ? release_held(self, output) : GST_FLOW_OK;
}

static void forget_clip(GstPixfuse *self)
{
    g_queue_clear_full(&self->held, (GDestroyNotify)gst_mini_object_unref);
    if (self->session)
        pxf_chain_reset(self->session->context, self->session->chain, 0);
}

/* When the frame that is made next is shown; `arriving` may be NULL. */
static GstClockTime next_time(GstPixfuse *self, GstBuffer *arriving)
{
    GstBuffer *next = self->held.length ? g_queue_peek_head(&self->held) : arriving;
    if (!next || self->base.segment.format != GST_FORMAT_TIME)
        return GST_CLOCK_TIME_NONE;
    return gst_segment_to_stream_time(&self->base.segment, GST_FORMAT_TIME, GST_BUFFER_PTS(next));
}

/* Takes up new options, and asks to renegotiate if the result has changed. */
static void update_options(GstPixfuse *self, GstBuffer *arriving)
{
    Session *session = self->session;
    if (!session_update(session, next_time(self, arriving), GST_ELEMENT(self)) || !self->in.caps)
        return;
    pxf_image_desc result = {0};
    pxf_chain_output(session->context, session->chain, &self->in.desc, 1, &result);
    if (memcmp(&result, &self->result, sizeof result) != 0)
        gst_base_transform_reconfigure_src(&self->base);
    self->result = result;
}

/* Sends the held frames on. */
static GstFlowReturn drain(GstPixfuse *self, gboolean with_options)
{
    GstFlowReturn flow = GST_FLOW_OK;
    if (!self->held.length)
        return flow;
    pxf_chain_flush(self->session->context, self->session->chain);
    while (self->held.length && flow == GST_FLOW_OK) {
        g_autoptr(GstBuffer) output = NULL;
        if (with_options)
            update_options(self, NULL);
        flow = gst_base_transform_reconfigure(&self->base) ? release_held(self, &output)
                                                           : GST_FLOW_NOT_NEGOTIATED;
        if (flow == GST_FLOW_OK && output)
            flow = gst_pad_push(self->base.srcpad, g_steal_pointer(&output));
    }
    forget_clip(self);
    return flow;
}

static GstFlowReturn switch_session(GstPixfuse *self)
{
    GstFlowReturn flow = drain(self, FALSE); /* the stages now speak for the new chain */
    GST_OBJECT_LOCK(self);
    g_autoptr(Session) former = self->session;
    self->session = g_steal_pointer(&self->pending);
    GST_OBJECT_UNLOCK(self);
    self->result = (pxf_image_desc){0};
    gst_base_transform_reconfigure_src(&self->base);
    if (former->latency != self->session->latency)
        gst_element_post_message(GST_ELEMENT(self), gst_message_new_latency(GST_OBJECT(self)));
    return flow;
}

/* Takes up a new chain and new options. */
static GstFlowReturn catch_up(GstPixfuse *self, GstBuffer *arriving)
{
    GST_OBJECT_LOCK(self);
    gboolean replaced = self->pending != NULL;
    GST_OBJECT_UNLOCK(self);
    GstFlowReturn flow = replaced ? switch_session(self) : GST_FLOW_OK;
    update_options(self, arriving);
    return flow;
}

static GstFlowReturn submit_input_buffer(GstBaseTransform *base, gboolean discont, GstBuffer *input)
{
    GstFlowReturn flow = catch_up(GST_PIXFUSE(base), input);
    if (flow == GST_FLOW_OK)
        return base_class()->submit_input_buffer(base, discont, input);
    gst_buffer_unref(input);
    return flow;
}

/* ---- Events and queries ---- */

static gboolean ends_clip(const GstPixfuse *self, GstEvent *event)
{
    GstCaps *caps;
    const GstSegment *segment;
    switch (GST_EVENT_TYPE(event)) {
    case GST_EVENT_CAPS:
        gst_event_parse_caps(event, &caps);
        return !self->in.caps || !gst_caps_is_equal(caps, self->in.caps);
    case GST_EVENT_SEGMENT:
        gst_event_parse_segment(event, &segment);
        return !gst_segment_is_equal(segment, &self->base.segment);
    case GST_EVENT_STREAM_START:
    case GST_EVENT_STREAM_GROUP_DONE:
    case GST_EVENT_SEGMENT_DONE:
    case GST_EVENT_GAP:
    case GST_EVENT_EOS:
        return TRUE;
    default:
        return FALSE;
    }
}

static gboolean sink_event(GstBaseTransform *base, GstEvent *event)
{
    GstPixfuse *self = GST_PIXFUSE(base);
    if (ends_clip(self, event))
        drain(self, TRUE);
    if (GST_EVENT_TYPE(event) == GST_EVENT_FLUSH_STOP)
        forget_clip(self);
    if (GST_EVENT_TYPE(event) == GST_EVENT_CAPS && !self->held.length)
        catch_up(self, NULL);
    return base_class()->sink_event(base, event);
}

static void add_latency(GstPixfuse *self, const Session *session, GstQuery *query)
{
    gboolean live;
    GstClockTime min, max;
    GST_OBJECT_LOCK(self);
    gint frames = self->in.info.fps_n, seconds = self->in.info.fps_d;
    GST_OBJECT_UNLOCK(self);
    enum { USUAL_RATE = 25 }; /* stands in for a variable one */
    GstClockTime own = gst_util_uint64_scale_int_ceil((guint64)session->latency * GST_SECOND,
                                                      frames ? seconds : 1, frames ? frames : USUAL_RATE);
    gst_query_parse_latency(query, &live, &min, &max);
    gst_query_set_latency(query, live, min + own, GST_CLOCK_TIME_IS_VALID(max) ? max + own : max);
}

static gboolean query(GstBaseTransform *base, GstPadDirection direction, GstQuery *asked)
{
    GstPixfuse *self = GST_PIXFUSE(base);
    g_autoptr(Session) session = element_session(self);
    GstQueryType type = GST_QUERY_TYPE(asked);
    if (type == GST_QUERY_CONTEXT && session && session->cuda &&
        cuda_library()->handle_context_query(GST_ELEMENT(self), asked, session->cuda))
        return TRUE;
    gboolean answered = base_class()->query(base, direction, asked);
    if (answered && type == GST_QUERY_LATENCY && direction == GST_PAD_SRC && session)
        add_latency(self, session, asked);
    return answered;
}

void stream_stop(GstPixfuse *self)
{
    forget_clip(self);
    GST_OBJECT_LOCK(self);
    Session *session = g_steal_pointer(&self->session), *pending = g_steal_pointer(&self->pending);
    set_side(&self->in, &(Side){0});
    set_side(&self->out, &(Side){0});
    GST_OBJECT_UNLOCK(self);
    session_unref(session);
    session_unref(pending);
}

void stream_install(GstBaseTransformClass *class)
{
    class->transform_caps = transform_caps;
    class->fixate_caps = fixate_caps;
    class->set_caps = set_caps;
    class->decide_allocation = decide_allocation;
    class->propose_allocation = propose_allocation;
    class->submit_input_buffer = submit_input_buffer;
    class->generate_output = generate_output;
    class->transform = transform;
    class->transform_meta = transform_meta;
    class->sink_event = sink_event;
    class->query = query;
}
