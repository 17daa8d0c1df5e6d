/* A chain in a context of its own, made from the element's properties. Counted, since caps queries use it
 * from any thread. */
#pragma once

#include "stage.h"

/* The element's properties. */
typedef struct Recipe {
    gchar *chain, *load, *include, *define, *set, *device;
    gint threads;
} Recipe;

typedef struct Session {
    pxf_context *context;
    pxf_chain chain;
    int latency;     /* frames */
    GstObject *cuda; /* the pipeline's CUDA context, if `context` works in it */
    GPtrArray *stages;
    guint64 *applied; /* for each stage; see stage_apply() */
    GAsyncQueue *warnings;
} Session;

/* The card that a recipe's device names, or -1 for any. FALSE if it rules out CUDA. */
gboolean recipe_card(const Recipe *recipe, gint *card);

/* Whether the chain can be read without compiling a kernel. */
gboolean recipe_is_light(const Recipe *recipe);

/* NULL on failure, with the reason in `*message`. `cuda` may be NULL. */
Session *session_new(const Recipe *recipe, GstObject *cuda, gchar **message);
Session *session_ref(Session *session);
void session_unref(Session *session);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Session, session_unref)

/* Gives the session a stage for each label: one of `former` where the label and the filter are the same, so
 * that its control bindings live on. `keep` is as for stage_read(). */
void session_attach_stages(Session *session, GPtrArray *former, gboolean keep, StageListener *listener);

/* Applies what was set on the stages, and controlled values at `time` if that is valid. Tells whether
 * anything was. */
gboolean session_update(Session *session, GstClockTime time, GstElement *element);

void session_post_warnings(Session *session, GstElement *element);
