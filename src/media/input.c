/* Reading files and pipes, and telling whether a file was cut off. */
#include "media/input.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { HEAD_BYTES = 128, POLL_MILLISECONDS = 100 };

static pxf_status wait_for_pipe(pxf_input *input)
{
    struct pollfd waiting = {.fd = input->descriptor, .events = POLLIN};
    do {
        PXF_TRY(pxf_media_go_on(input->hooks, input->name));
        if (input->stop)
            return pxf_fail(PXF_ERROR_FILE, "%s: closed", input->name);
    } while (poll(&waiting, 1, POLL_MILLISECONDS) <= 0);
    return PXF_OK;
}

pxf_status pxf_input_read(pxf_input *input, int64_t position, void *bytes, size_t *size)
{
    if ((size_t)position < input->head_size) {
        *size = PXF_MIN(*size, input->head_size - position);
        memcpy(bytes, input->head + position, *size);
        return PXF_OK;
    }
    for (;;) {
        if (input->size < 0)
            PXF_TRY(wait_for_pipe(input));
        ssize_t got = input->size < 0 ? read(input->descriptor, bytes, *size)
                                      : pread(input->descriptor, bytes, *size, position);
        if (got >= 0) {
            *size = got;
            return PXF_OK;
        }
        if (errno != EINTR && errno != EAGAIN)
            return pxf_media_fail_errno(input->name);
    }
}

/* Grows the head to `capacity` bytes, or to the end of the file. */
static pxf_status extend_head(pxf_input *input, size_t capacity)
{
    uint8_t *grown = realloc(input->head, capacity);
    if (!grown)
        return pxf_out_of_memory();
    input->head = grown;
    for (size_t got = 1; got && input->head_size < capacity; input->head_size += got) {
        got = capacity - input->head_size;
        PXF_TRY(pxf_input_read(input, input->head_size, grown + input->head_size, &got));
    }
    return PXF_OK;
}

/* What other programs would have made of a name that no file has. */
static const char *advice_for(const char *path)
{
    const char *percent = strchr(path, '%');
    if (strstr(path, "://"))
        return "; addresses are not opened, so pipe the data in as -";
    if (percent && percent[1 + strspn(percent + 1, "0123456789")] == 'd')
        return "; a sequence is named with {frame}";
    return strchr(path, '*') ? "; only the shell expands *, outside quotes and where some file matches" : "";
}

pxf_status pxf_input_open(pxf_input *input, const char *path, const pxf_media_hooks *hooks)
{
    bool standard = !strcmp(path, "-");
    *input = (pxf_input){.name = standard ? "standard input" : path, .hooks = hooks};
    /* Without O_NONBLOCK, a named pipe that has no writer yet could not be cancelled. */
    input->descriptor =
        standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (input->descriptor < 0 && errno == ENOENT)
        return pxf_fail(PXF_ERROR_FILE, "%s: %s%s", input->name, strerror(errno), advice_for(path));
    struct stat status;
    if (input->descriptor < 0 || fstat(input->descriptor, &status))
        return pxf_media_fail_errno(input->name);
    if (S_ISDIR(status.st_mode))
        return pxf_fail(PXF_ERROR_FILE, "%s: is a folder; name the files in it", input->name);
    bool whole_file = S_ISREG(status.st_mode) && lseek(input->descriptor, 0, SEEK_CUR) == 0;
    input->size = whole_file ? status.st_size : -1;
    PXF_TRY(extend_head(input, HEAD_BYTES));
    return input->head_size ? PXF_OK : pxf_fail(PXF_ERROR_FILE, "%s: the file is empty", input->name);
}

void pxf_input_close(pxf_input *input)
{
    if (input->name && input->descriptor >= 0)
        close(input->descriptor);
    free(input->head);
}

pxf_status pxf_input_load(pxf_input *input)
{
    for (size_t capacity = PXF_MAX(input->size + 1, 2 * HEAD_BYTES);; capacity *= 2) {
        if (capacity > input->head_size)
            PXF_TRY(extend_head(input, capacity));
        if (input->head_size < capacity)
            return PXF_OK;
    }
}

pxf_status pxf_input_spool(pxf_input *input)
{
    FILE *file = tmpfile();
    if (!file)
        return pxf_media_fail_errno("a temporary file");
    pxf_status status = PXF_OK;
    int64_t size = 0;
    for (size_t got = 1; got && status == PXF_OK; size += (int64_t)got) {
        char bytes[1 << 14];
        got = sizeof bytes;
        status = pxf_input_read(input, size, bytes, &got);
        if (status == PXF_OK && (fwrite(bytes, 1, got, file) != got || (!got && fflush(file))))
            status = pxf_media_fail_errno("a temporary file");
    }
    if (status == PXF_OK && dup3(fileno(file), input->descriptor, O_CLOEXEC) < 0)
        status = pxf_media_fail_errno("a temporary file");
    fclose(file);
    input->size = size;
    return status;
}

bool pxf_input_has(const pxf_input *input, size_t offset, const char *bytes, size_t size)
{
    return offset + size <= input->head_size && memcmp(input->head + offset, bytes, size) == 0;
}

pxf_status pxf_input_cut_off(const pxf_input *input)
{
    return pxf_fail(PXF_ERROR_FILE, "%s: the file is cut off", input->name);
}

/* Bytes past the end read as zeros. */
static void peek(pxf_input *input, uint64_t position, uint8_t bytes[16])
{
    memset(bytes, 0, 16);
    for (size_t done = 0, got = 1; got && done < 16; done += got) {
        got = 16 - done;
        if (pxf_input_read(input, position + done, bytes + done, &got) != PXF_OK)
            return;
    }
}

/* In each of these, a length that a streaming writer left open counts as 0. */

static uint64_t mp4_length(pxf_input *input)
{
    uint64_t position = 0;
    while (position + 8 <= (uint64_t)input->size) {
        uint8_t box[16];
        peek(input, position, box);
        uint64_t size = pxf_big32(box);
        if (size == 1)
            size = (uint64_t)pxf_big32(box + 8) << 32 | pxf_big32(box + 12);
        /* Cameras append data of their own, which is no box. */
        bool needed =
            !memcmp(box + 4, "mdat", 4) || !memcmp(box + 4, "moov", 4) || !memcmp(box + 4, "moof", 4);
        if (size < 8 || size >> 62 || (!needed && size > input->size - position))
            break;
        position += size;
    }
    return position;
}

/* The file is two elements, the header and the segment, each with a 4-byte name and a size of 1 to 8 bytes.
 */
static uint64_t matroska_length(pxf_input *input)
{
    uint64_t position = 0;
    for (int element = 0; element < 2; element++) {
        uint8_t bytes[16];
        peek(input, position, bytes);
        if (!bytes[4])
            break;
        int width = __builtin_clz(bytes[4]) - 23;
        uint64_t size = bytes[4] & 0xFF >> width;
        for (int i = 1; i < width; i++)
            size = size << 8 | bytes[4 + i];
        if (size == ((uint64_t)1 << 7 * width) - 1)
            break;
        position += 4 + width + size;
    }
    return position;
}

static uint64_t riff_length(pxf_input *input)
{
    uint64_t position = 0;
    for (;;) {
        uint8_t chunk[16];
        peek(input, position, chunk);
        if (memcmp(chunk, "RIFF", 4) != 0 || pxf_little32(chunk + 4) == UINT32_MAX)
            return position;
        position += 8 + (uint64_t)pxf_little32(chunk + 4);
    }
}

static uint64_t png_length(pxf_input *input)
{
    uint64_t position = 8;
    uint8_t chunk[16];
    do {
        peek(input, position, chunk);
        position += 12 + (uint64_t)pxf_big32(chunk);
    } while (position <= (uint64_t)input->size && memcmp(chunk + 4, "IEND", 4) != 0);
    return position;
}

static bool is_matroska(const pxf_input *input)
{
    return PXF_INPUT_HAS(input, 0, "\x1A\x45\xDF\xA3");
}

pxf_status pxf_input_check_piped(pxf_input *input, int64_t size)
{
    bool cut = input->size < 0 && is_matroska(input) && matroska_length(input) > (uint64_t)size;
    return cut ? pxf_input_cut_off(input) : PXF_OK;
}

pxf_status pxf_input_check_whole(pxf_input *input)
{
    uint64_t length = 0;
    if (input->size < 0)
        return PXF_OK;
    if (PXF_INPUT_HAS(input, 4, "ftyp") || PXF_INPUT_HAS(input, 4, "moov"))
        length = mp4_length(input);
    else if (is_matroska(input))
        length = matroska_length(input);
    else if (PXF_INPUT_HAS(input, 0, "RIFF"))
        length = riff_length(input);
    else if (PXF_INPUT_HAS(input, 0, "\x89PNG"))
        length = png_length(input);
    return length > (uint64_t)input->size ? pxf_input_cut_off(input) : PXF_OK;
}
