/* Copies to, from and within the device. Ordinary host memory passes through a ring of pinned slots: several
 * threads fill or drain one while the card copies another. */
#include "cuda/device.h"

#include <string.h>

#if defined(__SSE2__)
#include <emmintrin.h>
#endif

enum {
    SLOT_BYTES = 4 << 20,
    SMALL_BYTES = 64 << 10,  /* up to here the driver's own staging is quicker, and does not wait */
    THREAD_BYTES = 64 << 10, /* the least that is worth a thread */
    MOST_THREADS = 8,
    LONGEST_STRIDE = INT32_MAX, /* that the driver takes */
    MIRROR_THREADS = 256,
    MIRROR_ROWS = 65535,
};

static size_t bytes_of(const pxf_copy *copy)
{
    return copy->row_bytes * (size_t)copy->rows;
}

/* Some rows of a copy, or some bytes of them. */
static pxf_copy part_of(const pxf_copy *copy, ptrdiff_t y, ptrdiff_t rows, size_t x, size_t bytes)
{
    pxf_copy part = *copy;
    part.to = (char *)copy->to + y * copy->to_stride + x;
    part.from = (const char *)copy->from + y * copy->from_stride + x;
    part.rows = (int)PXF_MIN(rows, copy->rows - y);
    part.row_bytes = PXF_MIN(bytes, copy->row_bytes - x);
    return part;
}

/* The same copy with the device's rows (the destination's, if both are) in rising order, and as one row if it
 * can be. */
static pxf_copy simplify(const pxf_copy *given)
{
    pxf_copy copy = *given;
    if ((copy.to_memory == PXF_MEMORY_DEVICE ? copy.to_stride : copy.from_stride) < 0) {
        copy = part_of(given, given->rows - 1, 1, 0, given->row_bytes);
        copy.rows = given->rows;
        copy.to_stride = -given->to_stride;
        copy.from_stride = -given->from_stride;
    }
    if (copy.rows == 1 ||
        (copy.to_stride == copy.from_stride && copy.to_stride == (ptrdiff_t)copy.row_bytes)) {
        copy.row_bytes = bytes_of(&copy);
        copy.to_stride = copy.from_stride = (ptrdiff_t)copy.row_bytes;
        copy.rows = 1;
    }
    return copy;
}

/* Hands a copy with positive strides to the driver. */
static pxf_status queue_copy(pxf_cuda *cuda, const pxf_copy *copy)
{
    if (copy->rows == 1 || PXF_MAX(copy->to_stride, copy->from_stride) > LONGEST_STRIDE) {
        for (int y = 0; y < copy->rows; y++) {
            pxf_copy row = part_of(copy, y, 1, 0, copy->row_bytes);
            PXF_TRY(PXF_CUDA(cuda, cuMemcpyAsync, (uintptr_t)row.to, (uintptr_t)row.from, row.row_bytes,
                             pxf_cuda_stream(cuda)));
        }
        return PXF_OK;
    }
    CUDA_MEMCPY3D box = {
        .srcMemoryType = copy->from_memory == PXF_MEMORY_HOST ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .srcHost = copy->from,
        .srcDevice = (uintptr_t)copy->from,
        .srcPitch = (size_t)copy->from_stride,
        .srcHeight = (size_t)copy->rows,
        .dstMemoryType = copy->to_memory == PXF_MEMORY_HOST ? CU_MEMORYTYPE_HOST : CU_MEMORYTYPE_DEVICE,
        .dstHost = copy->to,
        .dstDevice = (uintptr_t)copy->to,
        .dstPitch = (size_t)copy->to_stride,
        .dstHeight = (size_t)copy->rows,
        .WidthInBytes = copy->row_bytes,
        .Height = (size_t)copy->rows,
        .Depth = 1,
    };
    return PXF_CUDA(cuda, cuMemcpy3DAsync, &box, pxf_cuda_stream(cuda));
}

/* Within the device, from rows in falling order, which the driver cannot do in one call. */
static pxf_status copy_mirrored(pxf_device *device, const pxf_copy *copy)
{
    static const char source[] =
        "struct rows { char *to; const char *from; long long to_stride, from_stride, bytes, count; };\n"
        "extern \"C\" __global__ void pxf_copy_rows(rows r) {\n"
        "    long long x = (long long)blockIdx.x * blockDim.x + threadIdx.x;\n"
        "    for (long long y = blockIdx.y; y < r.count && x < r.bytes; y += gridDim.y)\n"
        "        r.to[y * r.to_stride + x] = r.from[y * r.from_stride + x];\n"
        "}\n";
    struct {
        void *to;
        const void *from;
        long long to_stride, from_stride, bytes, count;
    } rows = {copy->to,  copy->from, copy->to_stride, copy->from_stride, (long long)copy->row_bytes,
              copy->rows};
    pxf_program *program;
    pxf_program_kernel *kernel;
    PXF_TRY(pxf_program_get(device, source, &program));
    PXF_TRY(pxf_program_find(device, program, "pxf_copy_rows", &kernel));
    pxf_program_launch launch = {.grid = {(unsigned)PXF_DIVIDE_UP(copy->row_bytes, MIRROR_THREADS),
                                          (unsigned)PXF_MIN(PXF_DIVIDE_UP(copy->rows, 8), MIRROR_ROWS)},
                                 .block = {MIRROR_THREADS},
                                 .argument = &rows};
    return pxf_program_run(device, kernel, &launch);
}

/* Cuts a copy into pieces of at most `limit` bytes: groups of rows, or else parts of one row. */
typedef struct pieces {
    const pxf_copy *copy;
    size_t bytes, across;
    ptrdiff_t rows;
    int64_t count;
} pieces;

static pieces cut(const pxf_copy *copy, size_t limit)
{
    pieces cuts = {.copy = copy, .bytes = PXF_MIN(limit, copy->row_bytes)};
    cuts.across = PXF_DIVIDE_UP(copy->row_bytes, cuts.bytes);
    cuts.rows = (ptrdiff_t)(limit / cuts.bytes);
    cuts.count = (int64_t)cuts.across * PXF_DIVIDE_UP(copy->rows, cuts.rows);
    return cuts;
}

static pxf_copy piece_at(const pieces *cuts, int64_t index)
{
    return part_of(cuts->copy, (ptrdiff_t)((size_t)index / cuts->across) * cuts->rows, cuts->rows,
                   (size_t)index % cuts->across * cuts->bytes, cuts->bytes);
}

static void copy_share(void *cuts, int64_t index, int worker)
{
    (void)worker;
    pxf_copy share = piece_at(cuts, index);
    pxf_copy_on_host(&share);
}

/* Writes past the caches, since the card reads lines that a core holds at half the speed. */
static void stream_row(char *to, const char *from, size_t bytes)
{
    size_t done = 0;
#if defined(__SSE2__)
    enum { LINE = 64 };
    done = PXF_MIN(-(uintptr_t)to % LINE, bytes);
    memcpy(to, from, done);
    for (; bytes - done >= LINE; done += LINE)
        for (size_t at = done; at < done + LINE; at += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + at), _mm_loadu_si128((const __m128i *)(from + at)));
#endif
    memcpy(to + done, from + done, bytes - done);
}

static void stream_share(void *cuts, int64_t index, int worker)
{
    (void)worker;
    pxf_copy share = piece_at(cuts, index);
    for (ptrdiff_t y = 0; y < share.rows; y++)
        stream_row((char *)share.to + y * share.to_stride, (const char *)share.from + y * share.from_stride,
                   share.row_bytes);
#if defined(__SSE2__)
    _mm_sfence();
#endif
}

static void copy_with_threads(pxf_cuda *cuda, const pxf_copy *copy, pxf_task *task)
{
    pieces shares =
        cut(copy, PXF_MAX(THREAD_BYTES, PXF_ROUND_UP(PXF_DIVIDE_UP(bytes_of(copy), MOST_THREADS), 4096)));
    pxf_threads_run(cuda->device.context->threads, shares.count, task, &shares);
}

/* The two halves of a piece's way: into a slot, and out of it. */
static pxf_copy into_slot(pxf_copy piece, const pxf_staging *slot)
{
    piece.to = slot->memory;
    piece.to_stride = (ptrdiff_t)piece.row_bytes;
    piece.to_memory = PXF_MEMORY_HOST;
    return piece;
}

static pxf_copy out_of_slot(pxf_copy piece, const pxf_staging *slot)
{
    piece.from = slot->memory;
    piece.from_stride = (ptrdiff_t)piece.row_bytes;
    piece.from_memory = PXF_MEMORY_HOST;
    return piece;
}

static pxf_status make_slot(pxf_cuda *cuda, pxf_staging *slot)
{
    if (!slot->copied)
        PXF_TRY(PXF_CUDA(cuda, cuEventCreate, &slot->copied, CU_EVENT_DISABLE_TIMING));
    return slot->memory
               ? PXF_OK
               : cuda->device.ops->allocate(&cuda->device, PXF_MEMORY_HOST, SLOT_BYTES, &slot->memory);
}

static pxf_status queue_through(pxf_cuda *cuda, const pxf_staging *slot, pxf_copy half)
{
    PXF_TRY(queue_copy(cuda, &half));
    return PXF_CUDA(cuda, cuEventRecord, slot->copied, pxf_cuda_stream(cuda));
}

static pxf_status upload(pxf_cuda *cuda, const pxf_copy *copy)
{
    pieces cuts = cut(copy, SLOT_BYTES);
    for (int64_t i = 0; i < cuts.count; i++) {
        pxf_staging *slot = &cuda->staging[cuda->next_slot++ % PXF_STAGING_SLOTS];
        PXF_TRY(make_slot(cuda, slot));
        PXF_TRY(PXF_CUDA(cuda, cuEventSynchronize, slot->copied));
        pxf_copy piece = piece_at(&cuts, i), filling = into_slot(piece, slot);
        copy_with_threads(cuda, &filling, stream_share);
        PXF_TRY(queue_through(cuda, slot, out_of_slot(piece, slot)));
    }
    return PXF_OK;
}

static pxf_status download(pxf_cuda *cuda, const pxf_copy *copy)
{
    /* While a whole slot comes, the threads would fall asleep. */
    pieces cuts = cut(copy, bytes_of(copy) > SLOT_BYTES ? SLOT_BYTES / 2 : SLOT_BYTES);
    for (int64_t queued = 0, done = 0; done < cuts.count; done++) {
        for (; queued < PXF_MIN(cuts.count, done + PXF_STAGING_SLOTS); queued++) {
            pxf_staging *slot = &cuda->staging[queued % PXF_STAGING_SLOTS];
            PXF_TRY(make_slot(cuda, slot));
            PXF_TRY(queue_through(cuda, slot, into_slot(piece_at(&cuts, queued), slot)));
        }
        const pxf_staging *slot = &cuda->staging[done % PXF_STAGING_SLOTS];
        PXF_TRY(PXF_CUDA(cuda, cuEventSynchronize, slot->copied));
        pxf_copy draining = out_of_slot(piece_at(&cuts, done), slot);
        copy_with_threads(cuda, &draining, copy_share);
    }
    cuda->suspect_count = 0; /* everything before the last piece has finished */
    return PXF_OK;
}

int pxf_cuda_memory_type(pxf_cuda *cuda, const void *address)
{
    int type = 0, managed = 0,
        attributes[] = {CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED};
    PXF_CU(&cuda->driver, cuPointerGetAttributes, 2, attributes, (void *[]){&type, &managed},
           (uintptr_t)address);
    return managed ? CU_MEMORYTYPE_UNIFIED : type;
}

pxf_status pxf_cuda_copy(pxf_device *device, const pxf_copy *given)
{
    pxf_cuda *cuda = device->cuda;
    if (!bytes_of(given))
        return PXF_OK;
    pxf_copy copy = simplify(given);
    if (copy.to_memory == copy.from_memory)
        return copy.from_stride < 0 ? copy_mirrored(device, &copy) : queue_copy(cuda, &copy);

    bool uploading = copy.from_memory == PXF_MEMORY_HOST;
    const char *host = uploading ? copy.from : copy.to;
    ptrdiff_t stride = uploading ? copy.from_stride : copy.to_stride;
    int type = pxf_cuda_memory_type(cuda, host);
    if (type == CU_MEMORYTYPE_DEVICE)
        return pxf_fail(PXF_ERROR_ARGUMENT, "%p was given as host memory, but it is on the device",
                        (const void *)host);
    bool pinned = type == CU_MEMORYTYPE_HOST &&
                  pxf_cuda_memory_type(cuda, host + stride * (copy.rows - 1) + copy.row_bytes - 1) ==
                      CU_MEMORYTYPE_HOST;
    if (stride > 0 && !type && copy.rows == 1 && copy.row_bytes <= SMALL_BYTES &&
        !cuda->card.reads_host_pages) {
        PXF_TRY(queue_copy(cuda, &copy));
        return uploading ? PXF_OK : pxf_cuda_finish(cuda);
    }
    /* Straight from pinned memory, an upload has to wait for all the work before it. */
    if (stride > 0 && pinned &&
        (!uploading || PXF_CU(&cuda->driver, cuStreamQuery, pxf_cuda_stream(cuda)) == CUDA_SUCCESS)) {
        PXF_TRY(queue_copy(cuda, &copy));
        return pxf_cuda_finish(cuda);
    }
    return uploading ? upload(cuda, &copy) : download(cuda, &copy);
}

void pxf_cuda_free_staging(pxf_cuda *cuda)
{
    for (pxf_staging *slot = cuda->staging; slot < cuda->staging + PXF_STAGING_SLOTS; slot++) {
        if (slot->memory)
            cuda->device.ops->release(&cuda->device, PXF_MEMORY_HOST, slot->memory);
        if (slot->copied)
            PXF_CU(&cuda->driver, cuEventDestroy, slot->copied);
    }
}
