/* What the FFmpeg source and sink share: errors, pixel formats, tags, packets, and the differences between
 * FFmpeg 5.1 and later versions. */
#pragma once

#include "media/common.h"

#include <libavcodec/avcodec.h>
#include <libavformat/avformat.h>
#include <libavutil/pixdesc.h>
#include <libswscale/swscale.h>

#define PXF_FFMPEG_6_0 (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 3, 100))
#define PXF_FFMPEG_6_1 (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(60, 31, 100))
#define PXF_FFMPEG_7_0 (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 3, 100))
#define PXF_FFMPEG_7_1 (LIBAVCODEC_VERSION_INT >= AV_VERSION_INT(61, 19, 100))

/* Tags that describe a container, which its muxer writes anew. */
#define PXF_AV_MUXER_TAGS "major_brand,minor_version,compatible_brands,encoder,software,duration"

/* Fails with "DOING: " and FFmpeg's reason. */
pxf_status pxf_av_fail(int error, const char *doing);

/* Forgets what FFmpeg has logged on this thread, before a call whose failure will be reported. */
void pxf_av_clear_log(void);

/* The log's word that a decoder, ours or another's, has hidden damage. From any thread. */
void pxf_av_note_concealment(const AVCodecContext *codec);

/* Returns from the caller if an FFmpeg call fails. */
#define PXF_AV_TRY(call, doing)                                                                              \
    do {                                                                                                     \
        pxf_av_clear_log();                                                                                  \
        int error_ = (call);                                                                                 \
        if (error_ < 0)                                                                                      \
            return pxf_av_fail(error_, doing);                                                               \
    } while (0)

/* For AVFormatContext.io_open: a file may not open others. */
int pxf_av_open_nothing(AVFormatContext *format, AVIOContext **io, const char *url, int flags,
                        AVDictionary **options);

#if PXF_FFMPEG_7_0
typedef const uint8_t pxf_av_written_byte;
#else
typedef uint8_t pxf_av_written_byte;
#endif

/* One of `read` and `write` is NULL, and `seek` may be. NULL when out of memory. */
AVIOContext *pxf_av_make_io(void *opaque, int (*read)(void *, uint8_t *, int),
                            int (*write)(void *, pxf_av_written_byte *, int),
                            int64_t (*seek)(void *, int64_t, int));
void pxf_av_free_io(AVIOContext **io);

/* For AVCodecContext.thread_count. */
int pxf_av_thread_count(const pxf_context_info *info);

/* FFmpeg's device over the CUDA context and stream in `info`; NULL if there is none. */
AVBufferRef *pxf_av_cuda_device(const pxf_context_info *info);

/* The first for NULL, and NULL after the last. */
static inline const AVDictionaryEntry *pxf_av_next_tag(const AVDictionary *tags, const AVDictionaryEntry *tag)
{
    return av_dict_get(tags, "", tag, AV_DICT_IGNORE_SUFFIX);
}

/* NULL unless there is such side data of at least `size` bytes. */
const AVPacketSideData *pxf_av_side_data(const AVStream *stream, enum AVPacketSideDataType type, size_t size);
const AVPacketSideData *pxf_av_all_side_data(const AVStream *stream, int *count);
pxf_status pxf_av_add_side_data(AVStream *stream, enum AVPacketSideDataType type, const void *bytes,
                                size_t size);

/* ---- Packets of the streams that are not filtered, in order; starts zeroed ---- */

typedef struct pxf_packets {
    struct pxf_packet_node *first, *last;
} pxf_packets;

/* Takes the packet's contents. */
pxf_status pxf_packets_add(pxf_packets *list, AVPacket *packet);
bool pxf_packets_take(pxf_packets *list, AVPacket *packet);
void pxf_packets_move(pxf_packets *to, pxf_packets *from);
void pxf_packets_free(pxf_packets *list);

/* ---- Pixels ---- */

/* Our format for one of FFmpeg's. If it is not `*exact`, it is the nearest that loses nothing, and frames go
 * through pxf_av_unpack() and pxf_av_pack(). */
pxf_format pxf_av_carrier(enum AVPixelFormat format, bool *exact);

/* FFmpeg's usual planar name for the samples of `desc`, which encoders are most likely to take. */
enum AVPixelFormat pxf_av_planar(const pxf_image_desc *desc);

enum AVPixelFormat pxf_av_yuv(int chroma_x, int chroma_y, int depth);
bool pxf_av_is_yuv(enum AVPixelFormat format);

/* One of the old formats whose name says that the range is full. */
bool pxf_av_is_yuvj(enum AVPixelFormat format);

/* The planes of a frame in an exact format. */
pxf_planes pxf_av_planes(const AVFrame *frame, enum AVPixelFormat format);

/* Room for pixels, with the slack that swscale needs around rows. Free `*memory` with av_free(). */
pxf_status pxf_av_allocate(const pxf_image_desc *desc, void **memory, pxf_planes *planes);

/* Between a frame and pixels in its carrier format, which `desc` describes. `*scaler` is kept between calls.
 */
pxf_status pxf_av_unpack(struct SwsContext **scaler, const AVFrame *frame, const pxf_image_desc *desc,
                         const pxf_planes *to);
pxf_status pxf_av_pack(struct SwsContext **scaler, const pxf_planes *from, const pxf_image_desc *desc,
                       AVFrame *frame);

pxf_matrix pxf_av_matrix(enum AVColorSpace space);

/* Size and tags; `desc` has its format already. */
void pxf_av_read_tags(const AVFrame *frame, pxf_image_desc *desc);
void pxf_av_write_tags(const pxf_image_desc *desc, AVFrame *frame);
