/* Messages, recipes and formats for the rest of the library, and its list of parts. */
#include "media/common.h"
#include "media/reader.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void pxf_media_silence(void)
{
#if PXF_WITH_VIPS
    pxf_vips_silence();
#endif
#if PXF_WITH_FFMPEG
    pxf_av_silence();
#endif
}

void pxf_media_list(void (*visit)(void *user, const pxf_device_info *info), void *user)
{
    const pxf_device_info parts[] = {
        {"libvips", PXF_WITH_VIPS,
         PXF_WITH_VIPS ? "still images; built with " PXF_VIPS_VERSION
                       : "for PNG, JPEG, TIFF and WebP, install libvips-dev and build again"},
        {"ffmpeg", PXF_WITH_FFMPEG,
         PXF_WITH_FFMPEG ? "video; built with libavcodec " PXF_AVCODEC_VERSION
                         : "for video, install libavformat-dev and libswscale-dev and build again"},
        {"player", PXF_WITH_PLAYER,
         PXF_WITH_PLAYER ? "SDL2 and OpenGL" : "for 'play', install libsdl2-dev and build again"},
    };
    for (int i = 0; visit && i < PXF_COUNT(parts); i++)
        visit(user, &parts[i]);
}

#if !PXF_WITH_PLAYER
pxf_status pxf_media_play(const char *path, const pxf_player_options *options)
{
    PXF_NEED(path && options);
    return pxf_fail(PXF_ERROR_UNSUPPORTED, "this build has no player: install libsdl2-dev and build again");
}
#endif

void pxf_media_warn(const pxf_media_hooks *hooks, const char *name, const char *format, ...)
{
    if (!hooks->warn)
        return;
    char message[PXF_MESSAGE_BYTES];
    int length = snprintf(message, sizeof message, "%.1000s: ", name);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message + length, sizeof message - length, format, arguments);
    va_end(arguments);
    hooks->warn(hooks->user, message);
}

pxf_status pxf_media_go_on(const pxf_media_hooks *hooks, const char *name)
{
    if (hooks->cancelled && hooks->cancelled(hooks->user))
        return pxf_fail(PXF_ERROR_FILE, "%s: interrupted", name);
    return PXF_OK;
}

pxf_status pxf_media_blame(const char *name, pxf_status status)
{
    if (status <= PXF_END)
        return status;
    size_t length = strlen(name);
    bool named = !strncmp(pxf_error_message(), name, length) && pxf_error_message()[length] == ':';
    return named ? status : pxf_fail(status, "%s: %s", name, pxf_error_message());
}

void pxf_outcome_keep(pxf_outcome *outcome, pxf_status status)
{
    outcome->status = status;
    snprintf(outcome->message, sizeof outcome->message, "%s", status > PXF_END ? pxf_error_message() : "");
}

pxf_status pxf_outcome_raise(const pxf_outcome *outcome)
{
    return outcome->status > PXF_END ? pxf_fail(outcome->status, "%s", outcome->message) : outcome->status;
}

pxf_status pxf_recipe_make(const pxf_recipe *recipe, pxf_context **context, pxf_chain *chain)
{
    PXF_TRY(pxf_context_create(&recipe->context, context));
    if (recipe->load)
        PXF_TRY(recipe->load(recipe->user, *context));
    return pxf_chain_create(*context, recipe->chain ? recipe->chain : "", chain);
}

pxf_format pxf_interleaved_format(int channels, pxf_sample sample)
{
    static const pxf_format formats[][PXF_MAX_CHANNELS] = {
        [PXF_SAMPLE_U8] = {PXF_FORMAT_GRAY, PXF_FORMAT_YA8, PXF_FORMAT_RGB24, PXF_FORMAT_RGBA},
        [PXF_SAMPLE_U16] = {PXF_FORMAT_GRAY16, PXF_FORMAT_YA16, PXF_FORMAT_RGB48, PXF_FORMAT_RGBA64},
        [PXF_SAMPLE_F32] = {PXF_FORMAT_GRAYF32, PXF_FORMAT_NONE, PXF_FORMAT_RGBF32, PXF_FORMAT_RGBAF32},
    };
    return formats[sample][channels - 1];
}

int pxf_desc_depth(const pxf_image_desc *desc)
{
    const pxf_format_info *format = pxf_format_describe(desc->format);
    if (format->sample == PXF_SAMPLE_F16 || format->sample == PXF_SAMPLE_F32)
        return PXF_FLOAT_DEPTH;
    return desc->bits ? desc->bits : format->depth;
}

bool pxf_desc_is_hdr(const pxf_image_desc *desc)
{
    return desc->transfer == PXF_TRANSFER_PQ || desc->transfer == PXF_TRANSFER_HLG;
}

bool pxf_desc_equal(const pxf_image_desc *a, const pxf_image_desc *b)
{
    return memcmp(a, b, offsetof(pxf_image_desc, reserved)) == 0;
}
