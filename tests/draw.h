/* Random pictures and chains, drawn from the filters' declarations. */
#pragma once

#include "support.h"

enum { MOST_DRAWN = 5, STAGE_TEXT = 512, CHAIN_TEXT = MOST_DRAWN * (STAGE_TEXT + 64) };

/* A chain, and the two inputs that it accepts. */
typedef struct drawing {
    pxf_image_desc inputs[2];
    int count;
    char stages[MOST_DRAWN][STAGE_TEXT];
} drawing;

/* Any format and tags; tiny, odd or, if `large`, sometimes several tiles each way. */
pxf_image_desc draw_desc(uint64_t *seed, bool large);

/* Up to `most` stages, the first of them `first` if that is not NULL. */
drawing draw_chain(pxf_context *context, uint64_t *seed, const pxf_filter_info *first, int most, bool large);

/* Joins the stages, with `before` (a stage and its bar, or nothing) ahead of each. */
void drawing_text(const drawing *chain, const char *before, char text[CHAIN_TEXT]);

/* Whether the planner takes the chain. If so, `output` is what it makes. */
bool drawing_fits(pxf_context *context, const drawing *chain, pxf_image_desc *output);

/* Prints the chain and its inputs on one line. */
void drawing_print(const drawing *chain);

/* A number from the environment. */
int setting_or(const char *name, int otherwise);
