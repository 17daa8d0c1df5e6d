/* FFmpeg's errors, devices, side data and packets. */
#include "media/av.h"
#include "media/reader.h"

#include <libavutil/avstring.h>
#include <libavutil/cpu.h>
#include <libavutil/hwcontext.h>

/* Stand in for cuda.h, which the next header would include. */
#define CUDA_VERSION 12000
typedef struct CUctx_st *CUcontext;
typedef struct CUstream_st *CUstream;
#include <libavutil/hwcontext_cuda.h>

/* FFmpeg's codes say little ("Invalid argument"); its first complaint says why. */
static _Thread_local char complaint[256];

static void keep_complaint(void *object, int level, const char *format, va_list arguments)
{
    if (object && *(const AVClass **)object == avcodec_get_class() &&
        av_strstart(format, "concealing ", NULL))
        pxf_av_note_concealment(object);
    if (level > AV_LOG_ERROR || *complaint)
        return;
    vsnprintf(complaint, sizeof complaint, format, arguments);
    complaint[strcspn(complaint, "\n")] = 0;
}

void pxf_av_silence(void)
{
    av_log_set_callback(keep_complaint);
}

void pxf_av_clear_log(void)
{
    *complaint = 0;
}

pxf_status pxf_av_fail(int error, const char *doing)
{
    if (error == AVERROR(ENOMEM))
        return pxf_out_of_memory();
    return pxf_fail(PXF_ERROR_FILE, "%s: %s", doing, *complaint ? complaint : av_err2str(error));
}

int pxf_av_open_nothing(AVFormatContext *format, AVIOContext **io, const char *url, int flags,
                        AVDictionary **options)
{
    (void)format, (void)io, (void)url, (void)flags, (void)options;
    return AVERROR(EPERM);
}

AVIOContext *pxf_av_make_io(void *opaque, int (*read)(void *, uint8_t *, int),
                            int (*write)(void *, pxf_av_written_byte *, int),
                            int64_t (*seek)(void *, int64_t, int))
{
    enum { BYTES = 1 << 16 };
    uint8_t *buffer = av_malloc(BYTES);
    AVIOContext *io =
        buffer ? avio_alloc_context(buffer, BYTES, write != NULL, opaque, read, write, seek) : NULL;
    if (!io)
        av_free(buffer);
    return io;
}

void pxf_av_free_io(AVIOContext **io)
{
    if (*io)
        av_freep(&(*io)->buffer);
    avio_context_free(io);
}

int pxf_av_thread_count(const pxf_context_info *info)
{
    return info->threads >= av_cpu_count() ? 0 : info->threads; /* 0 is the codec's own choice */
}

AVBufferRef *pxf_av_cuda_device(const pxf_context_info *info)
{
    AVBufferRef *device = pxf_is_card(info) ? av_hwdevice_ctx_alloc(AV_HWDEVICE_TYPE_CUDA) : NULL;
    if (!device)
        return NULL;
    AVCUDADeviceContext *cuda = ((AVHWDeviceContext *)device->data)->hwctx;
    cuda->cuda_ctx = info->cuda_context;
    cuda->stream = info->cuda_stream;
    if (av_hwdevice_ctx_init(device) < 0)
        av_buffer_unref(&device);
    return device;
}

const AVPacketSideData *pxf_av_all_side_data(const AVStream *stream, int *count)
{
#if PXF_FFMPEG_6_1
    *count = stream->codecpar->nb_coded_side_data;
    return stream->codecpar->coded_side_data;
#else
    *count = stream->nb_side_data;
    return stream->side_data;
#endif
}

const AVPacketSideData *pxf_av_side_data(const AVStream *stream, enum AVPacketSideDataType type, size_t size)
{
    int count;
    const AVPacketSideData *all = pxf_av_all_side_data(stream, &count);
    for (int i = 0; i < count; i++)
        if (all[i].type == type && all[i].size >= size)
            return &all[i];
    return NULL;
}

pxf_status pxf_av_add_side_data(AVStream *stream, enum AVPacketSideDataType type, const void *bytes,
                                size_t size)
{
#if PXF_FFMPEG_6_1
    AVCodecParameters *codec = stream->codecpar;
    AVPacketSideData *added =
        av_packet_side_data_new(&codec->coded_side_data, &codec->nb_coded_side_data, type, size, 0);
    uint8_t *room = added ? added->data : NULL;
#else
    uint8_t *room = av_stream_new_side_data(stream, type, size);
#endif
    if (!room)
        return pxf_out_of_memory();
    memcpy(room, bytes, size);
    return PXF_OK;
}

struct pxf_packet_node {
    AVPacket *packet;
    struct pxf_packet_node *next;
};

pxf_status pxf_packets_add(pxf_packets *list, AVPacket *packet)
{
    struct pxf_packet_node *node = calloc(1, sizeof *node);
    if (node)
        node->packet = av_packet_alloc();
    if (!node || !node->packet) {
        free(node);
        return pxf_out_of_memory();
    }
    av_packet_move_ref(node->packet, packet);
    pxf_packets_move(list, &(pxf_packets){node, node});
    return PXF_OK;
}

bool pxf_packets_take(pxf_packets *list, AVPacket *packet)
{
    struct pxf_packet_node *node = list->first;
    if (!node)
        return false;
    list->first = node->next;
    if (packet) {
        av_packet_unref(packet);
        av_packet_move_ref(packet, node->packet);
    }
    av_packet_free(&node->packet);
    free(node);
    return true;
}

void pxf_packets_move(pxf_packets *to, pxf_packets *from)
{
    if (!from->first)
        return;
    *(to->first ? &to->last->next : &to->first) = from->first;
    to->last = from->last;
    from->first = NULL;
}

void pxf_packets_free(pxf_packets *list)
{
    while (pxf_packets_take(list, NULL))
        continue;
}
