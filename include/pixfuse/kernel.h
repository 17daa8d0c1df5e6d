/* pixfuse: your own CUDA kernels, on the GPU or the CPU.
 *
 *     pxf_module module;
 *     pxf_kernel flip;
 *     pxf_image image;
 *     pxf_image_desc desc = {.format = PXF_FORMAT_GRAYF32, .width = width, .height = height};
 *
 *     pxf_image_wrap(context, &desc, &(pxf_planes){.data = {pixels}}, PXF_MEMORY_HOST, &image);
 *     pxf_module_load(context, "flip.cu", NULL, &module);
 *     pxf_kernel_find(context, module, "flip", &flip);
 *     if (PXF_LAUNCH(context, flip, NULL, image, width, height) != PXF_OK)
 *         fprintf(stderr, "%s\n", pxf_error_message());
 *
 * What <pixfuse/pixfuse.h> says of errors, ownership, threads and completion holds here. Any object may be
 * destroyed while work that uses it is queued. A loaded kernel is code, and is trusted like the rest of your
 * program. */
#ifndef PIXFUSE_KERNEL_H
#define PIXFUSE_KERNEL_H

#include "pixfuse.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct pxf_module {
    uint64_t id;
} pxf_module;

typedef struct pxf_kernel {
    uint64_t id;
} pxf_kernel;

typedef struct pxf_buffer {
    uint64_t id;
} pxf_buffer;

typedef struct pxf_array {
    uint64_t id;
} pxf_array;

typedef struct pxf_texture {
    uint64_t id;
} pxf_texture;

typedef struct pxf_surface {
    uint64_t id;
} pxf_surface;

/* ---- Modules ---- */

/* Each list ends with NULL, and may itself be NULL. */
typedef struct pxf_module_options {
    const char *const *include_folders;
    const char *const *defines;   /* "NAME" or "NAME=value" */
    const char *const *instances; /* templates to instantiate at once, such as "blur<float>" */
    const char *const *flags;     /* for the CUDA compiler, such as "--use_fast_math" or "-std=c++20" */
    void *reserved[4];
} pxf_module_options;

/* CUDA source, PTX, a cubin or a fatbin; the contents tell which. */
typedef struct pxf_module_file {
    const char *name; /* a path; with `data`, only what messages call it */
    const void *data; /* NULL to read the file */
    size_t bytes;     /* of `data`; 0 if that is a string */
} pxf_module_file;

/* Each compiles what it must, through the cache, while other threads use the context. `options` may be NULL.
 * The module's kernels can then be called in the context's chains. */
PXF_API pxf_status pxf_module_load(pxf_context *context, const char *path, const pxf_module_options *options,
                                   pxf_module *module);
PXF_API pxf_status pxf_module_load_source(pxf_context *context, const char *name, const char *source,
                                          const pxf_module_options *options, pxf_module *module);

/* One module from one or more files, which share their __constant__ and __device__ variables, textures and
 * functions. */
PXF_API pxf_status pxf_module_link(pxf_context *context, const pxf_module_file *files, int count,
                                   const pxf_module_options *options, pxf_module *module);

/* Loads files for the context's chains, as the command's --load does. A ".c" file holds filters. Each of the
 * others is a module; if one needs what another defines, they are all linked into one. They last as long as
 * the context. */
PXF_API pxf_status pxf_context_load(pxf_context *context, const char *const *paths, int count,
                                    const pxf_module_options *options);

/* Its kernels' handles go stale. Chains that call them go on working. */
PXF_API pxf_status pxf_module_destroy(pxf_context *context, pxf_module module);

/* Kernels, signatures, variables and architectures, as text or JSON. Needs no GPU. Free `*text` with
 * pxf_free(). */
PXF_API pxf_status pxf_module_inspect(const pxf_module_file *files, int count,
                                      const pxf_module_options *options, pxf_report report, char **text);

/* ---- Kernels ---- */

typedef enum pxf_parameter_kind {
    PXF_PARAMETER_SIGNED,
    PXF_PARAMETER_UNSIGNED,
    PXF_PARAMETER_BOOL,
    PXF_PARAMETER_FLOAT, /* of 2, 4 or 8 bytes */
    PXF_PARAMETER_POINTER,
    PXF_PARAMETER_TEXTURE,
    PXF_PARAMETER_SURFACE,
    PXF_PARAMETER_STRUCT,
    PXF_PARAMETER_INTEGER, /* in a binary that does not say more: of either sign, or with 8 bytes a pointer or
                              object */
    PXF_PARAMETER_UNKNOWN, /* in a binary that gives only the size */
} pxf_parameter_kind;

typedef struct pxf_parameter_info {
    const char *name; /* "" if unknown */
    const char *type; /* "const float *" */
    pxf_parameter_kind kind;
    size_t bytes;
    bool read_only; /* a pointer to const */
} pxf_parameter_info;

typedef struct pxf_kernel_info {
    const char *name;      /* "ns::blur<float>" */
    const char *signature; /* "ns::blur<float>(float *dst, int width)" */
    const char *file;
    int parameter_count;
    const pxf_parameter_info *parameters;
} pxf_kernel_info;

/* Finds a kernel by its name in the source: "blur", "ns::blur", "blur<float>". Where that is ambiguous, add
 * the file's stem ("filters::blur") or the parameter types ("blur(float *, int)"). A zeroed `module` searches
 * all of the context's. The handle lasts as long as the module, and is the same each time. A template is
 * instantiated on first need; that compiles the module again, and its variables keep their values but not
 * their addresses. */
PXF_API pxf_status pxf_kernel_find(pxf_context *context, pxf_module module, const char *name,
                                   pxf_kernel *kernel);

/* The module's kernels, in order; PXF_END past the last. */
PXF_API pxf_status pxf_module_kernel(pxf_context *context, pxf_module module, int index, pxf_kernel *kernel);

/* The result lives as long as the module. */
PXF_API pxf_status pxf_kernel_describe(pxf_context *context, pxf_kernel kernel, const pxf_kernel_info **info);

/* ---- Launching ---- */

/* In each triple, a later 0 means 1. A `grid` of zeros covers, with a thread a pixel, the first image or
 * surface that the kernel can write, or else its first image or texture. If no arguments equal that width and
 * height, the block must divide them; but if one equals the number of pixels or samples, or the kernel uses
 * only the x of its indexes, the grid is one row of threads. A `block` of zeros is chosen to suit. */
typedef struct pxf_launch {
    unsigned grid[3], block[3];
    unsigned shared_bytes; /* dynamic shared memory */
    unsigned reserved[3];
} pxf_launch;

typedef enum pxf_argument_kind {
    PXF_ARGUMENT_SIGNED,
    PXF_ARGUMENT_UNSIGNED,
    PXF_ARGUMENT_DOUBLE,
    PXF_ARGUMENT_FLOAT,
    PXF_ARGUMENT_POINTER,
    PXF_ARGUMENT_BYTES,
    PXF_ARGUMENT_IMAGE,
    PXF_ARGUMENT_STRIDE,
    PXF_ARGUMENT_BUFFER,
    PXF_ARGUMENT_TEXTURE,
    PXF_ARGUMENT_SURFACE,
} pxf_argument_kind;

/* Made by PXF_LAUNCH(), or by the pxf_arg calls below. */
typedef struct pxf_argument {
    pxf_argument_kind kind;
    union {
        int64_t integer;
        uint64_t natural; /* also a handle's id */
        double real;      /* also a float */
        const void *pointer;
    } value;
    size_t detail; /* the size of BYTES, the plane of IMAGE and STRIDE, the offset into a BUFFER */
} pxf_argument;

/* Checks the arguments against the kernel's parameters, and the launch against its limits, and then queues
 * it. `launch` may be NULL.
 *
 * Numbers are converted to the parameter's type if no value is lost (floats may round).
 *
 * An image gives a pointer to its pixels. The kernel sees tight rows, on a copy if need be, unless
 * pxf_arg_stride() of that image is also an argument. An image in host memory is uploaded, and downloaded
 * again unless the parameter points to const. The parameter's type must suit the format: its samples, a
 * vector of them, or an integer as large as a pixel.
 *
 * A plain pointer is to the device's memory. */
PXF_API pxf_status pxf_kernel_launch(pxf_context *context, pxf_kernel kernel, const pxf_launch *launch,
                                     const pxf_argument *arguments, int count);

static inline pxf_argument pxf_arg(pxf_argument_kind kind, uint64_t value, size_t detail)
{
    pxf_argument argument = {kind, {0}, detail};
    argument.value.natural = value;
    return argument;
}

/* clang-format off */
static inline pxf_argument pxf_arg_signed(int64_t value) { return pxf_arg(PXF_ARGUMENT_SIGNED, (uint64_t)value, 0); }
static inline pxf_argument pxf_arg_unsigned(uint64_t value) { return pxf_arg(PXF_ARGUMENT_UNSIGNED, value, 0); }
static inline pxf_argument pxf_arg_image(pxf_image image) { return pxf_arg(PXF_ARGUMENT_IMAGE, image.id, 0); }
static inline pxf_argument pxf_arg_buffer(pxf_buffer buffer) { return pxf_arg(PXF_ARGUMENT_BUFFER, buffer.id, 0); }
static inline pxf_argument pxf_arg_texture(pxf_texture it) { return pxf_arg(PXF_ARGUMENT_TEXTURE, it.id, 0); }
static inline pxf_argument pxf_arg_surface(pxf_surface it) { return pxf_arg(PXF_ARGUMENT_SURFACE, it.id, 0); }
static inline pxf_argument pxf_arg_same(pxf_argument argument) { return argument; }
/* clang-format on */

static inline pxf_argument pxf_arg_double(double value)
{
    pxf_argument argument = pxf_arg(PXF_ARGUMENT_DOUBLE, 0, 0);
    argument.value.real = value;
    return argument;
}

static inline pxf_argument pxf_arg_float(float value)
{
    pxf_argument argument = pxf_arg_double(value);
    argument.kind = PXF_ARGUMENT_FLOAT;
    return argument;
}

static inline pxf_argument pxf_arg_pointer(const void *device_memory)
{
    pxf_argument argument = pxf_arg(PXF_ARGUMENT_POINTER, 0, 0);
    argument.value.pointer = device_memory;
    return argument;
}

/* A struct or vector by value. Only its size is checked. It is copied during the launch call. */
static inline pxf_argument pxf_arg_bytes(const void *value, size_t bytes)
{
    pxf_argument argument = pxf_arg(PXF_ARGUMENT_BYTES, 0, bytes);
    argument.value.pointer = value;
    return argument;
}

static inline pxf_argument pxf_arg_plane(pxf_image image, int plane)
{
    return pxf_arg(PXF_ARGUMENT_IMAGE, image.id, (size_t)plane);
}

/* The bytes from one row to the next, as the kernel sees the plane. */
static inline pxf_argument pxf_arg_stride(pxf_image image, int plane)
{
    return pxf_arg(PXF_ARGUMENT_STRIDE, image.id, (size_t)plane);
}

/* ---- Variables ---- */

/* These name a __constant__ or __device__ variable. With a zeroed `module`, a write goes to every module of
 * the context that has it, and a read needs there to be just one. Writes are ordered with launches. */

/* `bytes` must be the variable's size. */
PXF_API pxf_status pxf_global_set(pxf_context *context, pxf_module module, const char *name, const void *data,
                                  size_t bytes);
PXF_API pxf_status pxf_global_get(pxf_context *context, pxf_module module, const char *name, void *data,
                                  size_t bytes);

/* Part of one. */
PXF_API pxf_status pxf_global_write(pxf_context *context, pxf_module module, const char *name, size_t offset,
                                    const void *data, size_t bytes);

/* From text: numbers such as "1, 2, 3", converted to the variable's type, or "f32: 1, 2" where that is not
 * known. For a texture, "tex(in1, filter=linear)" says what it reads when a chain calls the module's kernels.
 */
PXF_API pxf_status pxf_global_parse(pxf_context *context, pxf_module module, const char *name,
                                    const char *text);

/* Binds a file-scope texture<> of old CUDA, which reads as its declaration says, or sets a
 * cudaTextureObject_t variable. The module keeps what it needs of the texture. */
PXF_API pxf_status pxf_global_bind(pxf_context *context, pxf_module module, const char *name,
                                   pxf_texture texture);

/* Where it is on the device. Either result may be NULL. */
PXF_API pxf_status pxf_global_describe(pxf_context *context, pxf_module module, const char *name,
                                       void **pointer, size_t *bytes);

/* ---- Buffers ---- */

/* Device memory that starts as `data`, or as zeros if that is NULL. */
PXF_API pxf_status pxf_buffer_create(pxf_context *context, const void *data, size_t bytes,
                                     pxf_buffer *buffer);
PXF_API pxf_status pxf_buffer_destroy(pxf_context *context, pxf_buffer buffer);
PXF_API pxf_status pxf_buffer_write(pxf_context *context, pxf_buffer buffer, size_t offset, const void *data,
                                    size_t bytes);
PXF_API pxf_status pxf_buffer_read(pxf_context *context, pxf_buffer buffer, size_t offset, void *data,
                                   size_t bytes);

/* Either result may be NULL. */
PXF_API pxf_status pxf_buffer_describe(pxf_context *context, pxf_buffer buffer, void **pointer,
                                       size_t *bytes);

/* A new handle to what a chain calls buffer(name, bytes), as its last frame left it; PXF_AGAIN before the
 * first. */
PXF_API pxf_status pxf_chain_buffer(pxf_context *context, pxf_chain chain, const char *name,
                                    pxf_buffer *buffer);

/* ---- CUDA arrays ---- */

typedef enum pxf_texel {
    PXF_TEXEL_U8,
    PXF_TEXEL_U16,
    PXF_TEXEL_U32,
    PXF_TEXEL_S8,
    PXF_TEXEL_S16,
    PXF_TEXEL_S32,
    PXF_TEXEL_F16,
    PXF_TEXEL_F32
} pxf_texel;

typedef struct pxf_array_desc {
    pxf_texel texel;
    int channels;             /* 1, 2 or 4; 0 means 1 */
    int width, height, depth; /* 0 for a dimension that it lacks */
    bool layered;             /* `depth` counts layers */
    int reserved[2];
} pxf_array_desc;

/* In each, `stride` is the bytes from one row of `data` to the next, or 0 for tight rows. A new array starts
 * as `data`, or undefined if that is NULL. */
PXF_API pxf_status pxf_array_create(pxf_context *context, const pxf_array_desc *desc, const void *data,
                                    size_t stride, pxf_array *array);
PXF_API pxf_status pxf_array_upload(pxf_context *context, pxf_array array, const void *data, size_t stride);
PXF_API pxf_status pxf_array_download(pxf_context *context, pxf_array array, void *data, size_t stride);

/* A new array with a copy of one plane of an image. */
PXF_API pxf_status pxf_array_from_image(pxf_context *context, pxf_image image, int plane, pxf_array *array);

/* Textures and surfaces over it go on working. */
PXF_API pxf_status pxf_array_destroy(pxf_context *context, pxf_array array);

/* `cuda_array` receives the CUarray. Either result may be NULL. */
PXF_API pxf_status pxf_array_describe(pxf_context *context, pxf_array array, pxf_array_desc *desc,
                                      void **cuda_array);

/* ---- Textures and surfaces ---- */

/* CUDA wraps and mirrors only with normalised coordinates. BORDER reads zeros. */
typedef enum pxf_address {
    PXF_ADDRESS_CLAMP,
    PXF_ADDRESS_WRAP,
    PXF_ADDRESS_MIRROR,
    PXF_ADDRESS_BORDER
} pxf_address;

/* Zero means the default in every field. */
typedef struct pxf_texture_options {
    pxf_address address;
    bool linear;            /* interpolate, rather than take the nearest texel */
    bool integer_reads;     /* give 8- and 16-bit texels as they are, rather than as floats with white 1.0 */
    bool normalized_coords; /* 0 to 1, rather than pixels */
    int plane;              /* of an image */
    int reserved[4];
} pxf_texture_options;

/* `options` may be NULL. A texture keeps what it is over alive, but for wrapped memory, and sees later
 * changes to it. An image's plane needs 1, 2 or 4 channels. One that is in host memory, or not aligned as the
 * card needs, is copied for each launch that has the texture as an argument or bound to a variable. */
PXF_API pxf_status pxf_texture_from_array(pxf_context *context, pxf_array array,
                                          const pxf_texture_options *options, pxf_texture *texture);
PXF_API pxf_status pxf_texture_from_image(pxf_context *context, pxf_image image,
                                          const pxf_texture_options *options, pxf_texture *texture);

/* For tex1Dfetch(). */
PXF_API pxf_status pxf_texture_from_buffer(pxf_context *context, pxf_buffer buffer, pxf_texel texel,
                                           int channels, const pxf_texture_options *options,
                                           pxf_texture *texture);
PXF_API pxf_status pxf_texture_destroy(pxf_context *context, pxf_texture texture);

/* The cudaTextureObject_t, to put in a struct or a table. If the texture reads a copy, that is made now. */
PXF_API pxf_status pxf_texture_object(pxf_context *context, pxf_texture texture, uint64_t *object);

/* CUDA has surfaces only over arrays, so each launch copies an image's plane to one and back. */
PXF_API pxf_status pxf_surface_from_array(pxf_context *context, pxf_array array, pxf_surface *surface);
PXF_API pxf_status pxf_surface_from_image(pxf_context *context, pxf_image image, int plane,
                                          pxf_surface *surface);
PXF_API pxf_status pxf_surface_destroy(pxf_context *context, pxf_surface surface);

/* ---- Host callbacks as stages ---- */

typedef struct pxf_callback_frame {
    pxf_image_desc src_desc, dst_desc;
    pxf_planes src, dst; /* on the device, with tight rows */
    bool host_memory;    /* whether the host can use those pointers, as on the CPU */
    void *cuda_stream;
    int frame;
    int number_count; /* the stage's arguments */
    const double *numbers;
} pxf_callback_frame;

/* Runs on the calling thread, with the CUDA context current. It queues its work on `cuda_stream`, and need
 * not wait for it. It may launch kernels through the same context, but not run or destroy chains. It fails
 * with pxf_fail(). */
typedef pxf_status pxf_callback(void *user, const pxf_callback_frame *frame);

/* Lets the context's chains use `name` or `name(1, 2)` as a stage that changes the frame in place: `src` and
 * `dst` are the same. With `format=` or `size=` among its arguments, `dst` is a new, zeroed frame. `user` is
 * kept. */
PXF_API pxf_status pxf_callback_register(pxf_context *context, const char *name, pxf_callback *callback,
                                         void *user);

#ifdef __cplusplus
}
#endif

/* An argument from a struct or vector variable. */
#define PXF_BY_VALUE(variable) pxf_arg_bytes(&(variable), sizeof(variable))

/* PXF_ARG(x) makes an argument of a number, a device pointer, a handle or a pxf_argument. */
/* clang-format off */
#ifdef __cplusplus
extern "C++" {
namespace pxf_detail {
inline pxf_argument argument(int value) { return pxf_arg_signed(value); }
inline pxf_argument argument(long value) { return pxf_arg_signed(value); }
inline pxf_argument argument(long long value) { return pxf_arg_signed(value); }
inline pxf_argument argument(unsigned value) { return pxf_arg_unsigned(value); }
inline pxf_argument argument(unsigned long value) { return pxf_arg_unsigned(value); }
inline pxf_argument argument(unsigned long long value) { return pxf_arg_unsigned(value); }
inline pxf_argument argument(float value) { return pxf_arg_float(value); }
inline pxf_argument argument(double value) { return pxf_arg_double(value); }
inline pxf_argument argument(const void *value) { return pxf_arg_pointer(value); }
inline pxf_argument argument(pxf_image value) { return pxf_arg_image(value); }
inline pxf_argument argument(pxf_buffer value) { return pxf_arg_buffer(value); }
inline pxf_argument argument(pxf_texture value) { return pxf_arg_texture(value); }
inline pxf_argument argument(pxf_surface value) { return pxf_arg_surface(value); }
inline pxf_argument argument(pxf_argument value) { return value; }

template <class... Values>
pxf_status launch(pxf_context *context, pxf_kernel kernel, const pxf_launch *shape, const Values &...values)
{
    const pxf_argument arguments[] = {argument(values)..., argument(0)};
    return pxf_kernel_launch(context, kernel, shape, arguments, sizeof...(values));
}
}
}
#define PXF_ARG(x) pxf_detail::argument(x)
#define PXF_LAUNCH(...) pxf_detail::launch(__VA_ARGS__)
#else
#define PXF_ARG(x) _Generic((x), \
    bool: pxf_arg_unsigned, char: pxf_arg_signed, signed char: pxf_arg_signed, short: pxf_arg_signed, \
    int: pxf_arg_signed, long: pxf_arg_signed, long long: pxf_arg_signed, \
    unsigned char: pxf_arg_unsigned, unsigned short: pxf_arg_unsigned, unsigned: pxf_arg_unsigned, \
    unsigned long: pxf_arg_unsigned, unsigned long long: pxf_arg_unsigned, \
    float: pxf_arg_float, double: pxf_arg_double, \
    pxf_image: pxf_arg_image, pxf_buffer: pxf_arg_buffer, pxf_texture: pxf_arg_texture, \
    pxf_surface: pxf_arg_surface, pxf_argument: pxf_arg_same, default: pxf_arg_pointer)(x)

/* PXF_LAUNCH(context, kernel, launch, arguments...) is pxf_kernel_launch() with up to 24 values for PXF_ARG(). A compound
 * literal that has commas needs parentheses around it here, which PXF_SHAPE() supplies. */
#define PXF_LAUNCH(context, kernel, ...) PXF_LAUNCH_(context, kernel, PXF_ARGS_COUNT_(__VA_ARGS__), __VA_ARGS__, ~)
#define PXF_SHAPE(...) (&(pxf_launch){__VA_ARGS__})

#define PXF_LAUNCH_(context, kernel, count, launch, ...) \
    pxf_kernel_launch(context, kernel, launch, (const pxf_argument[]){PXF_ARGS_(count)(__VA_ARGS__)}, count)
#define PXF_ARGS_COUNT_(...) PXF_ARGS_PICK_(__VA_ARGS__, 24, 23, 22, 21, 20, 19, 18, 17, 16, 15, 14, 13, 12, 11, 10, 9, \
    8, 7, 6, 5, 4, 3, 2, 1, 0, ~)
#define PXF_ARGS_PICK_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, q, r, s, t, u, v, w, x, y, count, ...) count
#define PXF_ARGS_(count) PXF_ARGS_##count##_
#define PXF_ARGS_0_(...) pxf_arg_signed(0)
#define PXF_ARGS_1_(x, ...) PXF_ARG(x), PXF_ARGS_0_(__VA_ARGS__)
#define PXF_ARGS_2_(x, ...) PXF_ARG(x), PXF_ARGS_1_(__VA_ARGS__)
#define PXF_ARGS_3_(x, ...) PXF_ARG(x), PXF_ARGS_2_(__VA_ARGS__)
#define PXF_ARGS_4_(x, ...) PXF_ARG(x), PXF_ARGS_3_(__VA_ARGS__)
#define PXF_ARGS_5_(x, ...) PXF_ARG(x), PXF_ARGS_4_(__VA_ARGS__)
#define PXF_ARGS_6_(x, ...) PXF_ARG(x), PXF_ARGS_5_(__VA_ARGS__)
#define PXF_ARGS_7_(x, ...) PXF_ARG(x), PXF_ARGS_6_(__VA_ARGS__)
#define PXF_ARGS_8_(x, ...) PXF_ARG(x), PXF_ARGS_7_(__VA_ARGS__)
#define PXF_ARGS_9_(x, ...) PXF_ARG(x), PXF_ARGS_8_(__VA_ARGS__)
#define PXF_ARGS_10_(x, ...) PXF_ARG(x), PXF_ARGS_9_(__VA_ARGS__)
#define PXF_ARGS_11_(x, ...) PXF_ARG(x), PXF_ARGS_10_(__VA_ARGS__)
#define PXF_ARGS_12_(x, ...) PXF_ARG(x), PXF_ARGS_11_(__VA_ARGS__)
#define PXF_ARGS_13_(x, ...) PXF_ARG(x), PXF_ARGS_12_(__VA_ARGS__)
#define PXF_ARGS_14_(x, ...) PXF_ARG(x), PXF_ARGS_13_(__VA_ARGS__)
#define PXF_ARGS_15_(x, ...) PXF_ARG(x), PXF_ARGS_14_(__VA_ARGS__)
#define PXF_ARGS_16_(x, ...) PXF_ARG(x), PXF_ARGS_15_(__VA_ARGS__)
#define PXF_ARGS_17_(x, ...) PXF_ARG(x), PXF_ARGS_16_(__VA_ARGS__)
#define PXF_ARGS_18_(x, ...) PXF_ARG(x), PXF_ARGS_17_(__VA_ARGS__)
#define PXF_ARGS_19_(x, ...) PXF_ARG(x), PXF_ARGS_18_(__VA_ARGS__)
#define PXF_ARGS_20_(x, ...) PXF_ARG(x), PXF_ARGS_19_(__VA_ARGS__)
#define PXF_ARGS_21_(x, ...) PXF_ARG(x), PXF_ARGS_20_(__VA_ARGS__)
#define PXF_ARGS_22_(x, ...) PXF_ARG(x), PXF_ARGS_21_(__VA_ARGS__)
#define PXF_ARGS_23_(x, ...) PXF_ARG(x), PXF_ARGS_22_(__VA_ARGS__)
#define PXF_ARGS_24_(x, ...) PXF_ARG(x), PXF_ARGS_23_(__VA_ARGS__)
#endif
/* clang-format on */

#endif
