// Images that stay on the device behind a class, and kernels from three files that share constants and a
// texture.
//
//     c++ darkroom.cpp $(pkg-config --cflags --libs pixfuse) -o darkroom && ./darkroom
#include "check.h"

#include <vector>

class Darkroom
{
  public:
    Darkroom(int width, int height) : desc{PXF_FORMAT_GRAYF32, width, height}
    {
        const pxf_module_file files[] = {
            {"darkroom/expose.cu"}, {"darkroom/develop.cu"}, {"darkroom/fix.cu"}};
        check(pxf_context_create(nullptr, &context));
        check(pxf_module_link(context, files, 3, nullptr, &module));
    }
    Darkroom(const Darkroom &) = delete;
    Darkroom &operator=(const Darkroom &) = delete;
    ~Darkroom()
    {
        pxf_context_destroy(context);
    }

    pxf_image filled(float value)
    {
        std::vector<float> pixels(size(), value);
        const pxf_planes planes = {{pixels.data()}};
        pxf_image image;
        check(pxf_image_create(context, &desc, &image));
        check(pxf_image_upload(context, image, &planes));
        return image;
    }

    void prepare(float black, float white, pxf_image paper)
    {
        const float levels[] = {black, white};
        pxf_texture texture;
        check(pxf_global_set(context, module, "levels", levels, sizeof levels));
        check(pxf_texture_from_image(context, paper, nullptr, &texture));
        check(pxf_global_bind(context, module, "paper", texture));
    }

    template <class... Images>
    void run(const char *name, Images... images)
    {
        pxf_kernel kernel;
        check(pxf_kernel_find(context, module, name, &kernel));
        check(PXF_LAUNCH(context, kernel, nullptr, images..., desc.width, desc.height));
    }

    std::vector<float> read(pxf_image image)
    {
        std::vector<float> pixels(size());
        const pxf_planes planes = {{pixels.data()}};
        check(pxf_image_download(context, image, &planes));
        return pixels;
    }

  private:
    size_t size() const
    {
        return static_cast<size_t>(desc.width) * desc.height;
    }

    pxf_image_desc desc;
    pxf_context *context = nullptr;
    pxf_module module = {};
};

int main()
{
    Darkroom room(300, 200);
    room.prepare(0.125f, 1, room.filled(0.0625f));
    const pxf_image print = room.filled(0);
    for (int i = 0; i < 16; i++)
        room.run("expose", print, room.filled(static_cast<float>(i) / 16));
    room.run("develop", print);
    room.run("fix", print);
    printf("print %g\n", room.read(print).back());
}
