/* The player's OpenGL half, through EGL and with no window: by CUDA's interop where OpenGL is on the card,
 * and else through host memory. */
#include "media/screen.h"
#include "support.h"

#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <SDL_opengl.h>
#include <stdio.h>
#include <string.h>

enum { WIDTH = 96, HEIGHT = 40, MOST_DEVICES = 16 };

static void *lookup(const char *name)
{
    return (void *)eglGetProcAddress(name);
}

static bool use_egl_device(EGLDeviceEXT device)
{
    const EGLint wanted[] = {
        EGL_SURFACE_TYPE, EGL_PBUFFER_BIT, EGL_RENDERABLE_TYPE, EGL_OPENGL_BIT, EGL_RED_SIZE, 8, EGL_NONE};
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_DEVICE_EXT, device, NULL);
    EGLConfig config;
    EGLint count;
    if (!eglInitialize(display, NULL, NULL) || !eglChooseConfig(display, wanted, &config, 1, &count) ||
        !count || !eglBindAPI(EGL_OPENGL_API))
        return false;
    EGLSurface surface = eglCreatePbufferSurface(
        display, config, (const EGLint[]){EGL_WIDTH, WIDTH, EGL_HEIGHT, HEIGHT, EGL_NONE});
    EGLContext context = eglCreateContext(display, config, EGL_NO_CONTEXT, NULL);
    return surface && context && eglMakeCurrent(display, surface, surface, context);
}

static bool start_opengl(void)
{
    PFNEGLQUERYDEVICESEXTPROC list = lookup("eglQueryDevicesEXT");
    EGLDeviceEXT devices[MOST_DEVICES];
    EGLint count = 0;
    if (list)
        list(MOST_DEVICES, devices, &count);
    for (int i = 0; i < count; i++)
        if (use_egl_device(devices[i]))
            return true;
    return false;
}

static void put(pxf_screen *screen, pxf_layer layer, pxf_context *context, const picture *source)
{
    pxf_chain chain;
    pxf_image image;
    pxf_context_info before, after;
    OK(pxf_chain_create(context, "", &chain));
    OK(pxf_image_create(context, &source->desc, &image));
    OK(pxf_image_upload(context, image, &source->planes));
    OK(pxf_context_describe(context, &before));
    OK(pxf_screen_put(screen, layer, context, chain, image));
    OK(pxf_context_describe(context, &after));
    if (pxf_screen_is_direct(screen))
        assert_int_equal(after.downloads, before.downloads);
    OK(pxf_image_destroy(context, image));
    OK(pxf_chain_destroy(context, chain));
}

static void the_wipe_shows_both_pictures(void **state)
{
    const GLubyte *(*get_string)(GLenum) = lookup("glGetString");
    void (*read_pixels)(GLint, GLint, GLsizei, GLsizei, GLenum, GLenum, void *) = lookup("glReadPixels");
    bool same_card =
        !strncmp(test_device(), "cuda", 4) && strstr((const char *)get_string(GL_VENDOR), "NVIDIA");
    pxf_screen *screen;
    OK(pxf_screen_open(lookup, &screen));
    for (int round = 0; round < 3; round++) {
        pxf_image_desc desc = {
            .format = PXF_FORMAT_RGB24, .width = WIDTH, .height = HEIGHT - 10 * (round / 2)};
        picture before = picture_random(&desc, 30, 2 * round + 1),
                after = picture_random(&desc, 30, 2 * round + 2);
        put(screen, PXF_LAYER_AFTER, *state, &after);
        put(screen, PXF_LAYER_BEFORE, *state, &before);
        assert_int_equal(pxf_screen_is_direct(screen), same_card);
        pxf_screen_draw(screen, WIDTH, HEIGHT, 1, 0.25);
        uint8_t shown[HEIGHT][WIDTH][4];
        read_pixels(0, 0, WIDTH, HEIGHT, GL_RGBA, GL_UNSIGNED_BYTE, shown);
        for (int i = 0; i < WIDTH * HEIGHT * 3; i++) {
            int channel = i % 3, x = i / 3 % WIDTH, row = i / 3 / WIDTH, y = row - (HEIGHT - desc.height) / 2;
            bool black = y < 0 || y >= desc.height || x == WIDTH / 4 - 1;
            int expected = black ? 0 : (int)picture_get(x < WIDTH / 4 ? &before : &after, channel, x, y);
            assert_int_equal(shown[HEIGHT - 1 - row][x][channel], expected);
        }
        picture_free(&before);
        picture_free(&after);
    }
    printf("%s, %s\n", get_string(GL_RENDERER), same_card ? "by CUDA's interop" : "through host memory");
    pxf_screen_close(screen);
}

int main(int argc, char **argv)
{
    enum { SKIPPED = 77 };
    if (!start_opengl()) {
        puts("skipped: EGL has no device with OpenGL");
        return SKIPPED;
    }
    const struct CMUnitTest tests[] = {cmocka_unit_test(the_wipe_shows_both_pictures)};
    return RUN_ON_DEVICES(tests, argc, argv);
}
