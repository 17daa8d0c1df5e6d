/* Each parser, followed by what the library goes on to do with its result. No compiler is given the input. */
#include "parsers.h"

#include "emulate/rewrite.h"
#include "filters/cube.h"
#include "filters/user.h"
#include "media_config.h"
#include "module/code.h"
#include "module/number.h"
#include "module/source.h"

#include <pixfuse/kernel.h>
#include <stdlib.h>
#include <string.h>

static const char *const file_names[] = {"folder/file.cu"}, *const no_words[] = {NULL};

/* Text that can name a file is kept to the working folder. */
static void confine(char *text, const char *keyword)
{
    if (strstr(text, keyword))
        for (char *slash = text; (slash = strchr(slash, '/'));)
            *slash = '_';
}

/* NULL if memory runs out, which later calls refuse. */
static pxf_context *open_context(void)
{
    pxf_context *context;
    pxf_context_create(&(pxf_context_options){.device = "cpu", .threads = 1}, &context);
    return context;
}

/* Plans for both back ends and prints the GPU's code, for inputs that follow from the text. */
static pxf_status plan(pxf_context *context, const char *text, const pxf_setting *setting)
{
    static const int sides[] = {1, 2, 3, 17, 64, 161, 720, 1080};
    const uint64_t hash = pxf_hash(text, strlen(text));
    const pxf_image_desc desc = {.format = (pxf_format)(1 + hash % (PXF_FORMAT_COUNT - 1)),
                                 .width = sides[hash >> 20 & 7],
                                 .height = sides[hash >> 23 & 7],
                                 .transfer = strstr(text, "tonemap") ? PXF_TRANSFER_PQ : 0,
                                 .fields = (hash >> 26 & 7) ? PXF_PROGRESSIVE : PXF_TOP_FIELD_FIRST};
    const pxf_image_desc inputs[] = {desc, desc};
    pxf_image_desc output;
    pxf_chain chain;
    char *report = NULL;
    PXF_TRY(pxf_chain_create(context, text, &chain));
    if (setting->option)
        pxf_chain_set(context, chain, setting);
    if (pxf_chain_output(context, chain, inputs, 2, &output) == PXF_OK)
        pxf_chain_explain(context, chain, inputs, 2, (pxf_report)((hash >> 30) % 3), &report);
    pxf_free(report);
    return PXF_OK;
}

static pxf_status pass_on(void *user, const pxf_callback_frame *frame)
{
    (void)user, (void)frame;
    return PXF_OK;
}

static const char kernels[] =
    "__global__ void k_mix(unsigned char *dst, const unsigned char *src, int w, int h, float2 by) {}\n"
    "__global__ void k_look(cudaSurfaceObject_t dst, cudaTextureObject_t src, const float *table, size_t n) "
    "{}\n";

/* A chain, and perhaps ";OPTION=VALUE" for its filter with the label "a". */
static int read_chain(char *data, size_t length)
{
    (void)length;
    confine(data, "lut");
    pxf_context *context = open_context();
    pxf_callback_register(context, "mine", pass_on, NULL);
    pxf_module module;
    if (strstr(data, "k_"))
        pxf_module_load_source(context, file_names[0], kernels, NULL, &module);
    char *option = strchr(data, ';'), *value = option ? strchr(option, '=') : NULL;
    pxf_setting setting = {.label = "a"};
    if (value) {
        *option = *value = '\0';
        setting.option = option + 1;
        setting.text = value + 1;
    }
    pxf_status status = plan(context, data, &setting);
    pxf_context_destroy(context);
    return status;
}

static int read_cube(char *data, size_t length)
{
    (void)length;
    float *numbers = NULL;
    int count = 0;
    pxf_status status = pxf_cube_parse("file.cube", data, &numbers, &count);
    free(numbers);
    return status;
}

static int read_filter(char *data, size_t length)
{
    (void)length;
    pxf_context *context = open_context();
    int first = 0;
    while (pxf_filter_get(context, first))
        first++;
    pxf_status status = pxf_filter_load_source(context, "file.c", data);
    for (const pxf_filter_info *filter; (filter = pxf_filter_get(context, first)); first++) {
        pxf_chain chain;
        pxf_chain_create(context, filter->name, &chain);
    }
    pxf_context_destroy(context);
    return status;
}

static void use_interface(pxf_interface *interface)
{
    if (pxf_interface_finish(interface, file_names) == PXF_OK)
        for (int i = 0; i < interface->kernel_count; i++)
            pxf_kernel_match("file::blur<float>(int)", interface, &interface->kernels[i]);
}

static int read_binary(char *data, size_t length)
{
    if (pxf_file_kind_of(data, length) == PXF_FILE_SOURCE)
        return PXF_ERROR_FILE;
    const pxf_binary binary = {"file", 0, data, length};
    pxf_interface interface = {0};
    pxf_status status = pxf_binary_read(&binary, &interface);
    if (status == PXF_OK) {
        pxf_link_check(&interface, file_names);
        pxf_link_separate(&interface, &(pxf_text){data, length, length + 1});
        pxf_binary_check_fit(&interface, &binary, "card", 90, 13000);
        use_interface(&interface);
        const char *symbol = interface.link_name_count ? interface.link_names[0].id.symbol : "";
        if (*symbol)
            pxf_binary_rename(data, length, symbol, symbol);
    }
    pxf_interface_free(&interface);
    return status;
}

static int read_source(char *data, size_t length)
{
    (void)length;
    confine(data, "include");
    pxf_source source;
    pxf_interface interface = {0};
    pxf_interface_read_manifest(&interface,
                                "kernel\t0\ts\tscale\tFvPffiE\t8 4 4 \n"
                                "kernel\t0\tt\tfirst::mark\tFvPiE\t8 \n"
                                "kernel\t0\tu\tsample\t\t8 8 4 4 \n"
                                "constant\t0\tw\tweights\tA3_f\t12\n",
                                0);
    pxf_status status = pxf_source_open(file_names[0], data, no_words, no_words, &source);
    if (status == PXF_OK) {
        pxf_source_has_template(&source, "repeat<int>");
        pxf_source_annotate(&source, 0, &interface);
        use_interface(&interface);
    }
    pxf_source_close(&source);
    pxf_interface_free(&interface);
    return status;
}

static int read_for_emulator(char *data, size_t length)
{
    pxf_emu_rewriting module = {.checked = length % 4 == 0,
                                .linked = length % 3 == 0,
                                .by_rows = length % 4 != 0,
                                .instances = (const char *[]){"repeat<int>"},
                                .instance_count = 1};
    pxf_text output = {0};
    pxf_status status = pxf_emu_rewrite(&module, data, true, &output);
    pxf_text_free(&module.listing);
    pxf_text_free(&output);
    return status;
}

/* Mangled names, types, and the values of variables. */
static int read_names(char *data, size_t length)
{
    (void)length;
    pxf_text name = {0}, parameters = {0};
    pxf_demangle(data, &name, &parameters);
    if (parameters.data)
        pxf_type_parse(parameters.data);
    pxf_demangle_type(data, &name);
    pxf_name_match(data, "a::b<c>", file_names[0]);
    pxf_numbers_parse(data, NULL, &name);
    bool understood = name.length > 0;
    pxf_text_free(&name);
    pxf_text_free(&parameters);
    return !understood;
}

/* The input is an entry but for its checksum, which would stop nearly every one. */
static int read_entry(char *data, size_t length)
{
    if (memchr(data, '/', length))
        return PXF_ERROR_FILE;
    const uint64_t checksum = pxf_hash(data, length);
    pxf_text entry = {0};
    pxf_product product = {0};
    pxf_text_append(&entry, (const char *)&checksum, sizeof checksum);
    pxf_text_append(&entry, data, length);
    bool whole = pxf_cache_decode(&entry, &(pxf_text){.data = "key", .length = 3}, &product);
    if (whole && product.manifest.data) {
        pxf_interface interface = {0};
        pxf_interface_read_manifest(&interface, product.manifest.data, 0);
        pxf_interface_free(&interface);
    }
    pxf_product_free(&product);
    pxf_text_free(&entry);
    return !whole;
}

const parser parsers[] = {
#if PXF_WITH_VIPS
    {"chunks", read_chunks},
#endif
#if PXF_WITH_FFMPEG
    {"exr", read_exr},
#endif
    {"netpbm", read_netpbm},
    {"tiff", read_tiff},
    {"paths", read_paths},
    {"chain", read_chain},
    {"cube", read_cube},
    {"filter", read_filter},
    {"ptx", read_binary},
    {"binary", read_binary},
    {"source", read_source},
    {"rewrite", read_for_emulator},
    {"names", read_names},
    {"cache", read_entry},
    {0},
};

int parser_try(const parser *chosen, const void *data, size_t length)
{
    char *copy = calloc(1, length + 1);
    if (!copy)
        return PXF_ERROR_MEMORY;
    int refused = chosen->read(memcpy(copy, data, length), length);
    free(copy);
    return refused;
}
