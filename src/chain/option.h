/* Reading and checking the values of a filter's options. */
#pragma once

#include "chain/chain.h"

/* Finds an option by name. */
pxf_status pxf_option_find(const pxf_filter *filter, const char *name, int *index);

/* Parses the value at the cursor, for an option that is not an image. */
pxf_status pxf_option_parse(pxf_cursor *cursor, pxf_step *step, int index);

/* Checks the options together. */
pxf_status pxf_options_check(const pxf_step *step);

void pxf_literal_free(pxf_literal *argument);
