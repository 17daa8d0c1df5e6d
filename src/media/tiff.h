/* The little of TIFF's structure that libvips does not reach. */
#pragma once

#include "media/input.h"
#include "media/output.h"

bool pxf_tiff_begins(const pxf_input *input);

/* Whether a loaded file is a TIFF with metadata that libvips does not read. */
bool pxf_tiff_has_own_tags(const pxf_input *input);

/* libvips refuses tiles that hold one channel each. If a loaded file is one such page in gray or RGB, this
 * rewrites it as a gray page with the channels one below the other, and says how to put them together. */
typedef struct pxf_tiff_stack {
    int channels;     /* 0 for any other file */
    int height, step; /* the rows of a channel, and from one channel to the next */
} pxf_tiff_stack;

pxf_tiff_stack pxf_tiff_stack_channels(pxf_input *input);

/* A file that grows by one-page files, so that its pages may differ in size and format. Starts zeroed. */
typedef struct pxf_tiff_pages {
    uint64_t size, last_link; /* where the last page's pointer to the next is */
} pxf_tiff_pages;

/* Changes `page`, which is libtiff's work. */
pxf_status pxf_tiff_append(pxf_tiff_pages *pages, pxf_output *output, uint8_t *page, size_t size);
