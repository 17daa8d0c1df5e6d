/* The parsers of files and their names in libpixfuse-media. No codec library is given the input. */
#include "parsers.h"

#include "media/exr.h"
#include "media/names.h"
#include "media/reader.h"
#if PXF_WITH_VIPS
#include "media/chunks.h"
#endif

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* Calls `read` on a loaded file, with no byte after its end, and on an output that discards. */
static int as_file(const char *data, size_t length, int (*read)(pxf_reader *reader, pxf_output *output))
{
    pxf_output output = {.name = "output", .descriptor = open("/dev/null", O_RDWR | O_CLOEXEC)};
    pxf_reader reader = {.input = {.name = "input",
                                   .descriptor = output.descriptor,
                                   .size = (int64_t)length,
                                   .head = length ? malloc(length) : NULL,
                                   .head_size = length}};
    int refused = PXF_ERROR_FILE;
    if (reader.input.head) {
        memcpy(reader.input.head, data, length);
        refused = read(&reader, &output);
    }
    pxf_input_close(&reader.input);
    return refused;
}

#define FILE_PARSER(name, read)                                                                              \
    int name(char *data, size_t length)                                                                      \
    {                                                                                                        \
        return as_file(data, length, read);                                                                  \
    }

static int decode_netpbm(pxf_reader *reader, pxf_output *output)
{
    (void)output;
    if (!pxf_netpbm_reads(&reader->input) || !(reader->state = calloc(1, pxf_netpbm_source.state_size)))
        return PXF_ERROR_FILE;
    pxf_status status = pxf_netpbm_source.open(reader);
    while (status == PXF_OK)
        status = pxf_netpbm_source.next(reader, &(pxf_stored_frame){0});
    pxf_netpbm_source.close(reader);
    free(reader->state);
    return status != PXF_END;
}
FILE_PARSER(read_netpbm, decode_netpbm)

static int scan_tiff(pxf_reader *reader, pxf_output *output)
{
    pxf_input *input = &reader->input;
    if (!pxf_tiff_begins(input))
        return PXF_ERROR_FILE;
    pxf_tiff_has_own_tags(input);
    pxf_tiff_stack_channels(input);
    pxf_tiff_pages pages = {0};
    PXF_TRY(pxf_tiff_append(&pages, output, input->head, input->head_size));
    return pxf_tiff_append(&pages, output, input->head, input->head_size);
}
FILE_PARSER(read_tiff, scan_tiff)

#if PXF_WITH_FFMPEG
/* A file counts as taken if something more than its pixels is found. */
static int scan_exr(pxf_reader *reader, pxf_output *output)
{
    (void)output;
    return !pxf_exr_extras(reader->input.head, reader->input.head_size);
}
FILE_PARSER(read_exr, scan_exr)
#endif

#if PXF_WITH_VIPS
/* Also the lengths that MP4, Matroska and AVI give themselves. */
static int scan_chunks(pxf_reader *reader, pxf_output *output)
{
    pxf_input *input = &reader->input;
    const pxf_chunks found = pxf_chunks_scan(input);
    if (PXF_INPUT_HAS(input, 0, "\xFF\xD8"))
        pxf_jpeg_write(output, input->head, input->head_size, found.kept->data, found.kept->len);
    g_byte_array_unref(found.kept);
    PXF_TRY(pxf_input_check_whole(input));
    if (PXF_INPUT_HAS(input, 8, "WEBP"))
        pxf_webp_drop_exif(input->head, input->head_size);
    return PXF_OK;
}
FILE_PARSER(read_chunks, scan_chunks)
#endif

/* The first line is an output's pattern, and the rest an input's name. */
int read_paths(char *data, size_t length)
{
    char *line_end = memchr(data, '\n', length), *inside = NULL;
    if (!line_end)
        return PXF_ERROR_ARGUMENT;
    *line_end = 0;
    char *name = pxf_name_fill(data, line_end + 1);
    if (!name)
        return PXF_ERROR_MEMORY;
    pxf_name_is_one_of(name, "png jpg jpeg");
    free(pxf_name_folder(name));
    if (pxf_name_frame_field(name))
        free(pxf_name_number(name, (int64_t)length));
    /* The folder that is absent keeps the search from the rest of the file system. */
    if (asprintf(&inside, "absent/%s", name) >= 0) {
        free(pxf_name_canonical(inside));
        free(inside);
    }
    free(name);
    return !pxf_name_is_pattern(data);
}
