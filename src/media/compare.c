/* The difference between two files, frame by frame, in a format that holds both. */
#include "media/reader.h"

#include <math.h>

typedef struct comparison {
    pxf_context *context;
    pxf_chain convert;
    pxf_reader *readers[2];
    pxf_image converted[2];
    double squared_error, largest; /* the former is summed over frames, with white as 1 */
    int64_t frames;
} comparison;

static pxf_image_desc common_desc(const pxf_image_desc *a, const pxf_image_desc *b)
{
    const pxf_format_info *x = pxf_format_describe(a->format), *y = pxf_format_describe(b->format);
    pxf_image_desc desc = pxf_desc_depth(a) >= pxf_desc_depth(b) ? *a : *b;
    if (x->family == y->family && x->alpha == y->alpha && x->chroma_x == y->chroma_x &&
        x->chroma_y == y->chroma_y)
        return desc;
    int depth = pxf_desc_depth(&desc);
    bool alpha = x->alpha || y->alpha, gray = x->family == PXF_FAMILY_GRAY && y->family == PXF_FAMILY_GRAY;
    pxf_sample sample = depth <= 8 ? PXF_SAMPLE_U8 : depth <= 16 ? PXF_SAMPLE_U16 : PXF_SAMPLE_F32;
    return (pxf_image_desc){.format = pxf_interleaved_format((gray && depth <= 16 ? 1 : 3) + alpha, sample),
                            .width = a->width,
                            .height = a->height,
                            .range = PXF_RANGE_FULL,
                            .bits = depth > 8 && depth < 16 ? depth : 0};
}

static void drop_converted(comparison *it)
{
    for (int i = 0; i < 2; i++) {
        pxf_image_destroy(it->context, it->converted[i]);
        it->converted[i] = (pxf_image){0};
    }
}

static pxf_status compare_frames(comparison *it, pxf_image images[2])
{
    pxf_image_desc descs[2];
    for (int i = 0; i < 2; i++)
        PXF_TRY(pxf_image_describe(it->context, images[i], &descs[i], NULL, NULL));
    if (descs[0].width != descs[1].width || descs[0].height != descs[1].height)
        return pxf_fail(PXF_ERROR_FILE, "%s is %dx%d, and %s is %dx%d", it->readers[0]->name, descs[0].width,
                        descs[0].height, it->readers[1]->name, descs[1].width, descs[1].height);
    pxf_image_desc common = common_desc(&descs[0], &descs[1]);
    drop_converted(it);
    for (int i = 0; i < 2; i++) {
        /* Samples are compared as they are stored, but for linear light beside an integer file. */
        if (common.transfer != PXF_TRANSFER_LINEAR)
            common.transfer =
                descs[i].transfer == PXF_TRANSFER_LINEAR ? PXF_TRANSFER_SRGB : descs[i].transfer;
        common.siting = descs[i].siting;
        if (pxf_desc_equal(&descs[i], &common))
            continue;
        PXF_TRY(pxf_image_create(it->context, &common, &it->converted[i]));
        PXF_TRY(pxf_chain_run(it->context, it->convert, images[i], &it->converted[i]));
        images[i] = it->converted[i];
    }
    pxf_difference difference;
    PXF_TRY(pxf_image_compare(it->context, images[0], images[1], &difference));
    it->squared_error += pow(10, -difference.psnr / 10);
    it->largest = fmax(it->largest, difference.largest);
    it->frames++;
    return PXF_OK;
}

static pxf_status compare_files(comparison *it)
{
    PXF_TRY(pxf_chain_create(it->context, "", &it->convert));
    for (;;) {
        pxf_image images[2];
        bool ended[2];
        for (int i = 0; i < 2; i++) {
            pxf_media_frame frame = {0};
            pxf_status status = pxf_reader_read(it->readers[i], &frame);
            if (status > PXF_END)
                return status;
            ended[i] = status == PXF_END;
            images[i] = frame.image;
        }
        if (ended[0] != ended[1])
            return pxf_fail(PXF_ERROR_FILE, "%s ends after %lld frames, and %s goes on",
                            it->readers[ended[1]]->name, (long long)it->frames, it->readers[ended[0]]->name);
        if (ended[0])
            return PXF_OK;
        PXF_TRY(compare_frames(it, images));
    }
}

pxf_status pxf_media_compare(pxf_context *context, const char *a, const char *b,
                             const pxf_reader_options *options, pxf_difference *difference, int64_t *frames)
{
    PXF_NEED(difference);
    comparison it = {.context = context};
    PXF_TRY(pxf_reader_open(context, a, options, &it.readers[0]));
    pxf_status status = pxf_reader_open(context, b, options, &it.readers[1]);
    if (status == PXF_OK)
        status = compare_files(&it);
    if (status == PXF_OK)
        *difference = (pxf_difference){-10 * log10(it.squared_error / (double)it.frames), it.largest};
    if (frames)
        *frames = it.frames;
    drop_converted(&it);
    pxf_chain_destroy(context, it.convert);
    pxf_reader_close(it.readers[0]);
    pxf_reader_close(it.readers[1]);
    return status;
}
