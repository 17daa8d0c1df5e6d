/* Compiles CUDA source into a shared library: preprocess, rewrite and compile each file, then link. */
#include "emulate/emulator.h"
#include "emulate/rewrite.h"
#include "emulate/source.h"
#include "jit/host.h"

#include <stdlib.h>
#include <string.h>

/* Part of every cache key: raise it when the same source would be rewritten or linked differently. */
#define REVISION "emulate 5"

enum { LARGEST_FILE = 1 << 29 };

/* A command line. Starts zeroed, and remembers a failure as a pxf_text does. */
typedef struct command {
    pxf_text words; /* each ends with a null */
    int count;
} command;

typedef struct compilation {
    const pxf_build *build;
    bool checked, strict, debug;
    bool as_nvcc; /* whether to include the standard headers that nvcc does unasked */
    bool clang;   /* known once a file is preprocessed */
    pxf_path compiler, folder;
    pxf_emu_rewriting rewriting;
    pxf_product *product;
} compilation;

static void add_word(command *line, const char *word)
{
    pxf_text_append(&line->words, word, strlen(word) + 1);
    line->count++;
}

/* `flags` are separated by single spaces. */
static void add_flags(command *line, const char *flags)
{
    for (size_t length; (length = strcspn(flags, " ")); flags += length + (flags[length] != '\0')) {
        pxf_text_append(&line->words, flags, length);
        add_word(line, "");
    }
}

/* A file of one unit, in the temporary folder. */
static void add_file(command *line, const compilation *job, int unit, const char *extension)
{
    pxf_text_print(&line->words, "%s/%d.%s", job->folder, unit, extension);
    add_word(line, "");
}

/* Frees the command. `log` may be NULL. */
static pxf_status run(const compilation *job, command *line, pxf_text *log)
{
    const char **argv = line->words.failed ? NULL : calloc(line->count + 2, sizeof *argv);
    pxf_text ignored = {0};
    pxf_status status = argv ? PXF_OK : pxf_out_of_memory();
    if (argv) {
        argv[0] = job->compiler;
        const char *word = line->words.data;
        for (int i = 1; i <= line->count; i++, word += strlen(word) + 1)
            argv[i] = word;
        status = pxf_spawn(argv, log ? log : &ignored);
    }
    free(argv);
    pxf_text_free(&ignored);
    pxf_text_free(&line->words);
    return status;
}

static pxf_status write_file(const compilation *job, int unit, const char *extension, const char *text)
{
    pxf_path path;
    pxf_path_print(path, "%s/%d.%s", job->folder, unit, extension);
    return pxf_file_write(path, text, strlen(text));
}

static pxf_status read_file(const compilation *job, int unit, const char *extension, pxf_text *text)
{
    pxf_path path;
    pxf_path_print(path, "%s/%d.%s", job->folder, unit, extension);
    return pxf_file_read(path, LARGEST_FILE, text);
}

static pxf_status read_dependencies(const compilation *job, int unit, pxf_text *files)
{
    pxf_path path;
    pxf_path_print(path, "%s/%d.d", job->folder, unit);
    return pxf_read_dependencies(path, job->folder, files);
}

/* Flags */

static const char *instruction_set(void)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512vl") &&
        __builtin_cpu_supports("avx512dq"))
        return "-march=x86-64-v4";
    return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? "-march=x86-64-v3" : "";
#else
    return "";
#endif
}

static bool has_option(const pxf_build *build, const char *option)
{
    for (int i = 0; i < build->option_count; i++)
        if (strcmp(build->options[i], option) == 0)
            return true;
    return false;
}

static bool is_fast(const compilation *job)
{
    return !job->debug && !job->checked && !job->strict;
}

/* For both the preprocessor and the compiler. Tests compile far more than they run, so they optimise less. */
static void add_common_flags(command *line, const compilation *job)
{
    add_flags(line, has_option(job->build, "-std=c++20") ? "-std=gnu++20" : "-std=gnu++17");
    add_flags(line, is_fast(job) ? "-O3" : job->debug ? "-O0" : job->checked ? "-O1" : "-Og");
    add_flags(line, instruction_set());
}

static void add_preprocessor_flags(command *line, const compilation *job, int unit)
{
    const pxf_build *build = job->build;
    add_common_flags(line, job);
    add_flags(line, "-w -U_FORTIFY_SOURCE -Ulinux -Uunix -D__CUDA_ARCH__=900");
    add_flags(line, job->checked ? "-DPXF_EMU_CHECKED" : "");
    add_flags(line, job->rewriting.linked ? "-DPXF_EMU_LINKED" : "");
    add_flags(line, !job->debug && (job->checked || !job->strict) ? "-DPXF_EMU_FLATTEN" : "");
    pxf_text_print(&line->words, "-include%s/" PXF_EMU_HEADERS "/prelude.h", job->folder);
    add_word(line, "");
    add_flags(line, job->as_nvcc
                        ? "-include math.h -include stdlib.h -include limits.h -include string.h -include new"
                        : "");
    pxf_text_print(&line->words, "-I%s/include", job->folder);
    add_word(line, "");
    if (build->units[unit].folder) {
        add_word(line, "-iquote");
        add_word(line, build->units[unit].folder);
    }
    for (int i = 0; i < build->option_count; i++)
        if (build->options[i][0] == '-' && build->options[i][1] && strchr("IDU", build->options[i][1]) &&
            build->options[i][2])
            add_word(line, build->options[i]);
    add_flags(line, "-x c++");
    add_file(line, job, unit, "cu");
    add_word(line, "-MF");
    add_file(line, job, unit, "d");
}

/* The device headers answer these checks themselves; no sanitizer's library is linked. */
static void add_check_flags(command *line, const compilation *job)
{
    add_flags(
        line,
        "-fsanitize=integer-divide-by-zero,return -fno-sanitize-recover=integer-divide-by-zero,alignment");
    add_flags(line, job->checked || job->strict ? "-fsanitize=alignment" : "");
    if (job->checked && job->clang)
        add_flags(line, "-fsanitize=kernel-address -mllvm -asan-instrumentation-with-call-threshold=0 -mllvm "
                        "-asan-stack=0 -mllvm -asan-globals=0 -mllvm -asan-opt-globals=0");
    else if (job->checked)
        add_flags(line, "-fsanitize=kernel-address --param=asan-instrumentation-with-call-threshold=0");
}

static void add_compiler_flags(command *line, const compilation *job)
{
    const pxf_build *build = job->build;
    add_common_flags(line, job);
    add_flags(
        line,
        "-c -pipe -fPIC -fvisibility=hidden -ffunction-sections -fdata-sections -fno-stack-protector "
        "-fno-threadsafe-statics -fno-strict-aliasing -fno-math-errno -fno-trapping-math -Wno-narrowing");
    add_flags(line,
              job->clang
                  ? "-fno-caret-diagnostics -Wno-everything"
                  : "-fdiagnostics-plain-output -fdiagnostics-column-unit=byte -fno-gnu-unique -fpermissive");
    add_flags(line, build->generated || has_option(build, "--fmad=false") ? "-ffp-contract=off"
                                                                          : "-ffp-contract=fast");
    add_flags(line, build->generated ? "-fno-exceptions" : "");
    add_flags(line, !build->generated || job->checked || job->debug ? "-gdwarf-4" : "");
    /* GCC vectorises a row of threads only if it can split off the bounds test, and if nothing has taken the
     * address of threadIdx, as its vectoriser of straight-line code would. */
    if (is_fast(job) && !job->clang)
        add_flags(line, "--param=logical-op-non-short-circuit=0 --param=max-unswitch-insns=300 "
                        "--param=vect-epilogues-nomask=0 -fno-tree-slp-vectorize -fno-store-merging");
#ifdef __x86_64__
    add_flags(line,
              job->clang ? "" : "-mtls-dialect=gnu2"); /* __tls_get_addr() slows down as modules are loaded */
#endif
    add_check_flags(line, job);
}

/* Steps */

static pxf_status run_preprocessor(const compilation *job, int unit)
{
    command line = {0};
    add_preprocessor_flags(&line, job, unit);
    add_flags(&line, "-E -MMD -o");
    add_file(&line, job, unit, "i");
    return run(job, &line, NULL);
}

static pxf_status preprocess(compilation *job, int unit, pxf_text *text)
{
    PXF_TRY(write_file(job, unit, "cu", job->build->units[unit].text));
    pxf_status status;
    do
        status = run_preprocessor(job, unit);
    while (status == PXF_ERROR_COMPILE && pxf_emu_supply_host_header(job->folder, pxf_error_message()));
    PXF_TRY(status);
    PXF_TRY(read_dependencies(job, unit, &job->product->files));
    PXF_TRY(read_file(job, unit, "i", text));
    job->clang = strstr(text->data, "pxf_emu_compiled_by_clang") != NULL;
    return PXF_OK;
}

/* With `warnings`, only looks for implicit conversions. */
static pxf_status run_compiler(const compilation *job, int unit, const char *text, pxf_text *warnings)
{
    command line = {0};
    PXF_TRY(write_file(job, unit, "ii", text));
    add_compiler_flags(&line, job);
    add_flags(&line, warnings ? "-fsyntax-only -Wfloat-conversion" : "-w");
    add_file(&line, job, unit, "ii");
    add_word(&line, "-o");
    add_file(&line, job, unit, "o");
    return run(job, &line, warnings);
}

/* After a failure, the file is compiled as it was: for errors without warnings among them, or because
 * the place of a conversion was misjudged. */
static pxf_status compile_rewritten(const compilation *job, int unit, const char *text)
{
    if (job->build->generated)
        return run_compiler(job, unit, text, NULL);
    pxf_text warnings = {0}, clamped = {0};
    pxf_status status = run_compiler(job, unit, text, &warnings);
    if (status == PXF_OK && warnings.length > 0)
        status = pxf_emu_clamp_conversions(text, warnings.data, &clamped);
    const bool changed = clamped.data != NULL;
    if (status == PXF_OK && changed)
        status = run_compiler(job, unit, clamped.data, NULL);
    pxf_text_free(&warnings);
    pxf_text_free(&clamped);
    return status == PXF_ERROR_COMPILE || (status == PXF_OK && !changed) ? run_compiler(job, unit, text, NULL)
                                                                         : status;
}

static pxf_status try_unit(compilation *job, int unit)
{
    pxf_text preprocessed = {0}, rewritten = {0};
    job->rewriting.unit = unit;
    pxf_status status = preprocess(job, unit, &preprocessed);
    if (status == PXF_OK)
        status = pxf_emu_rewrite(&job->rewriting, preprocessed.data, unit == job->build->unit_count - 1,
                                 &rewritten);
    if (status == PXF_OK)
        status = compile_rewritten(job, unit, rewritten.data);
    pxf_text_free(&preprocessed);
    pxf_text_free(&rewritten);
    return status;
}

/* Few files count on nvcc's headers, and they take longer to compile than most kernels. */
static pxf_status compile_unit(compilation *job, int unit)
{
    const int exports = job->rewriting.export_count;
    const size_t listed = job->rewriting.listing.length;
    job->as_nvcc = false;
    const pxf_status status = try_unit(job, unit);
    if (status != PXF_ERROR_COMPILE || job->build->generated)
        return status;
    job->rewriting.export_count = exports;
    job->rewriting.listing.length = listed;
    job->as_nvcc = true;
    return try_unit(job, unit);
}

static pxf_status link_units(const compilation *job)
{
    command line = {0};
    add_flags(&line, "-shared -Wl,--gc-sections,--as-needed,-z,defs,--wrap=malloc,--wrap=free");
    add_flags(&line,
              job->checked ? "-Wl,--wrap=memcpy,--wrap=memmove,--wrap=memset,--sort-section=alignment" : "");
    for (int unit = 0; unit < job->build->unit_count; unit++)
        add_file(&line, job, unit, "o");
    add_word(&line, "-o");
    add_file(&line, job, 0, "so");
    PXF_TRY(run(job, &line, NULL));
    PXF_TRY(read_file(job, 0, "so", &job->product->image));
    pxf_emu_drop_initialisers(job->product->image.data);
    return PXF_OK;
}

static pxf_status build_in_folder(compilation *job)
{
    PXF_TRY(pxf_emu_write_headers(job->folder, job->build));
    for (int unit = 0; unit < job->build->unit_count; unit++)
        PXF_TRY(compile_unit(job, unit));
    PXF_TRY(pxf_text_status(&job->rewriting.listing));
    PXF_TRY(link_units(job));
    if (job->build->generated || !job->rewriting.listing.data)
        return PXF_OK;
    return pxf_emu_write_manifest(job->product->image.data, job->rewriting.listing.data,
                                  &job->product->manifest);
}

static pxf_status make_product(void *data, pxf_product *product)
{
    compilation *job = data;
    job->product = product;
    job->rewriting = (pxf_emu_rewriting){.checked = job->checked,
                                         .linked = job->build->unit_count > 1,
                                         .by_rows = is_fast(job) && job->build->unit_count == 1,
                                         .instances = job->build->instances,
                                         .instance_count = job->build->instance_count};
    PXF_TRY(pxf_folder_create(job->folder));
    const pxf_status status = build_in_folder(job);
    pxf_folder_remove(job->folder);
    pxf_text_free(&job->rewriting.listing);
    return status;
}

static void make_key(const compilation *job, pxf_text *key)
{
    const pxf_build *build = job->build;
    pxf_text_print(key, REVISION " " PXF_VERSION_STRING " %d%d%d%d %s %d %d %d\n", job->checked, job->strict,
                   job->debug, build->generated, instruction_set(), build->unit_count, build->option_count,
                   build->instance_count);
    pxf_file_stamp(job->compiler, key);
    pxf_emu_key_headers(key);
    for (int i = 0; i < build->unit_count; i++) {
        pxf_key_add(key, build->units[i].folder ? build->units[i].folder : "");
        pxf_key_add(key, build->units[i].text);
    }
    for (int i = 0; i < build->option_count; i++)
        pxf_key_add(key, build->options[i]);
    for (int i = 0; i < build->instance_count; i++)
        pxf_key_add(key, build->instances[i]);
}

pxf_status pxf_emu_compile(void *self, const pxf_build *build, pxf_product *product)
{
    const pxf_emulator *emulator = self;
    const char *debug = pxf_environment("PIXFUSE_DEBUG");
    compilation job = {.build = build,
                       .checked = emulator->context->options.check,
                       .strict = emulator->strict,
                       .debug = debug && strcmp(debug, "0") != 0};
    PXF_TRY(pxf_compiler_find(PXF_LANGUAGE_CXX, job.compiler));
    pxf_text key = {0};
    make_key(&job, &key);
    pxf_status status = pxf_text_status(&key);
    if (status == PXF_OK)
        status = pxf_cache_get(emulator->context, &key, make_product, &job, product);
    pxf_text_free(&key);
    return status;
}
