/* Between GStreamer's caps and frames, and pixfuse's images. */
#pragma once

#include "session.h"

#include <gst/video/video.h>

/* Every format, in system memory and in CUDA memory. */
GstCaps *caps_template(void);
gboolean caps_are_cuda(const GstCaps *caps);

/* `frame` may be NULL; otherwise its flags tell the field order where the caps do not. */
pxf_image_desc caps_desc(const GstCaps *caps, const GstVideoInfo *info, GstBuffer *frame);
pxf_planes caps_planes(const GstVideoFrame *frame);

/* What the other pad can carry, the closest first. With no `session`, the chain could do anything. */
GstCaps *caps_transform(Session *session, GstPadDirection direction, const GstCaps *caps, gboolean with_cuda);

/* The one of `offered` that loses least of the chain's result. Takes `offered`. */
GstCaps *caps_fixate(Session *session, const GstCaps *input, GstCaps *offered);
