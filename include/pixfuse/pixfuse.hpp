// pixfuse for C++17: handles that own their objects, and exceptions. It needs no nvcc.
//
//     pxf::Context context;
//     pxf::Image image = context.wrap(mat); // a cv::Mat, not copied
//     context.load("flip.cu").kernel("flip")(image, mat.cols, mat.rows);
//     context.chain("denoise | unsharp").run(image, image);
//
// Each call does what the C call of like name does, and the C headers say how that treats threads, memory and
// streams. Objects are movable, and keep their context alive, so they may be destroyed in any order. Using
// one that was moved from throws. get() gives the C handle, for what is not wrapped here.
#ifndef PIXFUSE_PIXFUSE_HPP
#define PIXFUSE_PIXFUSE_HPP

#include "kernel.h"

#include <array>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <iterator>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

namespace pxf {

class Error : public std::runtime_error {
public:
    explicit Error(pxf_status status) : std::runtime_error(pxf_error_message()), status_(status) {}
    pxf_status status() const noexcept { return status_; }

private:
    pxf_status status_;
};

// Throws unless the status is PXF_OK.
inline void check(pxf_status status)
{
    if (status != PXF_OK)
        throw Error(status);
}

inline pxf_image_desc desc(pxf_format format, int width, int height)
{
    pxf_image_desc made{};
    made.format = format;
    made.width = width;
    made.height = height;
    return made;
}

namespace detail {

using Shared = std::shared_ptr<pxf_context>;

template <class Handle, pxf_status (*Destroy)(pxf_context *, Handle)>
class Owner {
public:
    Owner() = default;
    Owner(Shared context, Handle handle) noexcept : context_(std::move(context)), handle_(handle) {}
    Owner(Owner &&other) noexcept
        : context_(std::move(other.context_)), handle_(std::exchange(other.handle_, {}))
    {
    }
    Owner &operator=(Owner other) noexcept
    {
        std::swap(context_, other.context_);
        std::swap(handle_, other.handle_);
        return *this;
    }
    ~Owner()
    {
        if (handle_.id)
            Destroy(context_.get(), handle_);
    }

    Handle get() const noexcept { return handle_; }
    pxf_context *context() const noexcept { return context_.get(); }
    explicit operator bool() const noexcept { return handle_.id != 0; }

protected:
    Shared context_;
    Handle handle_{};
};

// Calls a C function whose last parameter receives a handle.
template <class Object, class Function, class... Values>
Object make(const Shared &context, Function function, const Values &...values)
{
    decltype(std::declval<Object>().get()) handle{};
    check(function(context.get(), values..., &handle));
    return Object(context, handle);
}

inline pxf_planes planes(const void *pixels, std::ptrdiff_t stride)
{
    pxf_planes made{};
    made.data[0] = const_cast<void *>(pixels);
    made.stride[0] = stride;
    return made;
}

// `given`, if it suits the matrix; or else gray, BGR or BGRA, as OpenCV means them.
template <class Mat>
pxf_format format_of(const Mat &mat, pxf_format given)
{
    constexpr int depths[] = {0, 2, 7, 5}; // CV_8U, CV_16U, CV_16F and CV_32F, by pxf_sample
    for (pxf_format format :
         {given, PXF_FORMAT_GRAY, PXF_FORMAT_GRAY16, PXF_FORMAT_GRAYF32, PXF_FORMAT_BGR24, PXF_FORMAT_BGRA}) {
        const pxf_format_info *info = pxf_format_describe(format);
        if (info && (!given || format == given) && mat.dims == 2 && info->planes == 1 &&
            depths[info->sample] == mat.depth() && info->channel[0].step == mat.channels() &&
            mat.cols % info->chroma_x == 0)
            return format;
    }
    const pxf_format_info *wanted = pxf_format_describe(given);
    throw Error(
        pxf_fail(PXF_ERROR_ARGUMENT, "a %d-dimensional matrix of depth %d with %d channels is not %s",
                 mat.dims, mat.depth(), mat.channels(),
                 wanted ? wanted->name : "gray, BGR or BGRA; name its format, such as PXF_FORMAT_RGBF32"));
}

inline std::vector<const char *> list(const std::vector<std::string> &strings)
{
    std::vector<const char *> pointers(strings.size() + 1);
    for (std::size_t i = 0; i < strings.size(); i++)
        pointers[i] = strings[i].c_str();
    return pointers;
}

} // namespace detail

class Texture : public detail::Owner<pxf_texture, pxf_texture_destroy> {
public:
    using Owner::Owner;

    // The cudaTextureObject_t, to put in a struct.
    std::uint64_t object() const
    {
        std::uint64_t value = 0;
        check(pxf_texture_object(context(), get(), &value));
        return value;
    }
};

class Surface : public detail::Owner<pxf_surface, pxf_surface_destroy> {
public:
    using Owner::Owner;
};

class Image : public detail::Owner<pxf_image, pxf_image_destroy> {
public:
    using Owner::Owner;

    pxf_image_desc desc() const
    {
        pxf_image_desc value;
        check(pxf_image_describe(context(), get(), &value, nullptr, nullptr));
        return value;
    }
    pxf_planes planes() const
    {
        pxf_planes value;
        check(pxf_image_describe(context(), get(), nullptr, &value, nullptr));
        return value;
    }
    int width() const { return desc().width; }
    int height() const { return desc().height; }

    // A stride of 0 is tight rows. Later planes follow the first.
    void upload(const void *pixels, std::ptrdiff_t stride = 0)
    {
        const pxf_planes from = detail::planes(pixels, stride);
        check(pxf_image_upload(context(), get(), &from));
    }
    void download(void *pixels, std::ptrdiff_t stride = 0) const
    {
        const pxf_planes to = detail::planes(pixels, stride);
        check(pxf_image_download(context(), get(), &to));
    }
    void copy_to(const Image &dst) const { check(pxf_image_copy(context(), get(), dst.get())); }

    // A copy in the device's memory.
    Image clone() const
    {
        const pxf_image_desc like = desc();
        Image copy = detail::make<Image>(context_, pxf_image_create, &like);
        copy_to(copy);
        return copy;
    }

    Texture texture(const pxf_texture_options &options = {}) const
    {
        return detail::make<Texture>(context_, pxf_texture_from_image, get(), &options);
    }
    Surface surface(int plane = 0) const
    {
        return detail::make<Surface>(context_, pxf_surface_from_image, get(), plane);
    }

    // As a kernel's arguments.
    pxf_argument plane(int index) const { return pxf_arg_plane(get(), index); }
    pxf_argument stride(int index = 0) const { return pxf_arg_stride(get(), index); }
};

class Buffer : public detail::Owner<pxf_buffer, pxf_buffer_destroy> {
public:
    using Owner::Owner;

    // Where it is on the device, for Thrust and the like.
    template <class T = void>
    T *data() const
    {
        void *pointer = nullptr;
        check(pxf_buffer_describe(context(), get(), &pointer, nullptr));
        return static_cast<T *>(pointer);
    }
    template <class T>
    std::vector<T> read() const
    {
        std::size_t bytes = 0;
        check(pxf_buffer_describe(context(), get(), nullptr, &bytes));
        std::vector<T> values(bytes / sizeof(T));
        check(pxf_buffer_read(context(), get(), 0, values.data(), values.size() * sizeof(T)));
        return values;
    }
    void write(const void *data, std::size_t bytes, std::size_t offset = 0)
    {
        check(pxf_buffer_write(context(), get(), offset, data, bytes));
    }
};

// A CUDA array.
class Array : public detail::Owner<pxf_array, pxf_array_destroy> {
public:
    using Owner::Owner;

    void upload(const void *data, std::size_t stride = 0)
    {
        check(pxf_array_upload(context(), get(), data, stride));
    }
    void download(void *data, std::size_t stride = 0) const
    {
        check(pxf_array_download(context(), get(), data, stride));
    }
    Texture texture(const pxf_texture_options &options = {}) const
    {
        return detail::make<Texture>(context_, pxf_texture_from_array, get(), &options);
    }
    Surface surface() const { return detail::make<Surface>(context_, pxf_surface_from_array, get()); }
};

// Zeros leave the choice to the library: pxf::Launch{{}, {16, 16}} sets only the block.
struct Launch {
    std::array<unsigned, 3> grid{}, block{};
    unsigned shared_bytes = 0;
};

namespace detail {

template <class T>
pxf_argument argument(const T &value)
{
    if constexpr (std::is_same_v<T, Image> || std::is_same_v<T, Buffer> || std::is_same_v<T, Texture> ||
                  std::is_same_v<T, Surface>)
        return PXF_ARG(value.get());
    else if constexpr (std::is_enum_v<T>)
        return PXF_ARG(static_cast<std::underlying_type_t<T>>(value));
    else if constexpr (std::is_same_v<T, pxf_argument> || std::is_same_v<T, pxf_image> ||
                       std::is_same_v<T, pxf_buffer> || std::is_same_v<T, pxf_texture> ||
                       std::is_same_v<T, pxf_surface> || !std::is_class_v<T>)
        return PXF_ARG(value);
    else {
        static_assert(
            std::is_trivially_copyable_v<T>,
            "a kernel takes numbers, device pointers, plain structs, and Image, Buffer, Texture or Surface");
        return pxf_arg_bytes(&value, sizeof value);
    }
}

struct ModuleOwner : Owner<pxf_module, pxf_module_destroy> {
    using Owner::Owner;
};

} // namespace detail

// Copyable; it keeps its module alive.
class Kernel {
public:
    Kernel() = default;
    Kernel(std::shared_ptr<detail::ModuleOwner> module, pxf_kernel handle) noexcept
        : module_(std::move(module)), handle_(handle)
    {
    }

    // kernel(arguments...), or kernel(Launch{...}, arguments...). The arguments are checked against the
    // parameters.
    template <class... Values>
    void operator()(const Launch &shape, const Values &...values) const
    {
        const pxf_launch launch = {{shape.grid[0], shape.grid[1], shape.grid[2]},
                                   {shape.block[0], shape.block[1], shape.block[2]},
                                   shape.shared_bytes,
                                   {}};
        check(PXF_LAUNCH(context(), handle_, &launch, detail::argument(values)...));
    }
    template <class... Values>
    void operator()(const Values &...values) const
    {
        check(PXF_LAUNCH(context(), handle_, nullptr, detail::argument(values)...));
    }

    const pxf_kernel_info &info() const
    {
        const pxf_kernel_info *value = nullptr;
        check(pxf_kernel_describe(context(), handle_, &value));
        return *value;
    }
    pxf_kernel get() const noexcept { return handle_; }
    pxf_context *context() const noexcept { return module_ ? module_->context() : nullptr; }

private:
    std::shared_ptr<detail::ModuleOwner> module_;
    pxf_kernel handle_{};
};

// While it, or one of its kernels, lives, new chains of its context can call its kernels.
class Module {
public:
    Module() = default;
    Module(detail::Shared context, pxf_module handle)
        : owner_(std::make_shared<detail::ModuleOwner>(std::move(context), handle))
    {
    }

    Kernel kernel(const std::string &name) const
    {
        pxf_kernel found{};
        check(pxf_kernel_find(context(), get(), name.c_str(), &found));
        return Kernel(owner_, found);
    }

    // Fills a __constant__ or __device__ variable with a value of its size, or binds a texture.
    template <class T>
    void set(const std::string &name, const T &value)
    {
        static_assert(std::is_trivially_copyable_v<T>,
                      "a variable takes a plain value, an array, a std::vector or a Texture");
        check(pxf_global_set(context(), get(), name.c_str(), &value, sizeof value));
    }
    template <class T>
    void set(const std::string &name, const std::vector<T> &values)
    {
        check(pxf_global_set(context(), get(), name.c_str(), values.data(), values.size() * sizeof(T)));
    }
    void set(const std::string &name, const Texture &texture)
    {
        check(pxf_global_bind(context(), get(), name.c_str(), texture.get()));
    }

    template <class T>
    T read(const std::string &name) const
    {
        T value{};
        check(pxf_global_get(context(), get(), name.c_str(), &value, sizeof value));
        return value;
    }

    pxf_module get() const noexcept { return owner_ ? owner_->get() : pxf_module{}; }
    pxf_context *context() const noexcept { return owner_ ? owner_->context() : nullptr; }

private:
    std::shared_ptr<detail::ModuleOwner> owner_;
};

class Chain : public detail::Owner<pxf_chain, pxf_chain_destroy> {
public:
    using Owner::Owner;

    // A new image. `others` are in1, in2, ...
    template <class... Others>
    Image operator()(const Image &src, const Others &...others) const
    {
        const pxf_image inputs[] = {src.get(), others.get()...};
        return detail::make<Image>(context_, pxf_chain_run_with, get(), &inputs[0],
                                   static_cast<int>(std::size(inputs)));
    }

    // Into `dst`, in its format. It may be `src`.
    void run(const Image &src, const Image &dst) const
    {
        pxf_image into = dst.get();
        check(dst ? pxf_chain_run(context(), get(), src.get(), &into)
                  : pxf_fail(PXF_ERROR_HANDLE, "dst is empty"));
    }

    pxf_image_desc output(const pxf_image_desc &input) const
    {
        pxf_image_desc value;
        check(pxf_chain_output(context(), get(), &input, 1, &value));
        return value;
    }

    // An option of the stage name@label.
    void set(const std::string &label, const std::string &option, double number)
    {
        change({label.c_str(), option.c_str(), number, nullptr});
    }
    void set(const std::string &label, const std::string &option, const std::string &text)
    {
        change({label.c_str(), option.c_str(), 0, text.c_str()});
    }

    // Clips: after each push(), and after flush(), pull() until it gives nothing.
    void push(const Image &frame, std::int64_t stamp = 0)
    {
        const pxf_image input = frame.get();
        const pxf_status status = pxf_chain_push(context(), get(), &input, 1, stamp);
        check(status == PXF_AGAIN ? pxf_fail(status, "pull the waiting frames first") : status);
    }
    std::optional<Image> pull(std::int64_t *stamp = nullptr)
    {
        pxf_image frame{};
        const pxf_status status = pxf_chain_pull(context(), get(), &frame, stamp);
        if (status == PXF_AGAIN || status == PXF_END)
            return std::nullopt;
        check(status);
        return Image(context_, frame);
    }
    void flush() { check(pxf_chain_flush(context(), get())); }
    void reset(int frame = 0) { check(pxf_chain_reset(context(), get(), frame)); }

private:
    void change(const pxf_setting &setting) { check(pxf_chain_set(context(), get(), &setting)); }
};

struct ModuleOptions {
    std::vector<std::string> include_folders, defines, flags;
};

// Copies share one context.
class Context {
public:
    explicit Context(const pxf_context_options &options)
    {
        pxf_context *made = nullptr;
        check(pxf_context_create(&options, &made));
        context_.reset(made, pxf_context_destroy);
    }
    // "auto", "cpu" or "cuda[:N]"; by default $PIXFUSE_DEVICE, else "auto".
    explicit Context(const std::string &device) : Context(options_for(device.c_str())) {}
    Context() : Context(options_for(nullptr)) {}

    Image image(const pxf_image_desc &like) const
    {
        return detail::make<Image>(context_, pxf_image_create, &like);
    }

    // Over your memory, which must outlive the image.
    Image wrap(const pxf_image_desc &like, const pxf_planes &planes,
               pxf_memory memory = PXF_MEMORY_HOST) const
    {
        return detail::make<Image>(context_, pxf_image_wrap, &like, &planes, memory);
    }
    Image wrap(const pxf_image_desc &like, void *pixels, std::ptrdiff_t stride = 0,
               pxf_memory memory = PXF_MEMORY_HOST) const
    {
        return wrap(like, detail::planes(pixels, stride), memory);
    }

    // Over a cv::Mat, or a region of one.
    template <class Mat, class = decltype(std::declval<const Mat &>().dims)>
    Image wrap(const Mat &mat, pxf_format format = PXF_FORMAT_NONE) const
    {
        format = detail::format_of(mat, format);
        return wrap(desc(format, mat.cols, mat.rows), mat.data, static_cast<std::ptrdiff_t>(mat.step[0]));
    }

    // Zeros, or a copy of `values`.
    Buffer buffer(std::size_t bytes) const
    {
        return detail::make<Buffer>(context_, pxf_buffer_create, nullptr, bytes);
    }
    template <class T>
    Buffer buffer(const std::vector<T> &values) const
    {
        return detail::make<Buffer>(context_, pxf_buffer_create, values.data(), values.size() * sizeof(T));
    }

    Array array(const pxf_array_desc &like, const void *data = nullptr, std::size_t stride = 0) const
    {
        return detail::make<Array>(context_, pxf_array_create, &like, data, stride);
    }

    Chain chain(const std::string &text) const
    {
        return detail::make<Chain>(context_, pxf_chain_create, text.c_str());
    }

    // CUDA source, PTX, a cubin or a fatbin. The files of link() share their variables, textures and
    // functions.
    Module load(const std::string &path, const ModuleOptions &options = {}) const
    {
        return link({path}, options);
    }
    Module link(const std::vector<std::string> &paths, const ModuleOptions &options = {}) const
    {
        std::vector<pxf_module_file> files(paths.size());
        for (std::size_t i = 0; i < paths.size(); i++)
            files[i].name = paths[i].c_str();
        return link_files(files, options);
    }
    Module link(std::initializer_list<const char *> paths, const ModuleOptions &options = {}) const
    {
        return link(std::vector<std::string>(paths.begin(), paths.end()), options);
    }
    Module compile(const std::string &source, const ModuleOptions &options = {}) const
    {
        return link_files({{"source.cu", source.c_str(), 0}}, options);
    }

    // Adds the filters of a C file.
    void load_filters(const std::string &path) { check(pxf_filter_load(get(), path.c_str())); }

    void finish() const { check(pxf_context_finish(get())); }
    void set_stream(void *cuda_stream) { check(pxf_context_set_stream(get(), cuda_stream)); }
    pxf_context_info info() const
    {
        pxf_context_info value;
        check(pxf_context_describe(get(), &value));
        return value;
    }
    pxf_context *get() const noexcept { return context_.get(); }

private:
    static pxf_context_options options_for(const char *device)
    {
        pxf_context_options options{};
        options.device = device;
        return options;
    }

    Module link_files(const std::vector<pxf_module_file> &files, const ModuleOptions &given) const
    {
        const auto includes = detail::list(given.include_folders), defines = detail::list(given.defines),
                   flags = detail::list(given.flags);
        const pxf_module_options options = {includes.data(), defines.data(), nullptr, flags.data(), {}};
        return detail::make<Module>(context_, pxf_module_link, files.data(), static_cast<int>(files.size()),
                                    &options);
    }

    detail::Shared context_;
};

} // namespace pxf

#endif
