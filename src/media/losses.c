/* Naming what an output cannot hold. */
#include "media/writer.h"

#include <math.h>
#include <stdio.h>

/* In the order of pxf_extra. */
static const char *const extra_names[] = {
    "alpha",
    "HDR tags (tonemap converts to SDR)",
    "field order",
    "pixel aspect ratio",
    "audio and other streams",
    "EXIF",
    "XMP",
    "ICC profile",
    "IPTC",
    "text and tags",
    "gamma and chromaticity tags",
    "chapters",
    "TIFF tags (EXIF, author or GeoTIFF)",
    "Dolby Vision or HDR10+ metadata",
    "JPEG comment",
    "further pictures (such as a preview, or a depth or gain map)",
    "other OpenEXR layers",
    "OpenEXR attributes",
};

static unsigned extras_given(const pxf_writer *writer)
{
    const pxf_reader *source = writer->options.source;
    unsigned extras = source ? source->extras : 0;
    if (writer->options.strip)
        extras &= PXF_EXTRA_EXIF - 1;
    extras |= source && fabs(source->info.pixel_aspect - 1) > 0.001 ? PXF_EXTRA_ASPECT : 0;
    bool had_alpha = !source || pxf_format_describe(source->info.desc.format)->alpha;
    extras |= had_alpha && pxf_format_describe(writer->given.format)->alpha ? PXF_EXTRA_ALPHA : 0;
    extras |= pxf_desc_is_hdr(&writer->given) ? PXF_EXTRA_HDR : 0;
    return extras | (writer->given.fields != PXF_PROGRESSIVE ? PXF_EXTRA_FIELDS : 0);
}

void pxf_writer_report_losses(pxf_writer *writer)
{
    const pxf_media_hooks *hooks = &writer->options.hooks;
    unsigned lost = extras_given(writer) & ~writer->holds & ~writer->reported;
    char list[PXF_COUNT(extra_names) * 64], *end = list;
    for (int i = 0; i < PXF_COUNT(extra_names); i++)
        if (lost >> i & 1)
            end += sprintf(end, "%s%s", end > list ? ", " : "", extra_names[i]);
    if (lost)
        pxf_media_warn(hooks, writer->name, "cannot hold the input's %s", list);
    writer->reported |= lost;

    int has = pxf_desc_depth(&writer->given),
        keeps = writer->depth ? writer->depth : pxf_desc_depth(&writer->stored);
    if (keeps >= has || writer->warned_depth)
        return;
    writer->warned_depth = true;
    if (has == PXF_FLOAT_DEPTH)
        pxf_media_warn(hooks, writer->name, "holds %d bits a sample; floats outside 0 to 1 are clipped",
                       keeps);
    else
        pxf_media_warn(hooks, writer->name, "holds %d bits a sample, not %d", keeps, has);
}
