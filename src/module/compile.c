/* Compiling the user's source for a card. Types that no symbol shows, those of extern "C" kernels and of
 * variables, are asked of the compiler in a second run: it instantiates a kernel template with each, and
 * mangles the answer into the instance's name. */
#include "module/source.h"

#include "jit/host.h"
#include "jit/nvrtc.h"
#include "module/binary.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define QUESTIONS_FILE "pixfuse-questions"
#define QUIET "-diag-suppress=47,177,550" /* about macros that are defined again, and what is not used */

/* Old host code must get past nvcc, though it is never run. */
static const char retired_calls[] =
    "#define cudaThreadSynchronize cudaDeviceSynchronize\n#define cudaThreadExit cudaDeviceReset\n";

typedef struct job {
    const pxf_source *source;
    const pxf_toolchain *tools;
    bool relocatable, with_nvcc;
    bool all_on_device; /* what has no __device__ is compiled as if it had */
    pxf_path nvcc;
    pxf_path toolkit; /* the folder of CUDA's own headers, or "" */
    pxf_text log;
} job;

/* A list of words, each terminated, in one text. */
static void add_flag(pxf_text *flags, const char *option, const char *value)
{
    pxf_text_add(flags, option);
    pxf_key_add(flags, value);
}

static void list_flags(const job *work, pxf_text *flags)
{
    bool has_standard = false;
    for (const char *const *flag = work->tools->flags; *flag; flag++) {
        has_standard |= strstr(*flag, "-std") != NULL;
        add_flag(flags, *flag, "");
    }
    if (!has_standard)
        add_flag(flags, "-std=c++17", "");
    if (work->relocatable)
        add_flag(flags, "-rdc=true", "");
    if (work->source->computed_includes && work->source->folder[0])
        add_flag(flags, "-I", work->source->folder);
    for (const char *const *folder = work->source->folders; *folder; folder++)
        add_flag(flags, "-I", *folder);
}

static pxf_status split_flags(const pxf_text *flags, const char *list[PXF_MAX_FLAGS + 1])
{
    int count = 0;
    PXF_TRY(pxf_text_status(flags));
    for (size_t at = 0; at < flags->length; at += strlen(flags->data + at) + 1) {
        if (count == PXF_MAX_FLAGS)
            return pxf_fail(PXF_ERROR_LIMIT, "a compiler takes at most %d options", PXF_MAX_FLAGS);
        list[count++] = flags->data + at;
    }
    list[count] = NULL;
    return PXF_OK;
}

static pxf_status run_nvrtc(job *work, pxf_text *flags, const char *text, bool ptx, pxf_product *product)
{
    const char *list[PXF_MAX_FLAGS + 1], *names[PXF_STANDARD_HEADERS], *texts[PXF_STANDARD_HEADERS];
    if (work->toolkit[0]) {
        add_flag(flags, "-I", work->toolkit);
        pxf_text_print(flags, "-I%s/cccl%c", work->toolkit, '\0');
        pxf_text_print(flags, "-I%s/../../cuda_cccl/include%c", work->toolkit, '\0'); /* pip's, for CUDA 12 */
    }
    if (work->all_on_device)
        add_flag(flags, "-default-device", "");
    add_flag(flags, QUIET, "");
    PXF_TRY(split_flags(flags, list));
    pxf_nvrtc_job run = {.library = work->tools->nvrtc,
                         .architecture = work->tools->architecture,
                         .ptx = ptx,
                         .name = "pixfuse-module.cu",
                         .source = text,
                         .flags = list,
                         .header_names = names,
                         .header_texts = texts,
                         .header_count = pxf_standard_headers(names, texts),
                         .log = &work->log};
    return pxf_nvrtc_run(&run, &product->image);
}

static pxf_status run_nvcc(job *work, pxf_text *flags, const char *text, bool ptx, pxf_product *product)
{
    const char *list[PXF_MAX_FLAGS + 1];
    pxf_text_print(flags, "-arch=sm_%d%c", work->tools->architecture, '\0');
    add_flag(flags, ptx ? "-ptx" : "-cubin", "");
    add_flag(flags, "--expt-relaxed-constexpr", "");
    add_flag(flags, "--extended-lambda", "");
    add_flag(flags, QUIET, "");
    PXF_TRY(split_flags(flags, list));
    for (int i = 0; list[i]; i++)
        if (strpbrk(list[i], strncmp(list[i], "-I", 2) == 0 ? "$`\"\\,\n" : "$`\"\\'\n;&|<>()"))
            return pxf_fail(PXF_ERROR_ARGUMENT,
                            "%s needs nvcc, which would hand '%s' to a shell; use a plainer name",
                            work->source->files[0].path, list[i]);
    pxf_text_print(&product->files, "%s\n", work->nvcc);
    return pxf_command_run(&(pxf_command){work->nvcc, "module.cu", text, list, &work->log}, product);
}

/* Leaves out the warnings before the first error, which could crowd it out of the message. */
static pxf_status report_errors(const pxf_text *log)
{
    const char *error = log->data ? strstr(log->data, "error") : NULL;
    if (!error)
        return PXF_ERROR_COMPILE;
    while (error > log->data && error[-1] != '\n')
        error--;
    int length = (int)strlen(error);
    while (length > 0 && error[length - 1] == '\n')
        length--;
    return pxf_fail(PXF_ERROR_COMPILE, "%.*s", length, error);
}

/* Compiles the source with `appendix` behind it. */
static pxf_status run(job *work, const pxf_text *appendix, bool ptx, pxf_product *product)
{
    pxf_text flags = {0}, text = {0};
    pxf_product_free(product);
    pxf_text_free(&work->log);
    list_flags(work, &flags);
    pxf_text_print(&text, "%s%s%s", work->with_nvcc ? retired_calls : "", work->source->text.data,
                   appendix->length ? appendix->data : "");
    pxf_status status = appendix->failed || text.failed
                            ? pxf_out_of_memory()
                            : (work->with_nvcc ? run_nvcc : run_nvrtc)(work, &flags, text.data, ptx, product);
    pxf_text_free(&flags);
    pxf_text_free(&text);
    return status == PXF_ERROR_COMPILE ? report_errors(&work->log) : status;
}

static bool log_has(const job *work, const char *words)
{
    return work->log.data && strstr(work->log.data, words);
}

/* Alone, an extern variable would silently become a private one. */
static pxf_status run_for_image(job *work, const pxf_text *appendix, pxf_product *product)
{
    pxf_status status = run(work, appendix, false, product);
    if (work->relocatable || !(log_has(work, "#20044") || log_has(work, "Unresolved extern")))
        return status;
    work->relocatable = true;
    return run(work, appendix, false, product);
}

static bool needs_host_compiler(const job *work)
{
    return log_has(work, "in JIT mode") || log_has(work, "open source file") ||
           strstr(work->source->text.data, "<<<");
}

/* After NVRTC has failed. Its message stands, unless it only lacks what nvcc has. */
static pxf_status fall_back(job *work, const pxf_text *appendix, pxf_product *product)
{
    pxf_text complaint = {0};
    bool needs_nvcc = needs_host_compiler(work);
    pxf_text_add(&complaint, pxf_error_message());
    PXF_TRY(pxf_text_status(&complaint));
    pxf_status status = PXF_ERROR_UNSUPPORTED;
    work->with_nvcc = pxf_compiler_find(PXF_LANGUAGE_CUDA, work->nvcc) == PXF_OK;
    work->all_on_device = !work->with_nvcc; /* enough for plain helpers that host and device share */
    if (work->with_nvcc || needs_nvcc)
        status = run_for_image(work, appendix, product);
    if (status == PXF_ERROR_COMPILE && !work->with_nvcc) {
        pxf_compiler_find(PXF_LANGUAGE_CUDA, work->nvcc); /* for its message */
        status = pxf_fail(
            PXF_ERROR_UNSUPPORTED,
            "%s has host code or headers that NVRTC cannot compile, so it needs nvcc: %s. NVRTC said:\n%s",
            work->source->files[0].path, pxf_error_message(), complaint.data);
    }
    if (status != PXF_OK && !needs_nvcc)
        status = pxf_fail(PXF_ERROR_COMPILE, "%s", complaint.data);
    pxf_text_free(&complaint);
    return status;
}

/* The answer in the name of a kernel "`question`<`index`, answer>", or NULL. */
static const char *find_answer(const pxf_interface *answers, const char *question, int index, int *length)
{
    char prefix[48];
    int skip = snprintf(prefix, sizeof prefix, "%s<%d, ", question, index);
    for (int i = 0; i < answers->link_name_count; i++) {
        const char *name = answers->link_names[i].id.name;
        if (strncmp(name, prefix, (size_t)skip) == 0) {
            *length = (int)strlen(name) - skip - 1;
            return name + skip;
        }
    }
    return NULL;
}

static pxf_status read_image(const job *work, const pxf_product *product, pxf_interface *interface)
{
    return pxf_binary_read(
        &(pxf_binary){work->source->files[0].path, 0, product->image.data, product->image.length}, interface);
}

/* Question i is about kernel i, and then about the variables; NULL if there is nothing to ask. */
static const pxf_symbol *subject_of(const pxf_interface *found, int index)
{
    if (index >= found->kernel_count)
        return &found->variables[index - found->kernel_count].id;
    const pxf_signature *kernel = &found->kernels[index];
    return kernel->parameter_count && !kernel->parameters[0].exact ? &kernel->id : NULL;
}

/* Leaves out those that `complaints` objects to, such as one about a name that is out of scope. */
static int write_questions(const pxf_interface *found, const char *complaints, pxf_text *text)
{
    int count = 0;
    pxf_text_add(text, "template <int, class> __global__ void pxf_type() {}\n");
    for (int i = 0; i < found->kernel_count + found->variable_count; i++) {
        const pxf_symbol *subject = subject_of(found, i);
        char place[48];
        snprintf(place, sizeof place, QUESTIONS_FILE "(%d)", i + 1);
        if (!subject || strstr(complaints, place))
            continue;
        pxf_text_print(
            text, "#line %d \"" QUESTIONS_FILE "\"\ntemplate __global__ void pxf_type<%d, decltype(%s)>();\n",
            i + 1, i, subject->name);
        count++;
    }
    return count;
}

static pxf_status ask_types(job *work, const pxf_interface *found, pxf_text *manifest)
{
    pxf_product reply = {0};
    pxf_interface answers = {0};
    pxf_status status = PXF_ERROR_COMPILE;
    for (int attempt = 0; attempt < 2 && status == PXF_ERROR_COMPILE; attempt++) {
        pxf_text questions = {0};
        if (write_questions(found, attempt && work->log.data ? work->log.data : "", &questions))
            status = run(work, &questions, true, &reply);
        pxf_text_free(&questions);
    }
    if (status == PXF_OK)
        status = read_image(work, &reply, &answers);
    for (int i = 0, length; i < found->kernel_count + found->variable_count; i++) {
        const char *type = find_answer(&answers, "pxf_type", i, &length);
        if (type)
            pxf_text_print(manifest, "%s\t0\t%s\t\t=%.*s\n", i < found->kernel_count ? "kernel" : "variable",
                           subject_of(found, i)->symbol, length, type);
    }
    pxf_interface_free(&answers);
    pxf_product_free(&reply);
    return status == PXF_ERROR_COMPILE ? PXF_OK : status; /* then the types stay unknown */
}

static void list_instances(const job *work, const pxf_interface *found, pxf_text *manifest)
{
    for (int i = 0, length; work->tools->instances[i]; i++) {
        const char *address = find_answer(found, "pxf_instance", i, &length);
        for (int k = 0; address && k < found->kernel_count; k++) {
            const pxf_symbol *id = &found->kernels[k].id;
            if (strlen(id->name) + 1 == (size_t)length &&
                strncmp(id->name, address + 1, (size_t)length - 1) == 0)
                pxf_text_print(manifest, "instance\t0\t%s\t%s\n", id->symbol, work->tools->instances[i]);
        }
    }
}

static pxf_status make(void *data, pxf_product *product)
{
    job *work = data;
    pxf_text instances = {0};
    pxf_interface found = {0};
    for (int i = 0; work->tools->instances[i]; i++)
        if (pxf_source_has_template(work->source, work->tools->instances[i]))
            pxf_text_print(&instances,
                           "%s#line 1 \"<instance>\"\ntemplate __global__ void pxf_instance<%d, &%s>();\n",
                           instances.length ? "" : "template <int, auto> __global__ void pxf_instance() {}\n",
                           i, work->tools->instances[i]);
    pxf_status status = run_for_image(work, &instances, product);
    if (status == PXF_ERROR_COMPILE)
        status = fall_back(work, &instances, product);
    if (status == PXF_OK)
        status = read_image(work, product, &found);
    if (status == PXF_OK) {
        list_instances(work, &found, &product->manifest);
        status = ask_types(work, &found, &product->manifest);
    }
    product->transient =
        work->source->computed_includes && !work->with_nvcc; /* NVRTC does not say what it read */
    pxf_interface_free(&found);
    pxf_text_free(&instances);
    return status;
}

/* Beside NVRTC in a toolkit, in conda and in pip's packages of CUDA 13 and 12; or where a distribution puts
 * them. */
static void find_toolkit(job *work, pxf_text *key)
{
    static const char *const places[] = {"../include", "../targets/x86_64-linux/include",
                                         "../../cuda_runtime/include", "../../include"};
    pxf_path folder, header;
    pxf_path_print(folder, "%s", work->tools->nvrtc);
    pxf_path_to_folder(folder);
    for (int i = 0; i < PXF_COUNT(places); i++) {
        if (pxf_path_print(header, "%s/%s/cuda_fp16.h", folder, places[i]) &&
            pxf_path_resolve(header, work->toolkit)) {
            pxf_file_stamp(work->toolkit, key);
            pxf_path_to_folder(work->toolkit);
            return;
        }
    }
    work->toolkit[0] = '\0';
}

pxf_status pxf_source_compile(const pxf_source *source, const pxf_toolchain *tools, pxf_product *product)
{
    job work = {.source = source, .tools = tools, .relocatable = tools->relocatable};
    pxf_text key = {0};
    pxf_text_print(&key, "module %s sm_%d\n", PXF_VERSION_STRING, tools->architecture);
    pxf_file_stamp(tools->nvrtc, &key);
    find_toolkit(&work, &key);
    list_flags(&work, &key);
    pxf_key_add(&key, source->text.data);
    for (const char *const *instance = tools->instances; *instance; instance++)
        pxf_key_add(&key, *instance);
    pxf_status status = pxf_cache_get(tools->context, &key, make, &work, product);
    pxf_text_free(&key);
    pxf_text_free(&work.log);
    return status;
}
