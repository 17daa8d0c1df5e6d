/* Copies of an input's streams, chapters and tags. */
#include "media/origin.h"

#include <math.h>

pxf_status pxf_av_copy_stream(AVFormatContext *format, const AVStream *from, AVStream **copy)
{
    AVStream *to = *copy = avformat_new_stream(format, NULL);
    if (!to || avcodec_parameters_copy(to->codecpar, from->codecpar) < 0 ||
        av_dict_copy(&to->metadata, from->metadata, 0) < 0 ||
        (from->attached_pic.size && av_packet_ref(&to->attached_pic, &from->attached_pic) < 0))
        return pxf_out_of_memory();
    to->time_base = from->time_base;
    to->disposition = from->disposition;
    to->avg_frame_rate = from->avg_frame_rate;
    to->r_frame_rate = from->r_frame_rate;
    to->sample_aspect_ratio = from->sample_aspect_ratio;
    int count;
    const AVPacketSideData *all = pxf_av_all_side_data(from, &count);
    for (int i = 0; i < count && !PXF_FFMPEG_6_1; i++) /* later, it is among the parameters */
        PXF_TRY(pxf_av_add_side_data(to, all[i].type, all[i].data, all[i].size));
    return PXF_OK;
}

pxf_status pxf_av_copy_chapters(AVFormatContext *to, const AVFormatContext *from, double begin, double end,
                                double shift)
{
    to->chapters = av_calloc(from->nb_chapters + 1, sizeof *to->chapters);
    if (!to->chapters)
        return pxf_out_of_memory();
    for (unsigned i = 0; i < from->nb_chapters; i++) {
        const AVChapter *chapter = from->chapters[i];
        double tick = av_q2d(chapter->time_base);
        double first = fmax((double)chapter->start * tick, begin),
               last = fmin((double)chapter->end * tick, end);
        if (first > last || (first == last && chapter->start != chapter->end))
            continue;
        AVChapter *copy = av_mallocz(sizeof *copy);
        if (!copy)
            return pxf_out_of_memory();
        to->chapters[to->nb_chapters++] = copy;
        *copy = (AVChapter){.id = chapter->id,
                            .time_base = chapter->time_base,
                            .start = llround(fmax(first - shift, 0) / tick),
                            .end = llround(fmax(last - shift, 0) / tick)};
        if (av_dict_copy(&copy->metadata, chapter->metadata, 0) < 0)
            return pxf_out_of_memory();
    }
    return PXF_OK;
}

pxf_status pxf_av_origin_copy(pxf_av_origin *origin, const pxf_demuxer *demuxer)
{
    const AVFormatContext *from = demuxer->format;
    *origin = (pxf_av_origin){.format = avformat_alloc_context(), .first = av_frame_alloc()};
    if (!origin->format || !origin->first || av_dict_copy(&origin->format->metadata, from->metadata, 0) < 0)
        return pxf_out_of_memory();
    AVStream *copy;
    for (unsigned i = 0; i < from->nb_streams; i++)
        PXF_TRY(pxf_av_copy_stream(origin->format, from->streams[i], &copy));
    origin->video = origin->format->streams[demuxer->video->index];
    const pxf_reader *reader = demuxer->reader;
    double shift = demuxer->origin;
    return pxf_av_copy_chapters(origin->format, from, shift + reader->from, shift + reader->until, shift);
}

void pxf_av_origin_free(pxf_av_origin *origin)
{
    avformat_free_context(origin->format);
    av_frame_free(&origin->first);
}
