/* pixfuse: chains of image filters on the GPU or the CPU.
 *
 *     pxf_context *context;
 *     pxf_chain chain;
 *     pxf_image src, dst;
 *     pxf_image_desc desc = {.format = PXF_FORMAT_RGB24, .width = 640, .height = 480};
 *
 *     pxf_context_create(NULL, &context);
 *     pxf_chain_create(context, "nlmeans(h=8) | unsharp", &chain);
 *     pxf_image_wrap(context, &desc, &(pxf_planes){.data = {noisy}}, PXF_MEMORY_HOST, &src);
 *     pxf_image_wrap(context, &desc, &(pxf_planes){.data = {clean}}, PXF_MEMORY_HOST, &dst);
 *     if (pxf_chain_run(context, chain, src, &dst) != PXF_OK)
 *         fprintf(stderr, "%s\n", pxf_error_message());
 *     pxf_context_destroy(context);
 *
 * Errors. Calls return a status and leave a message for pxf_error_message(). Nothing aborts, exits or prints.
 *
 * Ownership. Every object belongs to the context that made it, and dies with it at the latest. Objects are
 * named by handles; using one that was destroyed, or another context's, is PXF_ERROR_HANDLE. A zeroed handle
 * names nothing, and destroying it does nothing. Calls keep no pointer that they are given, unless they say
 * so.
 *
 * Threads. Any call may come from any thread. Calls on one context take turns; contexts are independent.
 * A context does not survive fork(): in the child, its calls fail at once.
 *
 * Completion. On a GPU, work is queued on the context's stream, in the order of the calls. Host memory is
 * finished with when a call returns: inputs may be reused and outputs read. Device memory is finished with
 * when the stream gets there, or after pxf_context_finish(). On the CPU every call finishes before it
 * returns.
 *
 * <pixfuse/kernel.h> adds your own CUDA kernels, and <pixfuse/media.h> files. */
#ifndef PIXFUSE_PIXFUSE_H
#define PIXFUSE_PIXFUSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define PXF_API __attribute__((visibility("default")))
#define PXF_PRINTF(text, first) __attribute__((format(printf, text, first)))
#else
#define PXF_API
#define PXF_PRINTF(text, first)
#endif

/* The library's version, as "major.minor.patch". */
PXF_API const char *pxf_version(void);

/* Frees text that a call returned through a `char **`. */
PXF_API void pxf_free(void *text);

/* ---- Errors ---- */

typedef enum pxf_status {
    PXF_OK,
    PXF_AGAIN,             /* not an error: give more input, or take some output, first */
    PXF_END,               /* not an error: the stream has no more frames */
    PXF_ERROR_ARGUMENT,    /* the caller's mistake, wrong kernel arguments included */
    PXF_ERROR_CHAIN,       /* a chain's text or one of its options is wrong */
    PXF_ERROR_HANDLE,      /* a handle that is stale, or another context's */
    PXF_ERROR_MEMORY,      /* out of memory or threads, on the host or the device */
    PXF_ERROR_LIMIT,       /* past one of the stated limits */
    PXF_ERROR_UNSUPPORTED, /* valid, but not possible on this device or in this build */
    PXF_ERROR_DEVICE,      /* the device is missing, or refused a call */
    PXF_ERROR_COMPILE,     /* source did not compile or link, or a binary did not load */
    PXF_ERROR_KERNEL,      /* a kernel faulted; the message says whether the CUDA context is lost */
    PXF_ERROR_FILE,        /* a file is missing, damaged or cannot be written */
} pxf_status;

/* What went wrong in this thread's last failed call. Valid until its next failure. */
PXF_API const char *pxf_error_message(void);

/* Sets this thread's message and returns `status`, for callbacks that fail. The arguments may include
 * pxf_error_message(). */
PXF_API pxf_status pxf_fail(pxf_status status, const char *format, ...) PXF_PRINTF(2, 3);

/* ---- Contexts ---- */

typedef struct pxf_context pxf_context;

/* Zero means the default in every field. */
typedef struct pxf_context_options {
    const char
        *device; /* "auto", "cpu", "cuda", "cuda:N" or "emulate"; default $PIXFUSE_DEVICE, else "auto" */
    int threads; /* CPU threads; default: every core that the process may use */
    bool check;  /* run your kernels on the CPU with every memory access checked */
    size_t pool_bytes;  /* the most idle memory kept for reuse; default 512 MiB */
    void *cuda_context; /* a CUcontext to adopt, which must outlive this one; default: the primary context */
    void *cuda_stream;  /* a CUstream to work on; default: a stream of the context's own */
    /* Receives warnings, such as why "auto" passed over a card. It must not call the library. */
    void (*warn)(void *user, const char *message);
    void *user;
    void *reserved[4];
} pxf_context_options;

typedef struct pxf_context_info {
    const char *device; /* "cpu", "cuda:0" or "emulate"; both strings live as long as the context */
    const char *name;   /* the card's name, or the CPU's instruction set */
    bool host_memory;   /* whether the host can read the pointers of this context's images */
    int threads;
    void *cuda_context, *cuda_stream; /* NULL on the CPU */
    size_t bytes_in_use, bytes_idle;  /* the pool */
    uint64_t compiles;                /* kernels that were not in the memory cache */
    uint64_t launches;                /* passes run, and launches of your kernels */
    uint64_t uploads, downloads;      /* planes copied from and to the host */
    uint64_t reserved[4];
} pxf_context_info;

/* `options` may be NULL. "auto" is the GPU where one works, else the CPU; a named device never falls back. */
PXF_API pxf_status pxf_context_create(const pxf_context_options *options, pxf_context **context);

/* Waits for queued work, and destroys every object of the context. No other call may be using it. Takes NULL.
 */
PXF_API void pxf_context_destroy(pxf_context *context);

PXF_API pxf_status pxf_context_describe(pxf_context *context, pxf_context_info *info);

/* Waits for all queued work, and reports a kernel that faulted. */
PXF_API pxf_status pxf_context_finish(pxf_context *context);

/* Queues later work on a CUstream of the caller's (NULL is CUDA's default stream), behind the work so far.
 * The stream must live until it is replaced. CU_STREAM_PER_THREAD will do only if one thread makes all calls.
 * Does nothing on the CPU. */
PXF_API pxf_status pxf_context_set_stream(pxf_context *context, void *cuda_stream);

/* A device, or a part that one needs (the driver, NVRTC, a compiler). */
typedef struct pxf_device_info {
    const char *name; /* "cpu", "cuda:0", "nvrtc", ... */
    bool usable;
    const char *detail; /* what was found, or what is missing and how to get it */
} pxf_device_info;

/* Looks for devices and calls `visit` for each finding. The strings last until `visit` returns. */
PXF_API pxf_status pxf_device_list(void (*visit)(void *user, const pxf_device_info *info), void *user);

/* ---- Pixels ---- */

/* FFmpeg's names, in native byte order. RGBP and its kin have planes in R, G, B order. */
typedef enum pxf_format {
    PXF_FORMAT_NONE,
    PXF_FORMAT_GRAY,
    PXF_FORMAT_GRAY10,
    PXF_FORMAT_GRAY12,
    PXF_FORMAT_GRAY16,
    PXF_FORMAT_GRAYF32,
    PXF_FORMAT_YA8,
    PXF_FORMAT_YA16,
    PXF_FORMAT_RGB24,
    PXF_FORMAT_BGR24,
    PXF_FORMAT_RGBA,
    PXF_FORMAT_BGRA,
    PXF_FORMAT_RGB0,
    PXF_FORMAT_BGR0,
    PXF_FORMAT_RGB48,
    PXF_FORMAT_RGBA64,
    PXF_FORMAT_RGBF32,
    PXF_FORMAT_RGBAF32,
    PXF_FORMAT_RGBP,
    PXF_FORMAT_RGBPF16,
    PXF_FORMAT_RGBPF32,
    PXF_FORMAT_NV12,
    PXF_FORMAT_P010,
    PXF_FORMAT_P012,
    PXF_FORMAT_P016,
    PXF_FORMAT_YUYV422,
    PXF_FORMAT_UYVY422,
    PXF_FORMAT_YUV420P,
    PXF_FORMAT_YUV420P10,
    PXF_FORMAT_YUV420P12,
    PXF_FORMAT_YUV420P16,
    PXF_FORMAT_YUV422P,
    PXF_FORMAT_YUV422P10,
    PXF_FORMAT_YUV422P12,
    PXF_FORMAT_YUV422P16,
    PXF_FORMAT_YUV444P,
    PXF_FORMAT_YUV444P10,
    PXF_FORMAT_YUV444P12,
    PXF_FORMAT_YUV444P16,
    PXF_FORMAT_COUNT, /* grows in later versions */
} pxf_format;

typedef enum pxf_family { PXF_FAMILY_GRAY, PXF_FAMILY_RGB, PXF_FAMILY_YUV } pxf_family;
typedef enum pxf_sample { PXF_SAMPLE_U8, PXF_SAMPLE_U16, PXF_SAMPLE_F16, PXF_SAMPLE_F32 } pxf_sample;

enum { PXF_MAX_PLANES = 4, PXF_MAX_CHANNELS = 4 };

typedef struct pxf_format_info {
    const char *name;
    pxf_family family;
    pxf_sample sample;
    int depth, shift;       /* significant bits of a sample, and unused bits below them */
    int planes, channels;   /* channels come as gray, RGB or YUV, then alpha or padding */
    bool alpha, padding;    /* what the last channel is, if it is no colour */
    int chroma_x, chroma_y; /* pixels that share a chroma sample, each way: 1 or 2 */
    struct {
        int plane, offset, step; /* in samples: where the first is in its row, and how far on the next is */
    } channel[PXF_MAX_CHANNELS];
} pxf_format_info;

/* NULL if `format` names none. The result is static. */
PXF_API const pxf_format_info *pxf_format_describe(pxf_format format);
PXF_API pxf_status pxf_format_parse(const char *name, pxf_format *format);

/* In each tag, AUTO is the usual guess: BT.709 for YUV wider than 1024 or taller than 576 and BT.601 below,
 * limited range for YUV and full for the rest, left-sited chroma. */
typedef enum pxf_matrix {
    PXF_MATRIX_AUTO,
    PXF_MATRIX_BT601,
    PXF_MATRIX_BT709,
    PXF_MATRIX_BT2020,
    PXF_MATRIX_SMPTE240M,
    PXF_MATRIX_FCC,
} pxf_matrix;
typedef enum pxf_range { PXF_RANGE_AUTO, PXF_RANGE_LIMITED, PXF_RANGE_FULL } pxf_range;
typedef enum pxf_siting {
    PXF_SITING_AUTO,
    PXF_SITING_LEFT,
    PXF_SITING_CENTER,
    PXF_SITING_TOP_LEFT
} pxf_siting;
typedef enum pxf_alpha { PXF_ALPHA_STRAIGHT, PXF_ALPHA_PREMULTIPLIED } pxf_alpha;
typedef enum pxf_fields { PXF_PROGRESSIVE, PXF_TOP_FIELD_FIRST, PXF_BOTTOM_FIELD_FIRST } pxf_fields;

/* Transfer and primaries are ITU-T H.273 code points, as in FFmpeg; 0 is unknown. Any other is carried along.
 */
enum {
    PXF_TRANSFER_BT709 = 1,
    PXF_TRANSFER_LINEAR = 8,
    PXF_TRANSFER_SRGB = 13,
    PXF_TRANSFER_PQ = 16,
    PXF_TRANSFER_HLG = 18
};
enum { PXF_PRIMARIES_BT709 = 1, PXF_PRIMARIES_BT2020 = 9, PXF_PRIMARIES_P3 = 12 };

/* What an image is. Only the first three fields are needed. */
typedef struct pxf_image_desc {
    pxf_format format;
    int width, height;
    pxf_matrix matrix;
    pxf_range range; /* of YUV and gray; RGB is always full */
    pxf_siting siting;
    int transfer, primaries;
    pxf_alpha alpha;
    pxf_fields fields;
    int bits; /* for 16-bit formats: only this many low bits are used; 0 is all */
    int reserved[5];
} pxf_image_desc;

/* Where an image is. A stride is the bytes from one row to the next, and may be negative; 0 means tight rows.
 * A later plane whose pointer is NULL follows the one before it. Pointers and strides are multiples of the
 * sample size. */
typedef struct pxf_planes {
    void *data[PXF_MAX_PLANES];
    ptrdiff_t stride[PXF_MAX_PLANES];
} pxf_planes;

/* The size of each plane of an image, with tight rows. */
typedef struct pxf_layout {
    int planes;
    size_t row_bytes[PXF_MAX_PLANES];
    int rows[PXF_MAX_PLANES];
    size_t bytes; /* all planes */
} pxf_layout;

/* Also checks `desc`. An image is at most PXF_MAX_SIDE pixels each way, and PXF_MAX_PIXELS in all. */
PXF_API pxf_status pxf_image_layout(const pxf_image_desc *desc, pxf_layout *layout);
#define PXF_MAX_SIDE (1 << 22)
#define PXF_MAX_PIXELS ((int64_t)1 << 33)

/* ---- Images ---- */

typedef struct pxf_image {
    uint64_t id;
} pxf_image;

typedef enum pxf_memory { PXF_MEMORY_HOST, PXF_MEMORY_DEVICE } pxf_memory;

/* An image in the device's memory, with tight rows and undefined pixels. */
PXF_API pxf_status pxf_image_create(pxf_context *context, const pxf_image_desc *desc, pxf_image *image);

/* An image over the caller's memory, which must outlive the handle and the work queued on it. On a GPU, an
 * image in host memory is uploaded by each call that reads it, and downloaded by each call that writes it. */
PXF_API pxf_status pxf_image_wrap(pxf_context *context, const pxf_image_desc *desc, const pxf_planes *planes,
                                  pxf_memory memory, pxf_image *image);

/* May be called while work on the image is still queued. */
PXF_API pxf_status pxf_image_destroy(pxf_context *context, pxf_image image);

/* Any of the three results may be NULL. */
PXF_API pxf_status pxf_image_describe(pxf_context *context, pxf_image image, pxf_image_desc *desc,
                                      pxf_planes *planes, pxf_memory *memory);

PXF_API pxf_status pxf_image_upload(pxf_context *context, pxf_image image, const pxf_planes *from);
PXF_API pxf_status pxf_image_download(pxf_context *context, pxf_image image, const pxf_planes *to);

/* Between two images of one format and size, wherever each is. */
PXF_API pxf_status pxf_image_copy(pxf_context *context, pxf_image src, pxf_image dst);

/* Host memory that the device copies at full speed (pinned, on a GPU). Free it before the context. */
PXF_API pxf_status pxf_host_allocate(pxf_context *context, size_t bytes, void **memory);
PXF_API void pxf_host_free(pxf_context *context, void *memory);

/* ---- Measuring images ---- */

/* For each channel (gray, RGB or YUV, then alpha), in the image's own code values. NaNs are left out. */
typedef struct pxf_statistics {
    int channels;
    double min[PXF_MAX_CHANNELS], max[PXF_MAX_CHANNELS], mean[PXF_MAX_CHANNELS], deviation[PXF_MAX_CHANNELS];
} pxf_statistics;

typedef struct pxf_difference {
    double psnr;    /* dB, over all samples; infinite if the images are equal */
    double largest; /* in code values */
} pxf_difference;

PXF_API pxf_status pxf_image_statistics(pxf_context *context, pxf_image image, pxf_statistics *statistics);

/* Counts one channel into `bins` equal bins over all code values (0 to 1 for floats). */
PXF_API pxf_status pxf_image_histogram(pxf_context *context, pxf_image image, int channel, int bins,
                                       uint64_t *counts);

/* The images have one format and size. */
PXF_API pxf_status pxf_image_compare(pxf_context *context, pxf_image a, pxf_image b,
                                     pxf_difference *difference);

/* ---- Filters ---- */

typedef enum pxf_option_kind {
    PXF_OPTION_NUMBER,
    PXF_OPTION_INTEGER,
    PXF_OPTION_FLAG,   /* true or false */
    PXF_OPTION_CHOICE, /* one of `choices`; its value is the index */
    PXF_OPTION_TEXT,
    PXF_OPTION_LIST,  /* numbers in parentheses */
    PXF_OPTION_IMAGE, /* in0, in1, ... or a chain in brackets */
} pxf_option_kind;

typedef struct pxf_option_info {
    const char *name, *help;
    pxf_option_kind kind;
    double value; /* the default: NaN for "auto", infinity if the option must be given */
    double min, max;
    const char *choices; /* "a|b|c" */
    bool compiled;       /* changing it may compile a kernel */
} pxf_option_info;

typedef struct pxf_filter_info {
    const char *name, *help;
    int option_count;
    const pxf_option_info *options;
} pxf_filter_info;

/* The built-in filters, then those loaded into `context` (which may be NULL). NULL past the last.
 * The result lives as long as the context. */
PXF_API const pxf_filter_info *pxf_filter_get(pxf_context *context, int index);

/* Adds the filters of a C file, or of a string that messages call `name`. See docs/writing-filters.md. */
PXF_API pxf_status pxf_filter_load(pxf_context *context, const char *path);
PXF_API pxf_status pxf_filter_load_source(pxf_context *context, const char *name, const char *source);

/* ---- Chains ---- */

typedef struct pxf_chain {
    uint64_t id;
} pxf_chain;

enum { PXF_MAX_INPUTS = 8 };

/* Checks the text, such as "nlmeans@dn(h=8) | resize(1280, 720)". An empty chain copies or converts. */
PXF_API pxf_status pxf_chain_create(pxf_context *context, const char *text, pxf_chain *chain);
PXF_API pxf_status pxf_chain_destroy(pxf_context *context, pxf_chain chain);

/* What the chain makes of `count` inputs (in0, in1, ...). */
PXF_API pxf_status pxf_chain_output(pxf_context *context, pxf_chain chain, const pxf_image_desc *inputs,
                                    int count, pxf_image_desc *output);

/* Runs the chain on one image. If `*dst` is zeroed, it receives a new image, which the caller destroys. Else
 * it must have the size of the chain's result, which is converted to its format and to those of its tags that
 * are not AUTO; it may be `src`. Kernels are compiled on first use, and cached. */
PXF_API pxf_status pxf_chain_run(pxf_context *context, pxf_chain chain, pxf_image src, pxf_image *dst);
PXF_API pxf_status pxf_chain_run_with(pxf_context *context, pxf_chain chain, const pxf_image *inputs,
                                      int count, pxf_image *dst);

typedef struct pxf_box {
    int x, y, width, height;
} pxf_box;

/* Many images, or many crops. With boxes, there is one source or one for each box. */
typedef struct pxf_batch {
    const pxf_image *sources;
    int source_count;
    const pxf_box *boxes;
    int box_count;
    void *tensor; /* receives the results one after another, each tightly packed; all must be of one size */
    size_t tensor_bytes;
    pxf_memory memory; /* where `tensor` is */
} pxf_batch;

/* One launch a pass, where the sources are alike and the boxes are of one size or the chain begins with
 * resize. */
PXF_API pxf_status pxf_chain_run_batch(pxf_context *context, pxf_chain chain, const pxf_batch *batch);

/* Clips. Unlike pxf_chain_run(), these give filters their neighbouring frames. After each push, pull until
 * PXF_AGAIN; after the flush, until PXF_END, which readies the chain for another clip. Every frame comes out
 * once, in order, with the `stamp` that it went in with. The inputs are free for reuse after the push (in
 * stream order), and `dst` is as for pxf_chain_run(). A push gives PXF_AGAIN, and takes nothing, if a frame
 * is waiting. */
PXF_API pxf_status pxf_chain_push(pxf_context *context, pxf_chain chain, const pxf_image *inputs, int count,
                                  int64_t stamp);
PXF_API pxf_status pxf_chain_pull(pxf_context *context, pxf_chain chain, pxf_image *dst, int64_t *stamp);
PXF_API pxf_status pxf_chain_flush(pxf_context *context, pxf_chain chain);

/* How many frames a pull lags behind. At 0, pxf_chain_run() does the same as a push and a pull, without a
 * copy. */
PXF_API pxf_status pxf_chain_latency(pxf_context *context, pxf_chain chain, int *frames);

/* Drops waiting frames and what filters have learnt, as after a seek. The next frame is number `frame`. */
PXF_API pxf_status pxf_chain_reset(pxf_context *context, pxf_chain chain, int frame);

/* A value for an option of the stage `name@label`: `text` if it is not NULL, else `number`. */
typedef struct pxf_setting {
    const char *label, *option;
    double number;
    const char *text;
} pxf_setting;

/* Changes an option from the next frame on, or reads its number. */
PXF_API pxf_status pxf_chain_set(pxf_context *context, pxf_chain chain, const pxf_setting *setting);
PXF_API pxf_status pxf_chain_get(pxf_context *context, pxf_chain chain, const char *label, const char *option,
                                 double *number);

/* The labelled stages, in order; PXF_END past the last. The results live as long as the chain. */
PXF_API pxf_status pxf_chain_label(pxf_context *context, pxf_chain chain, int index, const char **label,
                                   const pxf_filter_info **filter);

/* Compiles what the chain would need for these inputs (and `output`, if not NULL) after `change` (if not
 * NULL), and changes nothing. Other threads can use the context, and the chain, while it compiles. */
PXF_API pxf_status pxf_chain_prepare(pxf_context *context, pxf_chain chain, const pxf_image_desc *inputs,
                                     int count, const pxf_image_desc *output, const pxf_setting *change);

/* The noise that `denoise` found in the last frame, in 8-bit levels, for `*channels` channels: 0 if the chain
 * has no such stage, or has not run. Waits for queued work. */
PXF_API pxf_status pxf_chain_noise(pxf_context *context, pxf_chain chain, double sigma[PXF_MAX_CHANNELS],
                                   int *channels);

typedef enum pxf_report { PXF_REPORT_TEXT, PXF_REPORT_JSON, PXF_REPORT_SOURCE } pxf_report;

/* The GPU's plan, on any device: each pass, its stages, the bytes that it moves and why it ends; or its code.
 * Free `*text` with pxf_free(). */
PXF_API pxf_status pxf_chain_explain(pxf_context *context, pxf_chain chain, const pxf_image_desc *inputs,
                                     int count, pxf_report report, char **text);

/* The median time of a frame, with the data already on the device. Runs for about `seconds`, over a ring of
 * noisy pictures that is too large for the device's caches. */
PXF_API pxf_status pxf_chain_bench(pxf_context *context, pxf_chain chain, const pxf_image_desc *inputs,
                                   int count, double seconds, double *median_us);

#ifdef __cplusplus
}
#endif

#endif
