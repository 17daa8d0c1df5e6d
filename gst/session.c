/* Making a context and a chain from the element's properties. */
#include "session.h"

#include "cuda.h"

#include <pixfuse/kernel.h>
#include <string.h>

gboolean recipe_card(const Recipe *recipe, gint *card)
{
    const gchar *device = recipe->device && *recipe->device ? recipe->device : g_getenv("PIXFUSE_DEVICE");
    guint64 number;
    gboolean numbered = device && g_str_has_prefix(device, "cuda:") &&
                        g_ascii_string_to_unsigned(device + 5, 10, 0, G_MAXINT, &number, NULL);
    *card = numbered ? (gint)number : -1;
    return numbered || !device || !*device || g_str_equal(device, "auto") || g_str_equal(device, "cuda");
}

/* The items of a list, without space around them or empty ones. */
static GStrv split(const gchar *list, const gchar *separator)
{
    GStrv items = g_strsplit(list ? list : "", separator, -1), kept = items;
    for (GStrv item = items; *item; item++)
        if (*g_strstrip(*item))
            *kept++ = *item;
        else
            g_free(*item);
    *kept = NULL;
    return items;
}

/* As in $PATH, unless the whole is one name with a colon in it. */
static GStrv split_paths(const gchar *list)
{
    if (list && g_file_test(list, G_FILE_TEST_EXISTS))
        return g_strdupv((gchar *[]){(gchar *)list, NULL});
    return split(list, G_SEARCHPATH_SEPARATOR_S);
}

gboolean recipe_is_light(const Recipe *recipe)
{
    g_auto(GStrv) paths = split_paths(recipe->load);
    for (GStrv path = paths; *path; path++)
        if (!g_str_has_suffix(*path, ".c"))
            return FALSE;
    return TRUE;
}

static pxf_status load(pxf_context *context, const Recipe *recipe)
{
    g_auto(GStrv) paths = split_paths(recipe->load);
    g_auto(GStrv) includes = split_paths(recipe->include);
    g_auto(GStrv) defines = split(recipe->define, ";");
    g_auto(GStrv) variables = split(recipe->set, ";");
    pxf_module_options options = {(const char *const *)includes, (const char *const *)defines};
    pxf_status status =
        *paths ? pxf_context_load(context, (const char *const *)paths, (int)g_strv_length(paths), &options)
               : PXF_OK;
    for (GStrv variable = variables; *variable && status == PXF_OK; variable++) {
        gchar *equals = strchr(*variable, '=');
        if (!equals)
            return pxf_fail(PXF_ERROR_ARGUMENT, "set takes NAME=VALUE, not '%s'", *variable);
        *equals = '\0';
        status = pxf_global_parse(context, (pxf_module){0}, g_strstrip(*variable), equals + 1);
    }
    return status;
}

/* Warnings are posted later, since a handler on the bus may call the element. */
static void keep_warning(void *warnings, const char *message)
{
    g_async_queue_push(warnings, g_strdup(message));
}

Session *session_new(const Recipe *recipe, GstObject *cuda, gchar **message)
{
    Session *session = g_atomic_rc_box_new0(Session);
    session->cuda = cuda ? gst_object_ref(cuda) : NULL;
    session->stages = g_ptr_array_new_with_free_func(gst_object_unref);
    session->warnings = g_async_queue_new_full(g_free);
    pxf_context_options options = {
        .device = recipe->device && *recipe->device ? recipe->device : NULL,
        .threads = recipe->threads,
        .cuda_context = cuda ? cuda_library()->context_get_handle(cuda) : NULL,
        .warn = keep_warning,
        .user = session->warnings,
    };
    if (pxf_context_create(&options, &session->context) == PXF_OK &&
        load(session->context, recipe) == PXF_OK &&
        pxf_chain_create(session->context, recipe->chain ? recipe->chain : "", &session->chain) == PXF_OK &&
        pxf_chain_latency(session->context, session->chain, &session->latency) == PXF_OK)
        return session;
    *message = g_utf8_make_valid(pxf_error_message(), -1);
    session_unref(session);
    return NULL;
}

Session *session_ref(Session *session)
{
    return session ? g_atomic_rc_box_acquire(session) : NULL;
}

static void clear(gpointer data)
{
    Session *session = data;
    pxf_context_destroy(session->context);
    gst_clear_object(&session->cuda);
    g_ptr_array_unref(session->stages);
    g_free(session->applied);
    g_async_queue_unref(session->warnings);
}

void session_unref(Session *session)
{
    if (session)
        g_atomic_rc_box_release_full(session, clear);
}

static GstObject *find_stage(GPtrArray *stages, const char *label, GType type)
{
    for (guint i = 0; i < stages->len; i++)
        if (G_OBJECT_TYPE(stages->pdata[i]) == type && g_str_equal(GST_OBJECT_NAME(stages->pdata[i]), label))
            return stages->pdata[i];
    return NULL;
}

void session_attach_stages(Session *session, GPtrArray *former, gboolean keep, StageListener *listener)
{
    const char *label;
    const pxf_filter_info *filter;
    for (int i = 0; pxf_chain_label(session->context, session->chain, i, &label, &filter) == PXF_OK; i++) {
        GstObject *stage = find_stage(former, label, stage_type_for(filter));
        stage = gst_object_ref_sink(stage ? stage : stage_new(filter, label, listener));
        stage_read(stage, session->context, session->chain, keep);
        g_ptr_array_add(session->stages, stage);
    }
    session->applied = g_new0(guint64, session->stages->len);
}

gboolean session_update(Session *session, GstClockTime time, GstElement *element)
{
    gboolean changed = FALSE;
    for (guint i = 0; i < session->stages->len; i++) {
        if (GST_CLOCK_TIME_IS_VALID(time))
            gst_object_sync_values(session->stages->pdata[i], time);
        changed |= stage_apply(session->stages->pdata[i], session->context, session->chain,
                               &session->applied[i], element);
    }
    return changed;
}

void session_post_warnings(Session *session, GstElement *element)
{
    for (gchar *message; (message = g_async_queue_try_pop(session->warnings)); g_free(message))
        GST_ELEMENT_WARNING(element, LIBRARY, SETTINGS, ("%s", message), (NULL));
}
