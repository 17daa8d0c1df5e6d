/* The device table's entries for passes: each goes to a schedule of its own, or to the generator. */
#include "cuda/pass.h"

extern const char pxf_source_filters_dialect_h[];

const pxf_card pxf_typical_card = {.architecture = 80,
                                   .multiprocessors = 108,
                                   .shared_per_block = 99 << 10,
                                   .shared_per_multiprocessor = 100 << 10,
                                   .threads_per_multiprocessor = 1536};

const char *pxf_cuda_why_cut(const pxf_stage *stage, const pxf_reach *reach)
{
    (void)stage;
    (void)reach;
    return NULL;
}

void pxf_cuda_source(const pxf_card *card, const pxf_pass *pass, pxf_text *source)
{
    (void)card;
    (void)pass;
    pxf_text_add(source, pxf_source_filters_dialect_h);
}
