/* What an OpenEXR file holds that FFmpeg does not read. A header is a list of attributes: a name, a type, a
 * size and a value. */
#include "media/exr.h"

#include "media/reader.h"

#include <string.h>

enum { VERSION_END = 8, MULTIPART = 0x10, CHANNEL_BYTES = 16 };

/* Takes the string at `*at`. NULL if it is empty, which ends a list, or does not end. */
static const char *take_string(const uint8_t **at, const uint8_t *end)
{
    const uint8_t *start = *at, *last = memchr(start, 0, (size_t)(end - start));
    *at = last ? last + 1 : end;
    return last && last > start ? (const char *)start : NULL;
}

static bool is_among(const char *name, const char *const *names)
{
    while (*names && strcmp(*names, name) != 0)
        names++;
    return *names;
}

static bool has_layers(const uint8_t *at, const uint8_t *end)
{
    static const char *const picture[] = {"R", "G", "B", "A", "Y", NULL};
    for (const char *name; (name = take_string(&at, end)) && end - at >= CHANNEL_BYTES; at += CHANNEL_BYTES)
        if (!is_among(name, picture))
            return true;
    return false;
}

unsigned pxf_exr_extras(const uint8_t *file, size_t size)
{
    static const char *const layout[] = {"channels",
                                         "compression",
                                         "dataWindow",
                                         "displayWindow",
                                         "lineOrder",
                                         "pixelAspectRatio",
                                         "screenWindowCenter",
                                         "screenWindowWidth",
                                         "tiles",
                                         "type",
                                         "name",
                                         "version",
                                         "chunkCount",
                                         "framesPerSecond",
                                         "gamma",
                                         "writer",
                                         NULL};
    if (size < VERSION_END)
        return 0;
    const uint8_t *at = file + VERSION_END, *end = file + size;
    unsigned extras = file[5] & MULTIPART ? PXF_EXTRA_LAYERS : 0;
    for (const char *name; (name = take_string(&at, end)) && take_string(&at, end) && end - at >= 4;) {
        size_t bytes = at[0] | at[1] << 8 | at[2] << 16 | (size_t)at[3] << 24;
        at += 4;
        if (bytes > (size_t)(end - at))
            break;
        extras |= strcmp(name, "channels") == 0 && has_layers(at, at + bytes) ? PXF_EXTRA_LAYERS : 0;
        extras |= is_among(name, layout) ? 0 : PXF_EXTRA_ATTRIBUTES;
        at += bytes;
    }
    return extras;
}
