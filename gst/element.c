/* The pixfuse element: its properties, its children, starting and stopping, and the plug-in. */
#include "element.h"

#include "caps.h"
#include "cuda.h"

GST_DEBUG_CATEGORY(pixfuse_debug);

static void init_child_proxy(GstChildProxyInterface *proxy);
G_DEFINE_TYPE_WITH_CODE(GstPixfuse, gst_pixfuse, GST_TYPE_BASE_TRANSFORM,
                        G_IMPLEMENT_INTERFACE(GST_TYPE_CHILD_PROXY, init_child_proxy))

/* A property's id is its index here, plus 1. */
static const struct {
    const char *name, *help;
    gsize offset;
    GParamFlags when;
} text_properties[] = {
    {"chain", "Filters joined by |, such as \"denoise@dn | unsharp\"", offsetof(Recipe, chain),
     GST_PARAM_MUTABLE_PLAYING},
    {"load", "Files of your filters (.c) or kernels (.cu, PTX, cubin, fatbin), joined by :",
     offsetof(Recipe, load), GST_PARAM_MUTABLE_PLAYING},
    {"include", "Folders of headers for your kernels, joined by :", offsetof(Recipe, include),
     GST_PARAM_MUTABLE_PLAYING},
    {"define", "Macros for your kernels: NAME[=VALUE], joined by ;", offsetof(Recipe, define),
     GST_PARAM_MUTABLE_PLAYING},
    {"set", "Your kernels' variables: NAME=1,2,3, joined by ;", offsetof(Recipe, set),
     GST_PARAM_MUTABLE_PLAYING},
    {"device", "auto, cpu or cuda[:N]; by default $PIXFUSE_DEVICE, else auto", offsetof(Recipe, device),
     GST_PARAM_MUTABLE_READY},
};

enum { PROPERTY_CHAIN = 1, PROPERTY_THREADS = G_N_ELEMENTS(text_properties) + 1, PROPERTY_STATS };
enum { MOST_THREADS = 1024 };

static gchar **text_property(GstPixfuse *self, guint id)
{
    return G_STRUCT_MEMBER_P(&self->recipe, text_properties[id - 1].offset);
}

Session *element_session(GstPixfuse *self)
{
    GST_OBJECT_LOCK(self);
    Session *session = session_ref(self->session);
    GST_OBJECT_UNLOCK(self);
    return session;
}

/* Compiles on the caller's thread what the stream will need, and tells whether the chain suits the stream. */
static gboolean compile_ahead(GstPixfuse *self, Session *session, const pxf_setting *change)
{
    GST_OBJECT_LOCK(self);
    pxf_image_desc input = self->in.desc, output = self->out.desc, result;
    GST_OBJECT_UNLOCK(self);
    if (!input.format)
        return TRUE;
    if (pxf_chain_output(session->context, session->chain, &input, 1, &result) != PXF_OK)
        return FALSE;
    gboolean alike = result.width == output.width && result.height == output.height &&
                     (change || result.format == output.format);
    return pxf_chain_prepare(session->context, session->chain, &input, 1, alike ? &output : NULL, change) ==
           PXF_OK;
}

static void before_setting(GstObject *parent, const pxf_setting *setting)
{
    g_autoptr(Session) session = element_session(GST_PIXFUSE(parent));
    if (session)
        compile_ahead(GST_PIXFUSE(parent), session, setting); /* a refusal is reported when it is applied */
}

/* Makes `stages` the element's children. */
static void replace_stages(GstPixfuse *self, GPtrArray *stages)
{
    GST_OBJECT_LOCK(self);
    g_autoptr(GPtrArray) former = self->stages;
    self->stages = g_ptr_array_ref(stages);
    GST_OBJECT_UNLOCK(self);
    for (guint i = 0; i < former->len; i++)
        if (!g_ptr_array_find(stages, former->pdata[i], NULL)) {
            gst_child_proxy_child_removed(GST_CHILD_PROXY(self), former->pdata[i],
                                          GST_OBJECT_NAME(former->pdata[i]));
            gst_object_unparent(former->pdata[i]);
        }
    for (guint i = 0; i < stages->len; i++)
        if (!g_ptr_array_find(former, stages->pdata[i], NULL)) {
            gst_object_set_parent(stages->pdata[i], GST_OBJECT(self));
            gst_child_proxy_child_added(GST_CHILD_PROXY(self), stages->pdata[i],
                                        GST_OBJECT_NAME(stages->pdata[i]));
        }
}

static void adopt_stages(GstPixfuse *self, Session *session)
{
    session_attach_stages(session, self->stages, !self->fresh_chain, before_setting);
    self->fresh_chain = FALSE;
    replace_stages(self, session->stages);
}

/* Children should exist before the element starts. Errors wait until then, as other properties may yet mend
 * them. */
static void preview_stages(GstPixfuse *self)
{
    Recipe recipe = self->recipe;
    recipe.device = "cpu";
    recipe.threads = 1;
    g_autofree gchar *message = NULL;
    g_autoptr(Session) session = recipe_is_light(&recipe) ? session_new(&recipe, NULL, &message) : NULL;
    g_autoptr(GPtrArray) none = g_ptr_array_new();
    if (session)
        adopt_stages(self, session);
    else if (self->fresh_chain)
        replace_stages(self, none);
}

/* The old chain runs until the new one is compiled, and goes on if that fails. */
static void replace_session(GstPixfuse *self)
{
    g_autofree gchar *message = NULL;
    g_autoptr(Session) running = element_session(self);
    g_autoptr(Session) session = session_new(&self->recipe, running->cuda, &message);
    if (session && !compile_ahead(self, session, NULL))
        message = g_utf8_make_valid(pxf_error_message(), -1);
    if (!session || message) {
        GST_ELEMENT_WARNING(self, LIBRARY, SETTINGS, ("%s", message), ("the former chain goes on running"));
        return;
    }
    adopt_stages(self, session);
    GST_OBJECT_LOCK(self);
    Session *overtaken = self->pending;
    self->pending = g_steal_pointer(&session);
    GST_OBJECT_UNLOCK(self);
    session_unref(overtaken);
}

static void set_property(GObject *object, guint id, const GValue *value, GParamSpec *spec)
{
    GstPixfuse *self = GST_PIXFUSE(object);
    g_autoptr(GRecMutexLocker) locked = g_rec_mutex_locker_new(&self->setup_lock);
    (void)locked;
    gboolean live = spec->flags & GST_PARAM_MUTABLE_PLAYING;
    if (self->started && !live) {
        GST_ELEMENT_WARNING(self, LIBRARY, SETTINGS, ("%s cannot change while the element runs", spec->name),
                            (NULL));
        return;
    }
    if (id == PROPERTY_THREADS) {
        self->recipe.threads = g_value_get_int(value);
        return;
    }
    g_free(*text_property(self, id));
    *text_property(self, id) = g_value_dup_string(value);
    self->fresh_chain |= id == PROPERTY_CHAIN;
    if (self->started)
        replace_session(self);
    else if (live)
        preview_stages(self);
}

static GstStructure *statistics(GstPixfuse *self)
{
    pxf_context_info info;
    g_autoptr(Session) session = element_session(self);
    if (!session || pxf_context_describe(session->context, &info) != PXF_OK)
        return gst_structure_new_empty("pixfuse-stats");
    return gst_structure_new("pixfuse-stats", "device", G_TYPE_STRING, info.device, "launches", G_TYPE_UINT64,
                             info.launches, "compiles", G_TYPE_UINT64, info.compiles, "uploads",
                             G_TYPE_UINT64, info.uploads, "downloads", G_TYPE_UINT64, info.downloads, NULL);
}

static void get_property(GObject *object, guint id, GValue *value, G_GNUC_UNUSED GParamSpec *spec)
{
    GstPixfuse *self = GST_PIXFUSE(object);
    if (id == PROPERTY_STATS) {
        g_value_take_boxed(value, statistics(self));
        return;
    }
    g_rec_mutex_lock(&self->setup_lock);
    if (id == PROPERTY_THREADS)
        g_value_set_int(value, self->recipe.threads);
    else
        g_value_set_string(value, *text_property(self, id));
    g_rec_mutex_unlock(&self->setup_lock);
}

static void note_usable_card(void *found, const pxf_device_info *info)
{
    *(gboolean *)found |= info->usable && g_str_has_prefix(info->name, "cuda:");
}

/* The pipeline's CUDA context, or a new one that is offered to it; NULL where the chain will not run on a
 * card. The library then opens the device by itself, and says what is wrong with it. */
static GstObject *find_cuda(GstPixfuse *self)
{
    gint card;
    gboolean usable = FALSE;
    if (!recipe_card(&self->recipe, &card) || !cuda_library() ||
        pxf_device_list(note_usable_card, &usable) != PXF_OK || !usable)
        return NULL;
    return cuda_library()->ensure_element_context(GST_ELEMENT(self), card, &self->cuda) ? self->cuda : NULL;
}

static gboolean start(GstBaseTransform *base)
{
    GstPixfuse *self = GST_PIXFUSE(base);
    g_autoptr(GRecMutexLocker) locked = g_rec_mutex_locker_new(&self->setup_lock);
    (void)locked;
    g_autofree gchar *message = NULL;
    Session *session = session_new(&self->recipe, find_cuda(self), &message);
    if (!session) {
        GST_ELEMENT_ERROR(self, LIBRARY, SETTINGS, ("%s", message), (NULL));
        return FALSE;
    }
    adopt_stages(self, session);
    session_update(session, GST_CLOCK_TIME_NONE, GST_ELEMENT(self));
    session_post_warnings(session, GST_ELEMENT(self));
    GST_OBJECT_LOCK(self);
    self->session = session;
    GST_OBJECT_UNLOCK(self);
    self->started = TRUE;
    return TRUE;
}

static gboolean stop(GstBaseTransform *base)
{
    GstPixfuse *self = GST_PIXFUSE(base);
    g_rec_mutex_lock(&self->setup_lock);
    g_autoptr(GstStructure) totals = statistics(self);
    GST_INFO_OBJECT(self, "%" GST_PTR_FORMAT, totals);
    self->started = FALSE;
    stream_stop(self);
    GST_OBJECT_LOCK(self);
    gst_clear_object(&self->cuda);
    GST_OBJECT_UNLOCK(self);
    g_rec_mutex_unlock(&self->setup_lock);
    return TRUE;
}

static void set_context(GstElement *element, GstContext *context)
{
    GstPixfuse *self = GST_PIXFUSE(element);
    gint card;
    GST_OBJECT_LOCK(self);
    gboolean wanted = !self->cuda && gst_context_has_context_type(context, "gst.cuda.context");
    GST_OBJECT_UNLOCK(self);
    if (wanted) {
        g_rec_mutex_lock(&self->setup_lock);
        if (recipe_card(&self->recipe, &card) && cuda_library())
            cuda_library()->handle_set_context(element, context, card, &self->cuda);
        g_rec_mutex_unlock(&self->setup_lock);
    }
    GST_ELEMENT_CLASS(gst_pixfuse_parent_class)->set_context(element, context);
}

static GObject *child_at(GstChildProxy *proxy, guint index)
{
    GstPixfuse *self = GST_PIXFUSE(proxy);
    GST_OBJECT_LOCK(self);
    GObject *child = index < self->stages->len ? gst_object_ref(self->stages->pdata[index]) : NULL;
    GST_OBJECT_UNLOCK(self);
    return child;
}

static guint child_count(GstChildProxy *proxy)
{
    GST_OBJECT_LOCK(proxy);
    guint count = GST_PIXFUSE(proxy)->stages->len;
    GST_OBJECT_UNLOCK(proxy);
    return count;
}

static void init_child_proxy(GstChildProxyInterface *proxy)
{
    proxy->get_child_by_index = child_at;
    proxy->get_children_count = child_count;
}

static void finalize(GObject *object)
{
    GstPixfuse *self = GST_PIXFUSE(object);
    for (guint i = 0; i < self->stages->len; i++)
        gst_object_unparent(self->stages->pdata[i]);
    g_ptr_array_unref(self->stages);
    gst_clear_object(&self->cuda);
    for (guint id = 1; id < PROPERTY_THREADS; id++)
        g_free(*text_property(self, id));
    g_rec_mutex_clear(&self->setup_lock);
    G_OBJECT_CLASS(gst_pixfuse_parent_class)->finalize(object);
}

static void gst_pixfuse_init(GstPixfuse *self)
{
    g_rec_mutex_init(&self->setup_lock);
    self->stages = g_ptr_array_new();
}

static void install_properties(GObjectClass *class)
{
    class->set_property = set_property;
    class->get_property = get_property;
    for (guint i = 0; i < G_N_ELEMENTS(text_properties); i++)
        g_object_class_install_property(class, i + 1,
                                        g_param_spec_string(text_properties[i].name, text_properties[i].name,
                                                            text_properties[i].help, NULL,
                                                            G_PARAM_READWRITE | text_properties[i].when));
    g_object_class_install_property(class, PROPERTY_THREADS,
                                    g_param_spec_int("threads", "threads", "CPU threads; 0 is every core", 0,
                                                     MOST_THREADS, 0,
                                                     G_PARAM_READWRITE | GST_PARAM_MUTABLE_READY));
    g_object_class_install_property(
        class, PROPERTY_STATS,
        g_param_spec_boxed("stats", "stats",
                           "The device, and the running chain's launches, compiles, uploads and downloads",
                           GST_TYPE_STRUCTURE, G_PARAM_READABLE));
}

static void gst_pixfuse_class_init(GstPixfuseClass *class)
{
    GstElementClass *element = GST_ELEMENT_CLASS(class);
    GstBaseTransformClass *transform = GST_BASE_TRANSFORM_CLASS(class);
    install_properties(G_OBJECT_CLASS(class));
    G_OBJECT_CLASS(class)->finalize = finalize;
    element->set_context = set_context;
    transform->start = start;
    transform->stop = stop;
    stream_install(transform);

    g_autoptr(GstCaps) caps = caps_template();
    gst_element_class_add_pad_template(element,
                                       gst_pad_template_new("sink", GST_PAD_SINK, GST_PAD_ALWAYS, caps));
    gst_element_class_add_pad_template(element,
                                       gst_pad_template_new("src", GST_PAD_SRC, GST_PAD_ALWAYS, caps));
    gst_element_class_set_static_metadata(
        element, "pixfuse", "Filter/Effect/Converter/Video",
        "Runs a chain of filters, built in or your own, on the GPU or the CPU", "The pixfuse project");
}

static gboolean register_element(GstPlugin *plugin)
{
    GST_DEBUG_CATEGORY_INIT(pixfuse_debug, "pixfuse", 0, "pixfuse");
    return gst_element_register(plugin, "pixfuse", GST_RANK_NONE, gst_pixfuse_get_type());
}

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, pixfuse,
                  "Chains of image filters on the GPU or the CPU", register_element, VERSION, "MIT/X11",
                  PACKAGE, PACKAGE)
