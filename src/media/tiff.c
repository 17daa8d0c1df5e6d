/* The little of TIFF's structure that libvips does not reach. */
#include "media/tiff.h"

#include <unistd.h>

enum { HEADER_BYTES = 8, ENTRY_BYTES = 12, LONG_TYPE = 4 };
enum {
    HEIGHT_TAG = 257,
    BITS_TAG = 258,
    PHOTOMETRIC_TAG = 262,
    STRIP_OFFSETS_TAG = 273,
    CHANNELS_TAG = 277,
    PLANAR_TAG = 284,
    TILE_HEIGHT_TAG = 323,
    TILE_OFFSETS_TAG = 324,
    SUBIFD_TAG = 330,
    EXTRA_CHANNELS_TAG = 338,
    SAMPLE_FORMAT_TAG = 339
};
enum { GRAY = 1, RGB = 2, SEPARATE_PLANES = 2, PREMULTIPLIED = 1 };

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

static void put(tiff file, uint64_t at, int width, uint32_t value)
{
    for (int i = 0; i < width && at + width <= file.size; i++)
        file.bytes[at + (file.bytes[0] == 'M' ? width - 1 - i : i)] = value >> 8 * i;
}

static bool is_classic(tiff file)
{
    return file.size >= HEADER_BYTES && get(file, 2, 2) == 42;
}

bool pxf_tiff_begins(const pxf_input *input)
{
    return PXF_INPUT_HAS(input, 0, "II*\0") || PXF_INPUT_HAS(input, 0, "MM\0*") ||
           PXF_INPUT_HAS(input, 0, "II+\0") || PXF_INPUT_HAS(input, 0, "MM\0+");
}

/* Where the first page's pointer to the next is. */
static uint64_t find_link(tiff file)
{
    uint64_t directory = get(file, 4, 4);
    return directory + 2 + get(file, directory, 2) * ENTRY_BYTES;
}

/* In the first page; 0 if it has none. */
static uint64_t find_entry(tiff file, int tag)
{
    uint64_t end = is_classic(file) ? find_link(file) : 0;
    for (uint64_t entry = get(file, 4, 4) + 2ULL; entry < end; entry += ENTRY_BYTES)
        if (get(file, entry, 2) == (uint32_t)tag)
            return entry;
    return 0;
}

bool pxf_tiff_has_own_tags(const pxf_input *input)
{
    enum { MAKE = 271, ARTIST = 315, COPYRIGHT = 33432, EXIF = 34665, GEO_KEYS = 34735, GPS = 34853 };
    static const int tags[] = {MAKE, ARTIST, COPYRIGHT, EXIF, GEO_KEYS, GPS};
    for (int i = 0; i < PXF_COUNT(tags) && pxf_tiff_begins(input); i++)
        if (find_entry((tiff){input->head, input->head_size}, tags[i]))
            return true;
    return false;
}

/* Where an entry's values are: in the entry itself, if they fit. */
static uint64_t find_values(tiff file, uint64_t entry)
{
    static const uint8_t type_bytes[16] = {0, 1, 1, 2, 4, 8, 1, 1, 2, 4, 8, 4, 8, 4};
    uint64_t bytes = (uint64_t)type_bytes[get(file, entry + 2, 2) % 16] * get(file, entry + 4, 4);
    return bytes > 4 ? get(file, entry + 8, 4) : entry + 8;
}

static uint32_t first_value(tiff file, int tag)
{
    uint64_t entry = find_entry(file, tag);
    return entry ? get(file, find_values(file, entry), get(file, entry + 2, 2) == LONG_TYPE ? 4 : 2) : 0;
}

/* Makes a tag, if it is there, `count` (0 or 1) times `value`. */
static void set_value(tiff file, int tag, int count, uint32_t value)
{
    uint64_t entry = find_entry(file, tag);
    if (!entry)
        return;
    put(file, entry + 2, 2, LONG_TYPE);
    put(file, entry + 4, 4, count);
    put(file, entry + 8, 4, value);
}

pxf_tiff_stack pxf_tiff_stack_channels(pxf_input *input)
{
    tiff file = {input->head, input->head_size};
    uint64_t channels = first_value(file, CHANNELS_TAG), height = first_value(file, HEIGHT_TAG);
    uint32_t tile_height = first_value(file, TILE_HEIGHT_TAG), colors = first_value(file, PHOTOMETRIC_TAG);
    if (first_value(file, PLANAR_TAG) != SEPARATE_PLANES || !tile_height || channels < 2 ||
        channels > PXF_MAX_CHANNELS || height > PXF_MAX_SIDE || tile_height > PXF_MAX_SIDE ||
        (colors != GRAY && colors != RGB) || get(file, find_link(file), 4) ||
        first_value(file, EXTRA_CHANNELS_TAG) == PREMULTIPLIED)
        return (pxf_tiff_stack){0};
    pxf_tiff_stack stack = {(int)channels, (int)height, (int)PXF_ROUND_UP(height, tile_height)};
    set_value(file, HEIGHT_TAG, 1, stack.step * stack.channels);
    set_value(file, CHANNELS_TAG, 1, 1);
    set_value(file, PLANAR_TAG, 1, 1);
    set_value(file, PHOTOMETRIC_TAG, 1, GRAY);
    set_value(file, EXTRA_CHANNELS_TAG, 0, 0);
    set_value(file, BITS_TAG, 1, first_value(file, BITS_TAG));
    set_value(file, SAMPLE_FORMAT_TAG, 1, first_value(file, SAMPLE_FORMAT_TAG));
    return stack;
}

/* Adds `shift` to the offsets in a directory's entry. False if it has some that cannot be moved. */
static bool move_entry(tiff file, uint64_t entry, uint32_t shift)
{
    uint32_t tag = get(file, entry, 2), type = get(file, entry + 2, 2), count = get(file, entry + 4, 4);
    uint64_t values = find_values(file, entry);
    if (values != entry + 8)
        put(file, entry + 8, 4, values + shift);
    if (tag != STRIP_OFFSETS_TAG && tag != TILE_OFFSETS_TAG)
        return tag != SUBIFD_TAG;
    for (uint64_t i = 0; i < count && values + 4 * i < file.size; i++)
        put(file, values + 4 * i, 4, get(file, values + 4 * i, 4) + shift);
    return type == LONG_TYPE;
}

pxf_status pxf_tiff_append(pxf_tiff_pages *pages, pxf_output *output, uint8_t *page, size_t size)
{
    tiff file = {page, size};
    uint64_t shift = PXF_ROUND_UP(pages->size, 2), directory = get(file, 4, 4);
    uint64_t link = find_link(file);
    bool movable = is_classic(file) && shift + size <= UINT32_MAX && !get(file, link, 4);
    if (shift) {
        for (uint64_t entry = directory + 2; movable && entry < link; entry += ENTRY_BYTES)
            movable = move_entry(file, entry, shift);
        if (!movable || !pages->last_link)
            return pxf_fail(PXF_ERROR_LIMIT, "a TIFF of several pages must be under 4 GB, and no pyramid or "
                                             "BigTIFF; {frame} in the name writes one file a page");
        put(file, 4, 4, directory + shift);
        if (pwrite(output->descriptor, page + 4, 4, (off_t)pages->last_link) != 4)
            return pxf_media_fail_errno(output->name);
        PXF_TRY(pxf_output_write(output, "", shift - pages->size));
    }
    *pages = (pxf_tiff_pages){.size = shift + size, .last_link = movable ? shift + link : 0};
    return pxf_output_write(output, page, size);
}
