/* What all of libpixfuse-media shares. It reaches libpixfuse through the public headers alone; core/error.h
 * only adds macros to them. */
#pragma once

#include "core/error.h"
#include "media_config.h"

#include <errno.h>
#include <pixfuse/media.h>
#include <string.h>

enum { PXF_MESSAGE_BYTES = 2048, PXF_DEFAULT_RATE = 25 };

/* Warns with "NAME: ...". */
void pxf_media_warn(const pxf_media_hooks *hooks, const char *name, const char *format, ...) PXF_PRINTF(3, 4);

/* Fails if the caller has cancelled the work. */
pxf_status pxf_media_go_on(const pxf_media_hooks *hooks, const char *name);

/* Fails with "NAME: " and what errno says. */
static inline pxf_status pxf_media_fail_errno(const char *name)
{
    return errno == ENOMEM ? pxf_out_of_memory() : pxf_fail(PXF_ERROR_FILE, "%s: %s", name, strerror(errno));
}

/* Passes `status` on. The message of a failure is made to begin with "NAME: ". */
pxf_status pxf_media_blame(const char *name, pxf_status status);

/* A status with its message, to carry from one thread to another. */
typedef struct pxf_outcome {
    pxf_status status;
    char message[PXF_MESSAGE_BYTES];
} pxf_outcome;

void pxf_outcome_keep(pxf_outcome *outcome, pxf_status status);
pxf_status pxf_outcome_raise(const pxf_outcome *outcome);

/* A context and its chain. Destroy `*context` whatever the result. */
pxf_status pxf_recipe_make(const pxf_recipe *recipe, pxf_context **context, pxf_chain *chain);

/* Gray, gray and alpha, RGB or RGBA in one plane. PXF_FORMAT_NONE for gray and alpha in floats. */
pxf_format pxf_interleaved_format(int channels, pxf_sample sample);

/* The significant bits of a sample; 32 for floats. */
int pxf_desc_depth(const pxf_image_desc *desc);
enum { PXF_FLOAT_DEPTH = 32 };

/* What untagged YUV of this size is taken to have. */
static inline pxf_matrix pxf_usual_matrix(const pxf_image_desc *desc)
{
    return desc->width > 1024 || desc->height > 576 ? PXF_MATRIX_BT709 : PXF_MATRIX_BT601;
}

static inline bool pxf_is_card(const pxf_context_info *info)
{
    return strncmp(info->device, "cuda", 4) == 0;
}

bool pxf_desc_is_hdr(const pxf_image_desc *desc);
bool pxf_desc_equal(const pxf_image_desc *a, const pxf_image_desc *b);

static inline uint32_t pxf_big32(const uint8_t *at)
{
    return (uint32_t)at[0] << 24 | at[1] << 16 | at[2] << 8 | at[3];
}

static inline uint32_t pxf_little32(const uint8_t *at)
{
    return (uint32_t)at[3] << 24 | at[2] << 16 | at[1] << 8 | at[0];
}
