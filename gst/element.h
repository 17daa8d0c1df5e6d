/* The pixfuse element. element.c has its properties and its life; stream.c has what the streaming thread
 * does. */
#pragma once

#include "session.h"

#include <gst/base/gstbasetransform.h>
#include <gst/video/video.h>

GST_DEBUG_CATEGORY_EXTERN(pixfuse_debug);
#define GST_CAT_DEFAULT pixfuse_debug

/* What one pad has negotiated. */
typedef struct Side {
    GstCaps *caps;
    GstVideoInfo info;
    pxf_image_desc desc;
} Side;

G_DECLARE_FINAL_TYPE(GstPixfuse, gst_pixfuse, GST, PIXFUSE, GstBaseTransform)

struct _GstPixfuse {
    GstBaseTransform base;

    GRecMutex setup_lock; /* held while a session is made, which may compile; guards these three */
    Recipe recipe;
    gboolean started;
    gboolean fresh_chain; /* its text has changed since the stages were last read */

    /* Guarded by the object lock. Only the streaming thread changes the last three, so it reads them freely.
     */
    GPtrArray *stages;
    GstObject *cuda;
    Session *pending; /* takes over at the next frame */
    Session *session;
    Side in, out;

    GQueue held;           /* the timing and metadata of the frames that the chain is holding */
    pxf_image_desc result; /* what the chain made after the last change of an option */
};

/* The base class, for chaining up. */
static inline GstBaseTransformClass *base_class(void)
{
    return g_type_class_peek(GST_TYPE_BASE_TRANSFORM);
}

/* A reference to the running session, or NULL. */
Session *element_session(GstPixfuse *self);

void stream_install(GstBaseTransformClass *class);

/* Forgets the stream, and its session. */
void stream_stop(GstPixfuse *self);
