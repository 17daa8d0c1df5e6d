/* The writer, and the table that each kind of sink fills in. */
#pragma once

#include "media/output.h"
#include "media/reader.h"

typedef struct pxf_sink {
    size_t state_size; /* the writer provides that much, zeroed */
    bool no_file;      /* it needs no `output` */
    /* Checks the options, and sets `many_frames`. */
    pxf_status (*open)(pxf_writer *writer);
    /* Called when `given` has changed. Sets `stored`, `holds` and `encoder`, or leaves them as they were. */
    pxf_status (*choose)(pxf_writer *writer);
    /* Room for a frame as `stored` describes it. NULL gives the writer's own `pixels`, tightly packed. */
    pxf_status (*room)(pxf_writer *writer, pxf_planes *planes, pxf_memory *memory);
    pxf_status (*submit)(pxf_writer *writer, double time, double duration);
    pxf_status (*finish)(pxf_writer *writer); /* may be NULL */
    void (*close)(pxf_writer *writer);        /* may be NULL; also after an open that failed */
} pxf_sink;

struct pxf_writer {
    pxf_context *context;
    pid_t process;
    char *path;
    const char *name;           /* for messages */
    pxf_writer_options options; /* with the defaults of `rate` and `bits` filled in */
    pxf_output output;
    const pxf_sink *sink;
    void *state;
    bool
        part; /* one file of a sequence: its finish runs on another thread, and must leave the source alone */
    bool many_frames;
    pxf_image_desc given, stored; /* what the caller has, and what the sink wants */
    int depth;                    /* that the file keeps, if that is less than `stored` has */
    unsigned holds;               /* of pxf_extra */
    const char *encoder;
    int64_t frames;
    void *pixels;
    pxf_layout layout; /* of `pixels` */

    pxf_image room, lent; /* the same, unless the frame must be resized */
    double next_time;
    unsigned reported; /* the losses that have had their warning */
    bool warned_depth, warned_size, warned_full, finished;
};

pxf_status pxf_writer_open_part(pxf_context *context, const char *path, const pxf_writer_options *options,
                                pxf_writer **writer);

/* What a file of interleaved gray or RGB samples stores for the given frames. `most_depth` is 8, 16 or
 * PXF_FLOAT_DEPTH, and `colors` is 1, 3, or 0 for as given. */
pxf_image_desc pxf_writer_interleaved(const pxf_writer *writer, int most_depth, int colors, bool alpha);

/* Whether lossless coding is asked for, or with no quality given, the source has it. */
bool pxf_writer_wants_lossless(const pxf_writer *writer);

/* The option "key=value" at `index`, in parts. */
typedef char pxf_key[64];
const char *pxf_writer_option(const pxf_writer *writer, int index, pxf_key key);

/* Warns, once for each, of what the given frame and its source have and the sink does not hold. */
void pxf_writer_report_losses(pxf_writer *writer);

/* Fails if there is no way to write a file of this name. */
pxf_status pxf_writer_check_name(const char *path);

extern const pxf_sink pxf_netpbm_sink, pxf_sequence_sink, pxf_vips_sink, pxf_av_sink;
bool pxf_vips_writes(const char *path);
bool pxf_av_writes(const char *path);
