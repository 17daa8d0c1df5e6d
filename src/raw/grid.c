/* The grid and block of a launch: their defaults and their limits. */
#include "raw/call.h"

enum { USUAL_THREADS = 256, WARP = 32, MOST_BLOCK_Z = 64, MOST_GRID_X = INT32_MAX, MOST_GRID_YZ = 65535 };

/* What a default grid covers. */
typedef struct extent {
    uint64_t width, height;
    int samples;  /* of one pixel */
    bool guarded; /* the kernel is told where it ends */
} extent;

static bool is_told_size(const pxf_raw_call *call, uint64_t width, uint64_t height)
{
    return pxf_raw_is_told(call, (double)width) && (height == 1 || pxf_raw_is_told(call, (double)height));
}

/* A chroma plane is covered at its own size, unless the kernel is told the whole image's. */
static extent extent_of_image(const pxf_raw_call *call, const pxf_image_desc *desc, int plane)
{
    const pxf_format_info *format = pxf_format_describe(desc->format);
    extent whole = {(uint64_t)desc->width, (uint64_t)desc->height, pxf_plane_step(format, plane, false),
                    false};
    if (plane > 0 && !is_told_size(call, whole.width, whole.height)) {
        whole.width = PXF_DIVIDE_UP(whole.width, (uint64_t)format->chroma_x);
        whole.height = PXF_DIVIDE_UP(whole.height, (uint64_t)format->chroma_y);
    }
    return whole;
}

/* `written` asks for an image or surface that the kernel can write; else for any image or texture. */
static bool find_extent(const pxf_raw_call *call, bool written, extent *found)
{
    for (int i = 0; i < call->count; i++) {
        const pxf_argument *argument = &call->arguments[i];
        bool is_image = argument->kind == PXF_ARGUMENT_IMAGE;
        if (is_image && call->frame && argument->value.pointer != call->frame)
            continue;
        if (is_image && !(written && call->kernel->signature->parameters[i].type.read_only)) {
            *found = extent_of_image(call, &((const pxf_pixels *)argument->value.pointer)->desc,
                                     (int)argument->detail);
            return true;
        }
        if (argument->kind == PXF_ARGUMENT_SURFACE ||
            (argument->kind == PXF_ARGUMENT_TEXTURE && !written && !call->frame)) {
            const pxf_array_desc *texels = &((const pxf_raw_view *)argument->value.pointer)->desc.texels;
            *found = (extent){(uint64_t)texels->width, (uint64_t)PXF_MAX(texels->height, 1), texels->channels,
                              false};
            return true;
        }
    }
    return false;
}

static pxf_status choose_extent(const pxf_raw_call *call, extent *covered)
{
    if (!find_extent(call, true, covered) && !find_extent(call, false, covered)) {
        if (!call->frame)
            return pxf_fail(PXF_ERROR_ARGUMENT,
                            "%s: no argument is an image for the grid to cover; give the grid and the block",
                            call->kernel->signature->id.name);
        *covered = extent_of_image(call, &call->frame->desc, 0);
    }
    covered->guarded = is_told_size(call, covered->width, covered->height);
    uint64_t pixels = covered->width * covered->height, samples = pixels * (uint64_t)covered->samples;
    if (call->launch.block[1] > 1)
        return PXF_OK;
    bool one_dimensional = call->kernel->signature->one_dimensional;
    if (covered->guarded && !one_dimensional)
        return PXF_OK;
    if (pxf_raw_is_told(call, (double)pixels) || pxf_raw_is_told(call, (double)samples))
        *covered = (extent){pxf_raw_is_told(call, (double)samples) ? samples : pixels, 1, 1, true};
    else if (one_dimensional) /* one that can stop by itself may be counting samples */
        *covered = (extent){covered->guarded ? samples : pixels, 1, 1, covered->guarded};
    return PXF_OK;
}

static unsigned largest_divisor(uint64_t number, unsigned most)
{
    while (number % most)
        most--;
    return most;
}

static void choose_block(const extent *covered, unsigned most_threads, unsigned block[3])
{
    unsigned threads = PXF_MAX(PXF_MIN(USUAL_THREADS, most_threads), 1);
    block[0] = covered->height == 1 ? threads : PXF_MIN(WARP, threads);
    if (!covered->guarded)
        block[0] = largest_divisor(covered->width, block[0]);
    block[1] = covered->guarded && covered->height > 1 ? threads / block[0]
                                                       : largest_divisor(covered->height, threads / block[0]);
}

static pxf_status cover(pxf_raw_call *call)
{
    pxf_launch *launch = &call->launch;
    extent covered;
    PXF_TRY(choose_extent(call, &covered));
    if (!launch->block[0])
        choose_block(&covered, (unsigned)call->kernel->most_threads, launch->block);
    unsigned across = launch->block[0], down = PXF_MAX(launch->block[1], 1);
    if (!covered.guarded && (covered.width % across || covered.height % down))
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "%s is not told the image's size, %llux%llu, and blocks of (%u, %u) do not divide "
                        "it, so threads would run outside it; choose another block, or give the grid",
                        call->kernel->signature->id.name, (unsigned long long)covered.width,
                        (unsigned long long)covered.height, across, down);
    launch->grid[0] = (unsigned)PXF_MIN(PXF_DIVIDE_UP(covered.width, across), UINT32_MAX);
    launch->grid[1] = (unsigned)PXF_DIVIDE_UP(covered.height, down);
    return PXF_OK;
}

static bool lacks_first(const unsigned size[3])
{
    return !size[0] && (size[1] || size[2]);
}

pxf_status pxf_raw_shape_launch(pxf_raw_call *call)
{
    const pxf_raw_kernel *kernel = call->kernel;
    const char *name = kernel->signature->id.name;
    unsigned *grid = call->launch.grid, *block = call->launch.block;
    if (lacks_first(grid) || lacks_first(block) || (grid[0] && !block[0]))
        return pxf_fail(PXF_ERROR_ARGUMENT, "%s: %s", name,
                        grid[0] && !lacks_first(block) ? "a grid needs a block to go with it"
                                                       : "a grid or block cannot be 0 wide");
    if (!grid[0])
        PXF_TRY(cover(call));
    for (int i = 1; i < 3; i++) {
        grid[i] += !grid[i];
        block[i] += !block[i];
    }
    if (block[2] > MOST_BLOCK_Z || (double)block[0] * block[1] * block[2] > kernel->most_threads)
        return pxf_fail(
            PXF_ERROR_ARGUMENT,
            "%s: a block of (%u, %u, %u) is too large; this kernel takes at most %d threads, %d deep", name,
            block[0], block[1], block[2], kernel->most_threads, MOST_BLOCK_Z);
    if (grid[0] > MOST_GRID_X || grid[1] > MOST_GRID_YZ || grid[2] > MOST_GRID_YZ)
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "%s: a grid of (%u, %u, %u) is too large; the most is (%d, %d, %d)", name, grid[0],
                        grid[1], grid[2], MOST_GRID_X, MOST_GRID_YZ, MOST_GRID_YZ);
    int most_shared = kernel->module->cuda->card.shared_per_block;
    if ((int64_t)call->launch.shared_bytes + kernel->static_shared > most_shared)
        return pxf_fail(
            PXF_ERROR_ARGUMENT,
            "%s: %u bytes of dynamic shared memory, with %d of static, are more than a block's %d", name,
            call->launch.shared_bytes, kernel->static_shared, most_shared);
    return PXF_OK;
}
