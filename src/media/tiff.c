/* The little of TIFF's structure that libvips does not reach. */
#include "media/tiff.h"

#include <unistd.h>

enum { ENTRY_BYTES = 12, LONG_TYPE = 4, STRIP_OFFSETS_TAG = 273, TILE_OFFSETS_TAG = 324, SUBIFD_TAG = 330 };

typedef struct tiff {
    uint8_t *bytes;
    size_t size;
} tiff;

/* 0 past the end. */
static uint32_t get(tiff file, uint64_t at, int width)
{
    uint32_t value = 0;
    for (int i = 0; i < width && at + width <= file.size; i++)
        value = value << 8 | file.bytes[at + (file.bytes[0] == 'M' ? i : width - 1 - i)];
    return value;
}

static void put(tiff file, uint64_t at, uint32_t value)
{
    for (int i = 0; i < 4 && at + 4 <= file.size; i++)
        file.bytes[at + (file.bytes[0] == 'M' ? 3 - i : i)] = value >> 8 * i;
}

static bool is_classic(tiff file)
{
    return get(file, 2, 2) == 42;
}

bool pxf_tiff_begins(const pxf_input *input)
{
    return PXF_INPUT_HAS(input, 0, "II*\0") || PXF_INPUT_HAS(input, 0, "MM\0*") ||
           PXF_INPUT_HAS(input, 0, "II+\0") || PXF_INPUT_HAS(input, 0, "MM\0+");
}

bool pxf_tiff_has_tag(const pxf_input *input, int tag)
{
    tiff file = {input->head, input->head_size};
    uint64_t directory = get(file, 4, 4);
    for (uint32_t i = 0; is_classic(file) && i < get(file, directory, 2); i++)
        if (get(file, directory + 2 + i * ENTRY_BYTES, 2) == (uint32_t)tag)
            return true;
    return false;
}

/* Adds `shift` to the offsets in a directory's entry. False if it has some that cannot be moved. */
static bool move_entry(tiff file, uint64_t entry, uint32_t shift)
{
    static const uint8_t type_bytes[16] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4};
    uint32_t tag = get(file, entry, 2), type = get(file, entry + 2, 2), count = get(file, entry + 4, 4);
    uint64_t values = entry + 8;
    if ((uint64_t)type_bytes[type % 16] * count > 4) {
        values = get(file, entry + 8, 4);
        put(file, entry + 8, values + shift);
    }
    if (tag != STRIP_OFFSETS_TAG && tag != TILE_OFFSETS_TAG)
        return tag != SUBIFD_TAG;
    for (uint64_t i = 0; i < count; i++)
        put(file, values + 4 * i, get(file, values + 4 * i, 4) + shift);
    return type == LONG_TYPE;
}

pxf_status pxf_tiff_append(pxf_tiff_pages *pages, pxf_output *output, uint8_t *page, size_t size)
{
    tiff file = {page, size};
    uint64_t shift = PXF_ROUND_UP(pages->size, 2), directory = get(file, 4, 4);
    uint64_t link = directory + 2 + get(file, directory, 2) * ENTRY_BYTES;
    bool movable = is_classic(file) && shift + size <= UINT32_MAX && !get(file, link, 4);
    if (shift) {
        for (uint64_t entry = directory + 2; movable && entry < link; entry += ENTRY_BYTES)
            movable = move_entry(file, entry, shift);
        if (!movable || !pages->last_link)
            return pxf_fail(PXF_ERROR_LIMIT, "a TIFF of several pages must be under 4 GB, and no pyramid or "
                                             "BigTIFF; {frame} in the name writes one file a page");
        put(file, 4, directory + shift);
        if (pwrite(output->descriptor, page + 4, 4, (off_t)pages->last_link) != 4)
            return pxf_media_fail_errno(output->name);
        PXF_TRY(pxf_output_write(output, "", shift - pages->size));
    }
    *pages = (pxf_tiff_pages){.size = shift + size, .last_link = movable ? shift + link : 0};
    return pxf_output_write(output, page, size);
}
