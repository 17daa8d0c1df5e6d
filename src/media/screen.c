/* Pictures in OpenGL, with CUDA's interop. */
#include "media/screen.h"

#include <SDL_opengl.h>
#include <dlfcn.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#define GL_FUNCTIONS(X)                                                                                      \
    X(void, BindBuffer, GLenum, GLuint)                                                                      \
    X(void, BindFramebuffer, GLenum, GLuint)                                                                 \
    X(void, BindTexture, GLenum, GLuint)                                                                     \
    X(void, BlitFramebuffer, GLint, GLint, GLint, GLint, GLint, GLint, GLint, GLint, GLbitfield, GLenum)     \
    X(void, BufferData, GLenum, GLsizeiptr, const void *, GLenum)                                            \
    X(void, Clear, GLbitfield)                                                                               \
    X(void, Disable, GLenum)                                                                                 \
    X(void, Enable, GLenum)                                                                                  \
    X(void, FramebufferTexture2D, GLenum, GLenum, GLenum, GLuint, GLint)                                     \
    X(void, GenBuffers, GLsizei, GLuint *)                                                                   \
    X(void, GenFramebuffers, GLsizei, GLuint *)                                                              \
    X(void, GenTextures, GLsizei, GLuint *)                                                                  \
    X(void, GenerateMipmap, GLenum)                                                                          \
    X(GLenum, GetError, void)                                                                                \
    X(void *, MapBuffer, GLenum, GLenum)                                                                     \
    X(void, Scissor, GLint, GLint, GLsizei, GLsizei)                                                         \
    X(void, TexImage2D, GLenum, GLint, GLint, GLsizei, GLsizei, GLint, GLenum, GLenum, const void *)         \
    X(void, TexSubImage2D, GLenum, GLint, GLint, GLint, GLsizei, GLsizei, GLenum, GLenum, const void *)      \
    X(GLboolean, UnmapBuffer, GLenum)

#define CUDA_FUNCTIONS(X)                                                                                    \
    X(int, CtxPushCurrent_v2, void *)                                                                        \
    X(int, CtxPopCurrent_v2, void **)                                                                        \
    X(int, GraphicsGLRegisterBuffer, void **, GLuint, unsigned)                                              \
    X(int, GraphicsUnregisterResource, void *)                                                               \
    X(int, GraphicsMapResources, unsigned, void **, void *)                                                  \
    X(int, GraphicsUnmapResources, unsigned, void **, void *)                                                \
    X(int, GraphicsResourceGetMappedPointer_v2, void **, size_t *, void *)

#define DECLARE(result, name, ...) result (*name)(__VA_ARGS__);

enum { CUDA_WRITE_DISCARD = 2 };

typedef struct layer {
    GLuint buffer, texture, framebuffer;
    int width, height;
    void *resource; /* the buffer, as CUDA knows it */
} layer;

struct pxf_screen {
    struct {
        GL_FUNCTIONS(DECLARE)
    } gl;
    struct {
        CUDA_FUNCTIONS(DECLARE)
    } cu;
    void *driver, *cuda_context;
    layer layers[2];
};

pxf_status pxf_screen_open(void *(*lookup)(const char *name), pxf_screen **screen)
{
    pxf_screen *made = *screen = calloc(1, sizeof *made);
    if (!made)
        return pxf_out_of_memory();
    bool found = true;
#define FIND(result, name, ...) found &= (made->gl.name = lookup("gl" #name)) != NULL;
    GL_FUNCTIONS(FIND)
#undef FIND
    if (!found)
        return pxf_fail(PXF_ERROR_UNSUPPORTED, "the player needs OpenGL 3.0");
    for (layer *it = made->layers; it < made->layers + PXF_COUNT(made->layers); it++) {
        made->gl.GenBuffers(1, &it->buffer);
        made->gl.GenTextures(1, &it->texture);
        made->gl.GenFramebuffers(1, &it->framebuffer);
    }
    return PXF_OK;
}

static bool enter_cuda(const pxf_screen *screen)
{
    return screen->cuda_context && !screen->cu.CtxPushCurrent_v2(screen->cuda_context);
}

static void leave_cuda(const pxf_screen *screen)
{
    void *left;
    screen->cu.CtxPopCurrent_v2(&left);
}

static void unshare(pxf_screen *screen, layer *it)
{
    if (it->resource && enter_cuda(screen)) {
        screen->cu.GraphicsUnregisterResource(it->resource);
        leave_cuda(screen);
    }
    it->resource = NULL;
}

/* OpenGL's objects go with its context. */
void pxf_screen_close(pxf_screen *screen)
{
    if (!screen)
        return;
    for (int i = 0; i < PXF_COUNT(screen->layers); i++)
        unshare(screen, &screen->layers[i]);
    if (screen->driver)
        dlclose(screen->driver);
    free(screen);
}

/* Leaves `resource` NULL where OpenGL is on another card, or on none. */
static void share(pxf_screen *screen, layer *it, const pxf_context_info *info)
{
    if (!screen->driver && pxf_is_card(info)) {
        screen->driver = dlopen("libcuda.so.1", RTLD_NOW | RTLD_NOLOAD);
        bool found = screen->driver;
#define FIND(result, name, ...)                                                                              \
    found = found && (screen->cu.name = dlsym(screen->driver, "cu" #name)) != NULL;
        CUDA_FUNCTIONS(FIND)
#undef FIND
        screen->cuda_context = found ? info->cuda_context : NULL;
    }
    if (!enter_cuda(screen))
        return;
    if (screen->cu.GraphicsGLRegisterBuffer(&it->resource, it->buffer, CUDA_WRITE_DISCARD))
        it->resource = NULL;
    leave_cuda(screen);
}

static pxf_status resize(pxf_screen *screen, layer *it, const pxf_image_desc *desc,
                         const pxf_context_info *info)
{
    unshare(screen, it);
    screen->gl.BufferData(GL_PIXEL_UNPACK_BUFFER, (GLsizeiptr)desc->width * desc->height * 4, NULL,
                          GL_STREAM_DRAW);
    screen->gl.TexImage2D(GL_TEXTURE_2D, 0, GL_RGB8, desc->width, desc->height, 0, GL_RGBA, GL_UNSIGNED_BYTE,
                          NULL);
    it->width = it->height = 0;
    if (screen->gl.GetError() != GL_NO_ERROR)
        return pxf_fail(PXF_ERROR_LIMIT, "OpenGL cannot show %dx%d pixels; end the chain with resize",
                        desc->width, desc->height);
    it->width = desc->width;
    it->height = desc->height;
    share(screen, it, info);
    return PXF_OK;
}

static void *map(pxf_screen *screen, layer *it, void *stream)
{
    if (!it->resource)
        return screen->gl.MapBuffer(GL_PIXEL_UNPACK_BUFFER, GL_WRITE_ONLY);
    void *pixels = NULL;
    size_t bytes;
    if (enter_cuda(screen)) {
        if (!screen->cu.GraphicsMapResources(1, &it->resource, stream) &&
            screen->cu.GraphicsResourceGetMappedPointer_v2(&pixels, &bytes, it->resource))
            screen->cu.GraphicsUnmapResources(1, &it->resource, stream);
        leave_cuda(screen);
    }
    return pixels;
}

/* OpenGL's later work waits for the stream's. */
static void unmap(pxf_screen *screen, layer *it, void *stream)
{
    if (!it->resource) {
        screen->gl.UnmapBuffer(GL_PIXEL_UNPACK_BUFFER);
    } else if (enter_cuda(screen)) {
        screen->cu.GraphicsUnmapResources(1, &it->resource, stream);
        leave_cuda(screen);
    }
}

pxf_status pxf_screen_put(pxf_screen *screen, pxf_layer which, pxf_context *context, pxf_chain chain,
                          pxf_image image)
{
    layer *it = &screen->layers[which];
    pxf_context_info info;
    pxf_image_desc given;
    PXF_TRY(pxf_context_describe(context, &info));
    PXF_TRY(pxf_image_describe(context, image, &given, NULL, NULL));
    pxf_image_desc desc = {.format = PXF_FORMAT_RGBA,
                           .width = given.width,
                           .height = given.height,
                           .transfer = given.transfer == PXF_TRANSFER_LINEAR ? PXF_TRANSFER_SRGB : 0,
                           .alpha = PXF_ALPHA_PREMULTIPLIED}; /* so, over black */
    screen->gl.BindBuffer(GL_PIXEL_UNPACK_BUFFER, it->buffer);
    screen->gl.BindTexture(GL_TEXTURE_2D, it->texture);
    if (desc.width != it->width || desc.height != it->height)
        PXF_TRY(resize(screen, it, &desc, &info));
    pxf_planes planes = {.data = {map(screen, it, info.cuda_stream)}};
    if (!planes.data[0])
        return pxf_fail(PXF_ERROR_DEVICE, "cannot write to OpenGL's buffer");
    pxf_image target = {0};
    pxf_status status =
        pxf_image_wrap(context, &desc, &planes, it->resource ? PXF_MEMORY_DEVICE : PXF_MEMORY_HOST, &target);
    if (status == PXF_OK)
        status = pxf_chain_run(context, chain, image, &target);
    pxf_image_destroy(context, target);
    unmap(screen, it, info.cuda_stream);
    if (status == PXF_OK)
        screen->gl.TexSubImage2D(GL_TEXTURE_2D, 0, 0, 0, desc.width, desc.height, GL_RGBA, GL_UNSIGNED_BYTE,
                                 NULL);
    return status;
}

bool pxf_screen_is_direct(const pxf_screen *screen)
{
    return screen->layers[PXF_LAYER_AFTER].resource;
}

typedef struct area {
    int x, y, width, height;
} area;

/* A picture much larger than the window is drawn from a mipmap, or it would alias. */
static void blit(pxf_screen *screen, const layer *it, area to)
{
    int level = 0;
    while (it->width >> (level + 1) >= to.width && it->height >> (level + 1) >= to.height)
        level++;
    screen->gl.BindTexture(GL_TEXTURE_2D, it->texture);
    if (level)
        screen->gl.GenerateMipmap(GL_TEXTURE_2D);
    screen->gl.BindFramebuffer(GL_READ_FRAMEBUFFER, it->framebuffer);
    screen->gl.FramebufferTexture2D(GL_READ_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_TEXTURE_2D, it->texture,
                                    level);
    screen->gl.BlitFramebuffer(0, 0, it->width >> level, it->height >> level, to.x, to.y + to.height,
                               to.x + to.width, to.y, GL_COLOR_BUFFER_BIT, GL_LINEAR);
    screen->gl.BindFramebuffer(GL_READ_FRAMEBUFFER, 0);
}

void pxf_screen_draw(pxf_screen *screen, int width, int height, double pixel_aspect, double wipe)
{
    const layer *after = &screen->layers[PXF_LAYER_AFTER], *before = &screen->layers[PXF_LAYER_BEFORE];
    screen->gl.Clear(GL_COLOR_BUFFER_BIT);
    if (!after->width)
        return;
    double scale = fmin(width / (after->width * pixel_aspect), (double)height / after->height);
    area to = {.width = (int)fmax(round(after->width * pixel_aspect * scale), 1),
               .height = (int)fmax(round(after->height * scale), 1)};
    to.x = (width - to.width) / 2;
    to.y = (height - to.height) / 2;
    blit(screen, after, to);
    int edge = (int)lround(wipe * width);
    if (edge <= 0 || !before->width)
        return;
    screen->gl.Enable(GL_SCISSOR_TEST);
    screen->gl.Scissor(0, 0, edge, height);
    blit(screen, before, to);
    screen->gl.Scissor(edge - 1, 0, 1, height);
    screen->gl.Clear(GL_COLOR_BUFFER_BIT);
    screen->gl.Disable(GL_SCISSOR_TEST);
}
