/* Short ways to make, run and check chains. Each fails the test if the library fails. */
#pragma once

#include "support.h"

pxf_image_desc sized(pxf_format format, int width, int height);
pxf_chain chain_of(pxf_context *context, const char *text);
pxf_context_info info_of(pxf_context *context);

/* Runs a chain that is already there, and downloads the image that it makes. */
picture chain_result(pxf_context *context, pxf_chain chain, const picture *input);

/* Downloads an image, and destroys it. */
picture picture_take(pxf_context *context, pxf_image image);

/* Fails unless `got` is within `tolerance` of what a new chain of that text makes of `input`. Frees `got`. */
void expect_result(pxf_context *context, picture got, const char *text, const picture *input,
                   double tolerance);
