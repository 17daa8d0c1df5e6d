/* pixfuse-media: image and video files, in and out of chains. `pkg-config pixfuse-media`.
 *
 * One file to another, with everything else in it kept:
 *
 *     pxf_media_run(context, chain, &(pxf_job){.input = "in.mp4", .output = "out.mp4"}, NULL);
 *
 * Or frame by frame:
 *
 *     pxf_reader_open(context, "in.mp4", NULL, &reader);
 *     pxf_writer_open(context, "out.mp4", &(pxf_writer_options){.source = reader}, &writer);
 *     while (pxf_reader_read(reader, &frame) == PXF_OK) {
 *         pxf_chain_run(context, chain, frame.image, &result);
 *         frame.image = result;
 *         pxf_writer_write(writer, &frame);
 *     }
 *     pxf_writer_finish(writer);
 *     pxf_writer_close(writer);
 *     pxf_reader_close(reader);
 *
 * Names. A path is a file's name, never a URL or a pattern, but for three cases: "-" is standard input, or
 * Y4M on standard output; the output "null" discards; and "{frame}" stands for the number in a sequence of
 * images.
 *
 * Threads. A reader or writer is used by one thread at a time, and is closed before its context is destroyed.
 * Each may run threads of its own. Hooks may be called from any of them. In a forked child, closing does
 * nothing and other calls fail.
 *
 * Options may be NULL, and zero is the default in every field. Their strings are copied. */
#ifndef PIXFUSE_MEDIA_H
#define PIXFUSE_MEDIA_H

#include <pixfuse/pixfuse.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Stops FFmpeg and libvips from printing, so that their complaints reach pxf_error_message() instead, and
 * turns off libvips' cache. Some damage in H.264 is certain to show only in that log. These settings belong
 * to the whole process, so they are the program's choice. */
PXF_API void pxf_media_silence(void);

/* Like pxf_device_list(), for this library's optional parts: "libvips", "ffmpeg" and "player". */
PXF_API void pxf_media_list(void (*visit)(void *user, const pxf_device_info *info), void *user);

typedef struct pxf_media_hooks {
    void (*warn)(void *user, const char *message); /* such as what an output cannot hold */
    bool (*cancelled)(void *user);                 /* asked often; true makes the work fail */
    void *user;
} pxf_media_hooks;

/* ---- Reading ---- */

typedef struct pxf_reader pxf_reader;

typedef struct pxf_reader_options {
    double start, duration; /* seconds; the part to read, whose times then count from 0 */
    double rate;            /* frames a second, for frames that have no times; default 25 */
    int bits;               /* how many low bits of 16-bit samples are used */
    bool software;          /* do not use NVDEC */
    bool salvage;           /* read what can be read of a damaged file, and warn, instead of failing */
    pxf_media_hooks hooks;
    void *reserved[4];
} pxf_reader_options;

typedef enum pxf_media_kind {
    PXF_MEDIA_STILL,
    PXF_MEDIA_PAGES,
    PXF_MEDIA_ANIMATION,
    PXF_MEDIA_VIDEO
} pxf_media_kind;

typedef struct pxf_media_info {
    pxf_media_kind kind;
    pxf_image_desc desc; /* of the first frame, upright; later ones may differ */
    const char *codec;   /* "png", "h264", ...; static */
    bool hardware;       /* decoded by NVDEC */
    bool lossless;
    double duration, rate; /* seconds, and frames a second, as the header has them; 0 if unknown */
    int64_t frames;        /* likewise: read until PXF_END to be sure */
    double pixel_aspect;   /* a pixel's width over its height */
    uint64_t reserved[4];
} pxf_media_info;

typedef struct pxf_media_frame {
    pxf_image image;
    double time, duration; /* seconds */
} pxf_media_frame;

/* Tells the kind of file from its contents, and decodes the first frame. */
PXF_API pxf_status pxf_reader_open(pxf_context *context, const char *path, const pxf_reader_options *options,
                                   pxf_reader **reader);
PXF_API void pxf_reader_close(pxf_reader *reader);

/* The result lives as long as the reader. */
PXF_API const pxf_media_info *pxf_reader_info(const pxf_reader *reader);

/* The next frame, upright, or PXF_END. A file that is cut off or damaged fails here at the latest. The image
 * is lent: it lasts, with the work queued on it, until another frame is read, a seek or the close. Copy it to
 * keep it. On a GPU, video is in device memory; stills may be in host memory. */
PXF_API pxf_status pxf_reader_read(pxf_reader *reader, pxf_media_frame *frame);

/* The next frame will be the first whose time is `seconds` or later. Not for pipes. */
PXF_API pxf_status pxf_reader_seek(pxf_reader *reader, double seconds);

/* A file's first frame, as a new image that the caller destroys. */
PXF_API pxf_status pxf_image_load(pxf_context *context, const char *path, const pxf_reader_options *options,
                                  pxf_image *image);

/* ---- Writing ---- */

typedef struct pxf_writer pxf_writer;

typedef struct pxf_writer_options {
    /* Whose metadata, other streams and clock the output keeps. Open the writer before the first read, and
     * close it before the reader. */
    pxf_reader *source;
    const char *codec; /* "h264", "hevc", "vp9", "av1", "ffv1", ... or the name of an FFmpeg encoder */
    int quality;       /* 1 to 100, which is lossless where the codec can be */
    const char *const *encode; /* "key=value": options of the FFmpeg encoder or muxer, or of libvips' saver */
    int encode_count;
    double rate;    /* frames a second; default: the source's, else 25 */
    int bits;       /* keep 16-bit samples in this many low bits; default: as the source was told to read */
    bool overwrite; /* replace a file that exists, which may be the source */
    bool strip;     /* drop metadata */
    bool software;  /* do not use NVENC */
    bool literal;   /* "{frame}" in the path is just text */
    pxf_media_hooks hooks;
    void *reserved[4];
} pxf_writer_options;

/* The extension chooses the kind of file. It appears, whole, at pxf_writer_finish(). */
PXF_API pxf_status pxf_writer_open(pxf_context *context, const char *path, const pxf_writer_options *options,
                                   pxf_writer **writer);

/* Converts the image to what the file holds, and queues it; it is then free for reuse, in stream order. A
 * frame with no duration follows the one before it. PXF_END, after a warning, if the file holds no more
 * frames. */
PXF_API pxf_status pxf_writer_write(pxf_writer *writer, const pxf_media_frame *frame);

/* Saves that conversion: lends the image that a chain whose result is `desc` should write, until it is given
 * to pxf_writer_write(). PXF_END as above. */
PXF_API pxf_status pxf_writer_prepare(pxf_writer *writer, const pxf_image_desc *desc, pxf_image *image);

PXF_API pxf_status pxf_writer_finish(pxf_writer *writer);

/* Without a finish that succeeded, nothing is left, but for the complete images of a sequence. */
PXF_API void pxf_writer_close(pxf_writer *writer);

PXF_API pxf_status pxf_image_save(pxf_context *context, pxf_image image, const char *path,
                                  const pxf_writer_options *options);

/* Writes other data in the same way: whole or not at all. */
PXF_API pxf_status pxf_media_write_bytes(const char *path, const void *bytes, size_t size, bool overwrite);

/* ---- Whole files ---- */

typedef struct pxf_job_report {
    const char *input, *output;
    pxf_media_info info;         /* the input's */
    const char *encoder;         /* static; NULL before the first frame */
    int64_t frames;              /* written so far */
    double fraction;             /* of the input, from 0 to 1; negative if its length is unknown */
    uint64_t uploads, downloads; /* planes and tables copied from and to the host, once the job has ended */
} pxf_job_report;

typedef struct pxf_job {
    const char *input, *output;
    const char *const *with; /* in1, in2, ...: they advance with the input, and their last frame stays */
    int with_count;
    pxf_reader_options read;
    pxf_writer_options write;                                   /* `source` is filled in */
    void (*progress)(void *user, const pxf_job_report *report); /* after each frame */
    void *user;
} pxf_job;

/* Decodes, filters and encodes at once. Resets the chain first. `report` may be NULL. */
PXF_API pxf_status pxf_media_run(pxf_context *context, pxf_chain chain, const pxf_job *job,
                                 pxf_job_report *report);

/* How to make a chain, for calls that need several contexts. */
typedef struct pxf_recipe {
    pxf_context_options context;
    pxf_status (*load)(void *user, pxf_context *context); /* loads your filters and kernels; may be NULL */
    void *user;
    const char *chain;
} pxf_recipe;

typedef struct pxf_file_result {
    pxf_job_report report;
    bool skipped;
    pxf_status status; /* on failure, pxf_error_message() has the reason */
    pxf_context *context;
    pxf_chain chain; /* as the file left it */
    int done, total; /* files of this shard, with this one */
} pxf_file_result;

typedef struct pxf_file_batch {
    pxf_recipe recipe; /* its device may also be "cuda:all" */
    const char *const *inputs;
    int input_count;
    /* For every input. In `output`, {name}, {ext} and {dir} are the input's, and a last "/" stands for
     * "/{name}.{ext}"; the folders of such outputs are made. */
    pxf_job job;
    bool skip_existing;
    int shard, shards; /* take every `shards`-th file, by name; 0 to N-1 and 1 to N each cover all */
    /* After each file, one call at a time, with the job's `user`. Returns the file's final status. */
    pxf_status (*finished)(void *user, const pxf_file_result *result);
} pxf_file_batch;

/* Runs many files on all cores. Refuses outputs that collide before it starts, and goes on past a bad file.
 * The message then lists the failures. With one input, the status is that file's own. */
PXF_API pxf_status pxf_media_run_batch(const pxf_file_batch *batch);

/* Over all frames, which must agree in number and size. Formats may differ. `frames` may be NULL. */
PXF_API pxf_status pxf_media_compare(pxf_context *context, const char *a, const char *b,
                                     const pxf_reader_options *options, pxf_difference *difference,
                                     int64_t *frames);

/* ---- Playing ---- */

typedef struct pxf_player_options {
    pxf_recipe recipe;
    const char *const *with; /* as for a job */
    int with_count;
    const char *const *watch; /* when one of these files changes, the recipe is made again */
    int watch_count;
    pxf_reader_options read;
    bool loop;
} pxf_player_options;

/* Shows a file through a chain in a window, until that is closed. Call it from the main thread. */
PXF_API pxf_status pxf_media_play(const char *path, const pxf_player_options *options);

#ifdef __cplusplus
}
#endif

#endif
