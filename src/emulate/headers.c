/* The device headers, which are built into the library and written out for each compilation. */
#include "emulate/emulator.h"
#include "emulate/source.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

/* In the order that prelude.cuh gives. */
/* clang-format off */
#define EACH_PART(X)                                                                                         \
    X(prelude, cuh) X(abi, h) X(vectors, cuh) X(integers, cuh) X(math, cuh) X(threads, cuh) X(atomics, cuh)  \
    X(rounding, cuh) X(textures, cuh) X(warps, cuh) X(launch, cuh) X(host, cuh)
/* clang-format on */
#define EACH_EXTRA(X) X(halves, cuh) X(groups, cuh) X(complex, cuh)
#define DECLARE(name, extension) extern const char pxf_source_emulate_device_##name##_##extension[];
EACH_PART(DECLARE)
EACH_EXTRA(DECLARE)

/* What the prelude already supplies, or nothing that runs here can use. */
#define EMPTY_HEADERS                                                                                        \
    "cuda.h cuda_runtime.h cuda_runtime_api.h device_launch_parameters.h device_functions.h "                \
    "device_atomic_functions.h device_types.h driver_types.h builtin_types.h host_defines.h vector_types.h " \
    "vector_functions.h math_functions.h math_constants.h channel_descriptor.h texture_types.h "             \
    "texture_fetch_functions.h texture_indirect_functions.h surface_types.h surface_functions.h "            \
    "surface_indirect_functions.h sm_20_atomic_functions.h sm_32_intrinsics.h sm_61_intrinsics.h mma.h"

/* Each is the standard header of the same name. */
#define STANDARD_HEADERS "array cassert cfloat climits cmath cstddef cstdint limits tuple type_traits utility"

/* Writes folder/inner/name, and makes the folders on the way. */
static pxf_status write_header(const char *folder, const char *inner, const char *name, int length,
                               const char *text)
{
    pxf_path path;
    if (!pxf_path_print(path, "%s/%s/%.*s", folder, inner, length, name))
        return pxf_fail(PXF_ERROR_FILE, "the temporary folder's path is too long");
    for (char *slash = path + strlen(folder) + 1; (slash = strchr(slash, '/')); *slash++ = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    return pxf_file_write(path, text, strlen(text));
}

/* Writes a header for each of `names`, which are separated by spaces. It holds `before`, and, unless `after`
 * is NULL, its own name and `after`. */
static pxf_status write_each(const char *folder, const char *inner, const char *names, const char *before,
                             const char *after)
{
    pxf_status status = PXF_OK;
    for (int length; status == PXF_OK && (length = (int)strcspn(names, " "));
         names += length + (names[length] != '\0')) {
        pxf_text text = {0};
        pxf_text_print(&text, "#pragma once\n%s%.*s%s\n", before, after ? length : 0, names,
                       after ? after : "");
        status = pxf_text_status(&text);
        if (status == PXF_OK)
            status = write_header(folder, inner, names, length, text.data);
        pxf_text_free(&text);
    }
    return status;
}

/* The user's -D options must not reach the prelude, where T or width is an ordinary name. */
static void hide_definitions(const pxf_build *build, bool hidden, pxf_text *text)
{
    for (int i = 0; i < build->option_count; i++) {
        const char *name = strncmp(build->options[i], "-D", 2) == 0 ? build->options[i] + 2 : "";
        const int length =
            (int)strspn(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789");
        if (length > 0 && strncmp(name, "NDEBUG", strlen("NDEBUG")) != 0)
            pxf_text_print(text,
                           hidden ? "#pragma push_macro(\"%.*s\")\n#undef %.*s\n"
                                  : "#pragma pop_macro(\"%.*s\")\n",
                           length, name, length, name);
    }
}

static pxf_status write_prelude(const char *folder, const pxf_build *build)
{
    pxf_text text = {0};
    hide_definitions(build, true, &text);
#define ADD(name, extension)                                                                                 \
    pxf_text_print(&text, "#line 1 \"/" PXF_EMU_HEADERS "/" #name "." #extension "\"\n%s",                   \
                   pxf_source_emulate_device_##name##_##extension);
    EACH_PART(ADD)
    hide_definitions(build, false, &text);
    pxf_status status = pxf_text_status(&text);
    if (status == PXF_OK)
        status = write_each(folder, PXF_EMU_HEADERS, "prelude.h", text.data, NULL);
    pxf_text_free(&text);
    return status;
}

pxf_status pxf_emu_write_headers(const char *folder, const pxf_build *build)
{
    PXF_TRY(write_prelude(folder, build));
    if (build->generated)
        return PXF_OK;
#define WRITE(name, extension)                                                                               \
    PXF_TRY(write_each(folder, PXF_EMU_HEADERS, #name ".h", pxf_source_emulate_device_##name##_##extension,  \
                       NULL));
    EACH_EXTRA(WRITE)
    PXF_TRY(write_each(folder, "include", "cuComplex.h cufft.h cublas_v2.h",
                       "#include <../" PXF_EMU_HEADERS "/complex.h>", NULL));
    PXF_TRY(write_each(folder, "include", EMPTY_HEADERS, "", NULL));
    PXF_TRY(write_each(folder, "include", "cuda_fp16.h cuda_bf16.h",
                       "#include <../" PXF_EMU_HEADERS "/halves.h>", NULL));
    PXF_TRY(write_each(folder, "include",
                       "cooperative_groups.h cooperative_groups/reduce.h cooperative_groups/scan.h",
                       "#include <../" PXF_EMU_HEADERS "/groups.h>", NULL));
    return write_each(folder, "include/cuda/std", STANDARD_HEADERS, "#include <",
                      ">\nnamespace cuda { namespace std = ::std; }");
}

bool pxf_emu_supply_host_header(const char *folder, const char *errors)
{
    static const char prefixes[][16] = {"thrust/",  "cublas",      "cufft",    "curand.h",  "cusparse",
                                        "cusolver", "cudnn",       "npp",      "nvrtc",     "nvjpeg",
                                        "nvtx3/",   "nvToolsExt",  "cuda_gl_", "cuda_egl_", "cuda_profiler",
                                        "cudaGL",   "cudaProfiler"};
    static const char missing[] = "fatal error: "; /* then the name, which clang quotes */
    const char *name = strstr(errors, missing);
    if (!name)
        return false;
    name += strlen(missing) + (name[strlen(missing)] == '\'');
    const int length = (int)strcspn(name, ":'\n");
    pxf_path path;
    if (memmem(name, length, "..", 2) || !pxf_path_print(path, "%s/include/%.*s", folder, length, name) ||
        pxf_is_file(path))
        return false;
    for (int i = 0; i < PXF_COUNT(prefixes); i++)
        if (strncmp(name, prefixes[i], strlen(prefixes[i])) == 0)
            return write_header(folder, "include", name, length, "") == PXF_OK;
    return false;
}

void pxf_emu_key_headers(pxf_text *key)
{
#define DIGEST(name, extension)                                                                              \
    pxf_text_print(key, "%" PRIx64 " ",                                                                      \
                   pxf_hash(pxf_source_emulate_device_##name##_##extension,                                  \
                            strlen(pxf_source_emulate_device_##name##_##extension)));
    EACH_PART(DIGEST)
    EACH_EXTRA(DIGEST)
}
