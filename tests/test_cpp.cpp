// <pixfuse/pixfuse.hpp>, on the device that argv[1] names.
#include <pixfuse/pixfuse.hpp>

#include <iostream>

#define EXPECT(condition)                                                                                    \
    ((condition) ? void() : throw std::logic_error("line " + std::to_string(__LINE__) + ": " #condition))

namespace
{

const char *const source = R"(
struct pair { float gain; int offset; };
__constant__ float weights[2];
__device__ int seen;
__global__ void weigh(float *dst, cudaTextureObject_t tex, pair p, int mode, const int *optional, bool twice)
{
    dst[threadIdx.x] = (tex2D<float>(tex, threadIdx.x, 0) * p.gain + p.offset) * weights[mode] * (twice ? 2 : 1);
    seen = optional ? 1 : 2;
}
__global__ void add(unsigned char *pixels, int width, int height, short amount)
{
    int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height)
        pixels[y * width + x] += amount;
})";

// What the header asks of cv::Mat. test_install.py has the real one.
struct Mat {
    int dims, rows, cols;
    unsigned char *data;
    std::size_t step[2];
    int kind, count;
    int depth() const
    {
        return kind;
    }
    int channels() const
    {
        return count;
    }
};

template <class Work>
bool throws(pxf_status status, const std::string &words, Work work)
{
    try {
        work();
    } catch (const pxf::Error &error) {
        return error.status() == status && std::string(error.what()).find(words) != std::string::npos;
    }
    return false;
}

void launches_take_typed_arguments(const pxf::Context &context)
{
    struct Pair {
        float gain;
        int offset;
    };
    enum class Mode { first, second };
    float row[] = {1, 2, 3};
    pxf::Module module = context.compile(source);
    module.set("weights", std::vector<float>{0, 10});
    pxf::Texture texture = context.wrap(pxf::desc(PXF_FORMAT_GRAYF32, 3, 1), row).clone().texture();
    pxf::Buffer result = context.buffer(sizeof row);
    pxf::Kernel weigh = module.kernel("weigh");
    weigh(pxf::Launch{{1}, {3}}, result, texture, Pair{2, 1}, Mode::second, nullptr, true);
    EXPECT(result.read<float>() == (std::vector<float>{60, 100, 140}));
    EXPECT(module.read<int>("seen") == 2);
    EXPECT(throws(PXF_ERROR_ARGUMENT, "mode",
                  [&] { weigh(pxf::Launch{{1}, {3}}, result, texture, Pair{}, 0.5, nullptr, true); }));
    EXPECT(throws(PXF_ERROR_ARGUMENT, "weights", [&] { module.set("weights", 1.0f); }));
}

void a_region_of_a_matrix_wraps(const pxf::Context &context)
{
    std::vector<unsigned char> pixels(12);
    Mat region{2, 2, 3, &pixels[5], {4, 1}, 0, 1};
    context.compile(source).kernel("add")(context.wrap(region), region.cols, region.rows, 7);
    EXPECT(pixels == (std::vector<unsigned char>{0, 0, 0, 0, 0, 7, 7, 7, 0, 7, 7, 7}));
    Mat colour{2, 1, 1, pixels.data(), {12, 12}, 0, 3};
    EXPECT(context.wrap(colour).desc().format == PXF_FORMAT_BGR24);
    colour.kind = 5;
    EXPECT(throws(PXF_ERROR_ARGUMENT, "name its format", [&] { context.wrap(colour); }));
    EXPECT(throws(PXF_ERROR_ARGUMENT, "not rgb24", [&] { context.wrap(colour, PXF_FORMAT_RGB24); }));
    EXPECT(context.wrap(colour, PXF_FORMAT_RGBF32).width() == 1);
}

void chains_run_on_images_and_clips(const pxf::Context &context)
{
    unsigned char a[] = {0, 100}, b[] = {200, 200}, out[2];
    const pxf_image_desc gray = pxf::desc(PXF_FORMAT_GRAY, 2, 1);
    pxf::Chain chain = context.chain("blend@mix(in1)");
    chain.set("mix", "amount", 0.25);
    chain(context.wrap(gray, a), context.wrap(gray, b)).download(out);
    EXPECT(out[0] == 50 && out[1] == 125);
    EXPECT(throws(PXF_ERROR_CHAIN, "invert", [&] { context.chain("invrt"); }));

    chain = context.chain("nlmeans(search=3, patch=3, frames=1)");
    std::int64_t stamp = 0;
    chain.push(context.wrap(gray, b), 42);
    EXPECT(!chain.pull());
    chain.flush();
    EXPECT(chain.pull(&stamp) && stamp == 42 && !chain.pull());
}

void objects_move_and_outlive_their_context(const std::string &device)
{
    static_assert(std::is_nothrow_move_constructible_v<pxf::Image> &&
                  !std::is_copy_constructible_v<pxf::Image>);
    std::vector<pxf::Image> images;
    {
        pxf::Context context(device);
        for (int width = 1; width <= 20; width++)
            images.push_back(context.image(pxf::desc(PXF_FORMAT_RGBA, width, 1)));
        const std::size_t used = context.info().bytes_in_use;
        images[0] = std::move(images[1]);
        EXPECT(context.info().bytes_in_use < used);
    }
    EXPECT(images[0].width() == 2 && images.back().clone().width() == 20);
    EXPECT(!images[1] && throws(PXF_ERROR_ARGUMENT, "NULL", [&] { images[1].width(); }));
}

} // namespace

int main(int argc, char **argv)
{
    try {
        const std::string device = argc > 1 ? argv[1] : "cpu";
        const pxf::Context context(device);
        launches_take_typed_arguments(context);
        a_region_of_a_matrix_wraps(context);
        chains_run_on_images_and_clips(context);
        objects_move_and_outlive_their_context(device);
    } catch (const std::exception &error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
