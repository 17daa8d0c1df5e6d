// The same from C++, as one chain over the program's own pixels, with Thrust as a stage.
//
//     c++ flip.cpp sum.o $(pkg-config --cflags --libs pixfuse) -lcudart -o flip && ./flip
#include "check.h"

#include <vector>

extern "C" float sum_on_device(const float *values, int count, void *stream); // sum.cu

static pxf_status add_up(void *sum, const pxf_callback_frame *frame)
{
    const int count = frame->src_desc.width * frame->src_desc.height;
    *static_cast<float *>(sum) =
        sum_on_device(static_cast<float *>(frame->src.data[0]), count, frame->cuda_stream);
    return PXF_OK;
}

int main()
{
    const pxf_image_desc desc = {PXF_FORMAT_GRAYF32, 100, 30};
    std::vector<float> pixels(static_cast<size_t>(desc.width) * desc.height);
    pixels[0] = pixels[1] = pixels[2] = 1;
    const pxf_planes planes = {{pixels.data()}}; // for a cv::Mat: {{mat.data}, {ptrdiff_t(mat.step)}}

    float sum = 0;
    pxf_context *context;
    pxf_module module;
    pxf_chain chain;
    pxf_image image;
    check(pxf_context_create(nullptr, &context));
    check(pxf_module_load(context, "flip.cu", nullptr, &module));
    check(pxf_callback_register(context, "add_up", add_up, &sum));
    check(pxf_chain_create(context, "flip(img, width, height) | add_up", &chain));
    check(pxf_image_wrap(context, &desc, &planes, PXF_MEMORY_HOST, &image));
    check(pxf_chain_run(context, chain, image, &image));
    printf("sum %g, first %g, last %g\n", sum, pixels.front(), pixels.back());
    pxf_context_destroy(context);
}
