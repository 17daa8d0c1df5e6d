/* Finding NVRTC, and compiling with it. */
#include "jit/nvrtc.h"

#include "jit/host.h"
#include "jit/nvrtc_calls.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { NEWEST_MAJOR = 14, OLDEST_MAJOR = 12, OLDEST_ARCHITECTURE_OF_13 = 75, MOST_ARCHITECTURES = 128 };
enum { OLDEST_WITH_A_CACHE = 12090 };

#define POINTER(name, ...) int (*name)(__VA_ARGS__);
#define BINDING(name, ...) {#name, offsetof(nvrtc, name)},

typedef struct nvrtc {
    PXF_NVRTC_CALLS(POINTER)
} nvrtc;

static const pxf_import bindings[] = {PXF_NVRTC_CALLS(BINDING)};

static bool take_file(void *library, const char *path)
{
    return pxf_is_file(path) && pxf_path_resolve(path, library);
}

/* `folder` may be a pattern. */
static bool look_in(const char *folder, int length, int major, pxf_path library)
{
    static const char *const layouts[] = {"", "/lib64", "/lib", "/nvidia/cu*/lib",
                                          "/lib/python3*/*-packages/nvidia/cu*/lib"};
    for (int i = 0; i < PXF_COUNT(layouts); i++) {
        pxf_path pattern;
        if (pxf_path_print(pattern, "%.*s%s/libnvrtc.so.%d", length, folder, layouts[i], major) &&
            pxf_path_search(pattern, take_file, library))
            return true;
    }
    return false;
}

static bool look_in_list(const char *list, int major, pxf_path library)
{
    for (; list && *list; list += *list == ':') {
        int length = (int)strcspn(list, ":");
        if (*list == '/' && look_in(list, length, major, library))
            return true;
        list += length;
    }
    return false;
}

/* The folder above the one that holds a file: for our library in a wheel, site-packages; for a program, its
 * prefix. */
static bool look_above(pxf_path file, int major, pxf_path library)
{
    pxf_path_to_folder(file);
    pxf_path_to_folder(file);
    return look_in(file, (int)strlen(file), major, library);
}

static bool find_major(int major, pxf_path library)
{
    static const char *const variables[] = {"LD_LIBRARY_PATH", "CUDA_HOME", "CUDA_PATH", "VIRTUAL_ENV",
                                            "CONDA_PREFIX"};
    for (int i = 0; i < PXF_COUNT(variables); i++)
        if (look_in_list(pxf_environment(variables[i]), major, library))
            return true;
    pxf_path place;
    const char *home = pxf_environment("HOME");
    if ((pxf_library_path(bindings, place) && look_above(place, major, library)) ||
        (pxf_compiler_find(PXF_LANGUAGE_CUDA, library) == PXF_OK && pxf_path_resolve(library, place) &&
         look_above(place, major, library)) ||
        look_in_list("/usr/local/cuda:/usr/local/cuda-*:/opt/cuda:/usr/lib/*-linux-gnu:/usr:/usr/local",
                     major, library) ||
        (home && pxf_path_print(place, "%s/.local", home) && look_in_list(place, major, library)))
        return true;
    pxf_path_print(place, "libnvrtc.so.%d",
                   major); /* wherever the loader knows of, or what is loaded already */
    void *loaded = pxf_library_open(place);
    return loaded && pxf_library_path(pxf_library_symbol(loaded, "nvrtcVersion"), library);
}

pxf_status pxf_nvrtc_find(const pxf_target *target, pxf_path library)
{
    const char *chosen = pxf_environment("PIXFUSE_NVRTC");
    if (chosen && !take_file(library, chosen))
        return pxf_fail(PXF_ERROR_UNSUPPORTED,
                        "NVRTC was not found: PIXFUSE_NVRTC is '%s', which is not a file; it should be the "
                        "libnvrtc.so of the CUDA toolkit, or of 'pip install nvidia-cuda-nvrtc'",
                        chosen);
    if (chosen)
        return PXF_OK;
    /* Code from a newer major version than the driver's does not load. */
    int newest = target->driver_version ? target->driver_version / 1000 : NEWEST_MAJOR;
    if (target->architecture && target->architecture < OLDEST_ARCHITECTURE_OF_13)
        newest = OLDEST_MAJOR;
    for (int major = newest; major >= OLDEST_MAJOR; major--)
        if (find_major(major, library))
            return PXF_OK;
    bool old = newest == OLDEST_MAJOR;
    return pxf_fail(PXF_ERROR_UNSUPPORTED,
                    "NVRTC (libnvrtc.so.%s) was not found; install the CUDA toolkit, or run 'pip install "
                    "nvidia-cuda-nvrtc%s', or set PIXFUSE_NVRTC to the library's path",
                    old ? "12" : "13 or .12", old ? "-cu12" : "");
}

static pxf_status load(const char *path, nvrtc *calls, int *version)
{
    void *library = pxf_library_open(path);
    if (!library)
        return pxf_fail(PXF_ERROR_UNSUPPORTED, "cannot load NVRTC: %s", pxf_error_message());
    const char *missing = pxf_library_bind(library, bindings, PXF_COUNT(bindings), calls);
    if (missing)
        return pxf_fail(PXF_ERROR_UNSUPPORTED, "%s lacks %s; NVRTC 12 or newer is needed", path, missing);
    int major = 0, minor = 0;
    calls->nvrtcVersion(&major, &minor);
    *version = major * 1000 + minor * 10;

    /* NVRTC asks the loader for this by name, and pip's build does not tell it where to look. */
    pxf_path folder, builtins;
    pxf_path_print(folder, "%s", path);
    pxf_path_to_folder(folder);
    if (pxf_path_print(builtins, "%s/libnvrtc-builtins.so.%d.%d", folder, major, minor) &&
        pxf_is_file(builtins))
        pxf_library_open(builtins);
    return PXF_OK;
}

pxf_status pxf_nvrtc_version(const char *library, int *version)
{
    nvrtc calls;
    return load(library, &calls, version);
}

/* Code for one of these runs on no other chip. */
static bool is_tegra(int architecture)
{
    return architecture == 53 || architecture == 62 || architecture == 72 || architecture == 87 ||
           architecture == 101;
}

/* The newest that NVRTC knows and the card can run, or for no card the oldest; 0 if there is none. */
static int choose_architecture(const nvrtc *calls, int wanted)
{
    int known[MOST_ARCHITECTURES], count = 0, best = 0;
    if (calls->nvrtcGetNumSupportedArchs(&count) || count < 1 || count > MOST_ARCHITECTURES ||
        calls->nvrtcGetSupportedArchs(known))
        return 0;
    for (int i = 0; i < count; i++)
        if (known[i] == wanted || (known[i] < wanted && !is_tegra(known[i])))
            best = PXF_MAX(best, known[i]);
    return wanted ? best : known[0];
}

static pxf_status fetch(nvrtcProgram program, int (*measure)(nvrtcProgram, size_t *),
                        int (*get)(nvrtcProgram, char *), bool is_text, pxf_text *to)
{
    size_t size = 0;
    char *bytes = measure(program, &size) == 0 ? calloc(size + 1, 1) : NULL;
    bool got = bytes && get(program, bytes) == 0;
    if (got)
        pxf_text_append(to, bytes, is_text ? strlen(bytes) : size);
    free(bytes);
    return got ? pxf_text_status(to) : pxf_out_of_memory();
}

static pxf_status compile(const nvrtc *calls, nvrtcProgram program, const pxf_nvrtc_job *job,
                          int architecture, int version, pxf_text *image)
{
    bool ptx = job->ptx || architecture / 10 < job->architecture / 10;
    char target[32];
    snprintf(target, sizeof target, "-arch=%s_%d", ptx ? "compute" : "sm", architecture);
    /* Unless told not to, NVRTC changes the process's stack limit, and starts CUDA for a cache of its own. */
    const char *flags[PXF_MAX_FLAGS + 3] = {target, "-modify-stack-limit=false", "-no-cache"};
    int count = version >= OLDEST_WITH_A_CACHE ? 3 : 2;
    for (int i = 0; job->flags[i]; i++) {
        if (i == PXF_MAX_FLAGS)
            return pxf_fail(PXF_ERROR_LIMIT, "a compiler takes at most %d options", PXF_MAX_FLAGS);
        flags[count++] = job->flags[i];
    }
    int result = calls->nvrtcCompileProgram(program, count, flags);
    PXF_TRY(fetch(program, calls->nvrtcGetProgramLogSize, calls->nvrtcGetProgramLog, true, job->log));
    if (result && !job->log->length)
        return pxf_fail(PXF_ERROR_COMPILE, "%s: NVRTC failed with error %d", job->name, result);
    if (result)
        return pxf_fail(PXF_ERROR_COMPILE, "%.*s", (int)job->log->length - 1, job->log->data);
    return ptx ? fetch(program, calls->nvrtcGetPTXSize, calls->nvrtcGetPTX, true, image)
               : fetch(program, calls->nvrtcGetCUBINSize, calls->nvrtcGetCUBIN, false, image);
}

pxf_status pxf_nvrtc_run(const pxf_nvrtc_job *job, pxf_text *image)
{
    nvrtc calls;
    int version;
    PXF_TRY(load(job->library, &calls, &version));
    int architecture = choose_architecture(&calls, job->architecture);
    if (!architecture)
        return pxf_fail(
            PXF_ERROR_UNSUPPORTED,
            "NVRTC %d cannot compile for sm_%d; install NVRTC 12 (pip install nvidia-cuda-nvrtc-cu12)",
            version / 1000, job->architecture);
    nvrtcProgram program;
    if (calls.nvrtcCreateProgram(&program, job->source, job->name, job->header_count, job->header_texts,
                                 job->header_names))
        return pxf_out_of_memory();
    pxf_status status = compile(&calls, program, job, architecture, version, image);
    calls.nvrtcDestroyProgram(&program);
    return status;
}

static pxf_status make_generated(void *job, pxf_product *product)
{
    return pxf_nvrtc_run(job, &product->image);
}

pxf_status pxf_nvrtc_compile_generated(pxf_context *context, const char *library, int architecture,
                                       const char *source, pxf_product *product)
{
    static const char *const flags[] = {"-std=c++17", "-fmad=false", "-default-device", "-diag-suppress=177",
                                        NULL};
    pxf_text key = {0}, log = {0};
    pxf_file_stamp(library, &key);
    pxf_text_print(&key, "sm_%d ", architecture);
    for (int i = 0; flags[i]; i++)
        pxf_key_add(&key, flags[i]);
    pxf_key_add(&key, source);
    pxf_nvrtc_job job = {.library = library,
                         .architecture = architecture,
                         .name = "pixfuse.cu",
                         .source = source,
                         .flags = flags,
                         .log = &log};
    pxf_status status = pxf_cache_get(context, &key, make_generated, &job, product);
    pxf_text_free(&key);
    pxf_text_free(&log);
    return status;
}
