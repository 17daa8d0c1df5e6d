/* A kernel added to each decoded NV12 frame, which stays on the GPU.
 *
 *     cc video.c $(pkg-config --cflags --libs pixfuse-media) -o video && ./video in.mp4 out.mp4 */
#include "check.h"

#include <pixfuse/media.h>

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: video INPUT OUTPUT\n");
        return 2;
    }
    pxf_context *context;
    pxf_module module;
    pxf_chain chain;
    pxf_reader *reader;
    pxf_writer *writer;
    check(pxf_context_create(NULL, &context));
    check(pxf_module_load(context, "vignette.cu", NULL, &module));
    check(pxf_chain_create(context, "format(nv12) | vignette(img, width, height, 0.8)", &chain));
    check(pxf_reader_open(context, argv[1], NULL, &reader));
    check(pxf_writer_open(context, argv[2], &(pxf_writer_options){.source = reader}, &writer));

    pxf_media_frame frame;
    pxf_status status;
    while ((status = pxf_reader_read(reader, &frame)) == PXF_OK) {
        pxf_image decoded = frame.image;
        frame.image = (pxf_image){0};
        check(pxf_chain_run(context, chain, decoded, &frame.image));
        check(pxf_writer_write(writer, &frame));
        check(pxf_image_destroy(context, frame.image));
    }
    check(status);
    check(pxf_writer_finish(writer));
    pxf_writer_close(writer);
    pxf_reader_close(reader);
    pxf_context_destroy(context);
    return 0;
}
