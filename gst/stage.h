/* A labelled stage, as a child object whose properties are its filter's options. It only records what is set;
 * the streaming thread applies that between frames. */
#pragma once

#include <gst/gst.h>
#include <pixfuse/pixfuse.h>

/* Sees each change first, on the thread that makes it. */
typedef void StageListener(GstObject *parent, const pxf_setting *setting);

GType stage_type_for(const pxf_filter_info *filter);

/* A floating reference. */
GstObject *stage_new(const pxf_filter_info *filter, const char *label, StageListener *listener);

/* Takes its values from the chain, but for those that were set if `keep`. */
void stage_read(GstObject *stage, pxf_context *context, pxf_chain chain, gboolean keep);

/* Gives the chain what was set after `*applied`, which it advances, and tells whether there was anything. A
 * value that the chain refuses is dropped, with a warning from `element`. */
gboolean stage_apply(GstObject *stage, pxf_context *context, pxf_chain chain, guint64 *applied,
                     GstElement *element);
