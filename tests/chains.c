/* Short ways to make, run and check chains. */
#include "chains.h"

pxf_image_desc sized(pxf_format format, int width, int height)
{
    return (pxf_image_desc){.format = format, .width = width, .height = height};
}

pxf_chain chain_of(pxf_context *context, const char *text)
{
    pxf_chain chain;
    OK(pxf_chain_create(context, text, &chain));
    return chain;
}

pxf_context_info info_of(pxf_context *context)
{
    pxf_context_info info;
    OK(pxf_context_describe(context, &info));
    return info;
}

picture picture_take(pxf_context *context, pxf_image image)
{
    pxf_image_desc desc;
    OK(pxf_image_describe(context, image, &desc, NULL, NULL));
    picture result = picture_create(&desc);
    OK(pxf_image_download(context, image, &result.planes));
    OK(pxf_image_destroy(context, image));
    return result;
}

picture chain_result(pxf_context *context, pxf_chain chain, const picture *input)
{
    pxf_image src = picture_wrap(context, input), dst = {0};
    OK(pxf_chain_run(context, chain, src, &dst));
    OK(pxf_image_destroy(context, src));
    return picture_take(context, dst);
}

void expect_result(pxf_context *context, picture got, const char *text, const picture *input,
                   double tolerance)
{
    picture wanted = picture_run(context, text, input, 1);
    double difference = picture_difference(&got, &wanted);
    picture_free(&wanted);
    picture_free(&got);
    if (!(difference <= tolerance))
        fail_msg("%g away from '%s' on %s:%dx%d", difference, text, input->format->name, input->desc.width,
                 input->desc.height);
}
