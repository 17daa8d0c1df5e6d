/* Rows of a run of channels as the keys of filters/select.h, still interleaved, and the tiles that hold them.
 */
#pragma once

#include "cpu/alone.h"
#include "cpu/window.h"
#include "filters/select.h"
#include "plan/runs.h"

/* There is one of each for every instruction set. */
#define pxf_keys_choose PXF_ISA(pxf_keys_choose)
#define pxf_keys_narrow PXF_ISA(pxf_keys_narrow)
#define pxf_keys_recode PXF_ISA(pxf_keys_recode)
#define pxf_keys_place PXF_ISA(pxf_keys_place)
#define pxf_keys_cut PXF_ISA(pxf_keys_cut)
#define pxf_keys_cut_evenly PXF_ISA(pxf_keys_cut_evenly)
#define pxf_keys_tile PXF_ISA(pxf_keys_tile)
#define pxf_keys_read PXF_ISA(pxf_keys_read)
#define pxf_keys_inside PXF_ISA(pxf_keys_inside)
#define pxf_keys_read_inside PXF_ISA(pxf_keys_read_inside)
#define pxf_keys_mirror PXF_ISA(pxf_keys_mirror)
#define pxf_keys_write PXF_ISA(pxf_keys_write)

/* How samples become keys. From PRODUCTS on, they have straight alpha and their keys are premultiplied: those
 * of four bytes to 16 bits each, and the rest to floats. */
typedef enum pxf_key_coding {
    PXF_KEYS_PLAIN,
    PXF_KEYS_HALVES,
    PXF_KEYS_FLOATS,
    PXF_KEYS_PRODUCTS,
    PXF_KEYS_STRAIGHT_U8,
    PXF_KEYS_STRAIGHT_U16,
    PXF_KEYS_STRAIGHT_F32,
} pxf_key_coding;

typedef struct pxf_key_job {
    const pxf_cpu *cpu;
    const pxf_pass *pass;
    const pxf_binding *buffers;
    pxf_run run;
    int radius, key_bytes, pixel_bytes; /* a pixel of keys */
    pxf_key_coding coding;
    float scale[PXF_CPU_BLOCK], white[PXF_CPU_BLOCK],
        max[PXF_CPU_BLOCK]; /* if straight, of each lane's channel */
    bool padded;            /* the run would be direct, but for the last of each four bytes, as in rgb0 */
    int rows_ahead;         /* of the row that is read or written, to prefetch */
    int tile_width, tile_height;
    size_t stride; /* bytes for a row of a tile with its margins */
} pxf_key_job;

/* Sets the run, and the kind of key that suits it. */
void pxf_keys_choose(pxf_key_job *job, pxf_run run);
/* Changes a task's copy of the job to plain bytes, if all that the tile reads is opaque. */
void pxf_keys_narrow(pxf_key_job *job, const pxf_box *tile);

/* For pxf_cpu_share(), with so many operations on each key. A tap is one on a float. */
static inline double pxf_keys_work(const pxf_key_job *job, int operations)
{
    return (double)job->pass->stage.width * job->pass->stage.height * job->pixel_bytes / 4 * (operations + 8);
}

/* Sets the tiles' size, to about that given, and the stride. Returns how many there are. */
int64_t pxf_keys_cut(pxf_key_job *job, int width, int height);
/* The same with tiles of one height, and two of them at least if there is a second thread. */
int64_t pxf_keys_cut_evenly(pxf_key_job *job, int width, int height);
pxf_box pxf_keys_tile(const pxf_key_job *job, int64_t index);

/* The address of a pixel of the input, or of an output that is direct or padded. It need not exist. */
uintptr_t pxf_keys_place(const pxf_key_job *job, bool output, int x, int y);

/* Turns `bytes` of memory into keys, or the reverse, and prefetches a later row. Is exact in the memory, but
 * may touch up to two blocks of keys more. */
void pxf_keys_recode(const pxf_key_job *job, pxf_key_coding coding, char *keys, pxf_binding memory,
                     long bytes, bool to_keys);

/* Reads the tile's columns of the image's row y, and `radius` more each way. Rows and columns are mirrored.
 */
void pxf_keys_read(const pxf_key_job *job, const pxf_box *tile, int y, char *keys);

/* The same in steps: which of those columns are in the image; reading them, to the start of `keys`; and
 * filling in the rest of a row that has them in their places. */
pxf_box pxf_keys_inside(const pxf_key_job *job, const pxf_box *tile);
void pxf_keys_read_inside(const pxf_key_job *job, const pxf_box *inside, int y, char *keys);
void pxf_keys_mirror(const pxf_key_job *job, const pxf_box *tile, char *keys);

/* Writes the tile's columns of the image's row y. */
void pxf_keys_write(const pxf_key_job *job, const pxf_box *tile, int y, char *keys);
