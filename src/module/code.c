/* From the user's files to images and an interface. */
#include "module/code.h"

#include "core/system.h"
#include "jit/nvrtc.h"
#include "module/source.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FILES = 256, LARGEST_FILE = 256 << 20, LONGEST_INSTANCE = 512 };

/* With `word` NULL, only makes the list. */
static pxf_status add_word(pxf_words *words, const char *word)
{
    const char **grown = realloc(words->at, (size_t)(words->count + 2) * sizeof *grown);
    if (!grown)
        return pxf_out_of_memory();
    words->at = grown;
    grown[words->count + 1] = NULL;
    grown[words->count] = word ? strdup(word) : NULL;
    if (word && !grown[words->count])
        return pxf_out_of_memory();
    words->count += word != NULL;
    return PXF_OK;
}

static void free_words(pxf_words *words)
{
    for (int i = 0; i < words->count; i++)
        free((char *)words->at[i]);
    free(words->at);
}

/* A relative folder must mean the same if the program later changes its own. */
static pxf_status add_folder(pxf_recipe *recipe, const char *folder)
{
    pxf_path resolved;
    return pxf_path_resolve(folder, resolved) ? add_word(&recipe->folders, resolved) : PXF_OK;
}

/* Includes and macros are ours to handle, wherever they are given. */
static pxf_status add_flag(pxf_recipe *recipe, const char *flag)
{
    if (flag[0] != '-' || !flag[1] || (strchr("ID", flag[1]) && !flag[2]))
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "the compiler flag '%.80s' must be one whole word, such as -std=c++20", flag);
    return flag[1] == 'I'   ? add_folder(recipe, flag + 2)
           : flag[1] == 'D' ? add_word(&recipe->defines, flag + 2)
                            : add_word(&recipe->flags, flag);
}

static pxf_status read_options(const pxf_module_options *options, pxf_recipe *recipe)
{
    pxf_words *lists[] = {&recipe->folders, &recipe->defines, &recipe->flags, &recipe->instances};
    for (int i = 0; i < PXF_COUNT(lists); i++)
        PXF_TRY(add_word(lists[i], NULL));
    for (const char *const *word = options->include_folders; word && *word; word++)
        PXF_TRY(add_folder(recipe, *word));
    for (const char *const *word = options->defines; word && *word; word++)
        PXF_TRY(add_word(&recipe->defines, *word));
    for (const char *const *word = options->flags; word && *word; word++)
        PXF_TRY(add_flag(recipe, *word));
    for (const char *const *word = options->instances; word && *word; word++)
        PXF_TRY(pxf_recipe_add_instance(recipe, *word));
    return PXF_OK;
}

static pxf_file_kind kind_of(const pxf_text *contents)
{
    return pxf_file_kind_of(contents->data, contents->length);
}

static pxf_status read_contents(const pxf_module_file *file, pxf_text *contents)
{
    if (file->data)
        pxf_text_append(contents, file->data, file->bytes ? file->bytes : strlen(file->data));
    else
        PXF_TRY(pxf_file_read(file->name, LARGEST_FILE, contents));
    PXF_TRY(pxf_text_status(contents));
    if (kind_of(contents) >= PXF_FILE_CUBIN)
        return PXF_OK;
    while (contents->length && !contents->data[contents->length - 1] && kind_of(contents) == PXF_FILE_PTX)
        contents->length--; /* as NVRTC gives it */
    if (!file->data && (strlen(contents->data) != contents->length || strchr(contents->data, '\r'))) {
        pxf_text_free(contents);
        PXF_TRY(pxf_file_read_text(file->name, LARGEST_FILE, contents));
    }
    if (strncmp(contents->data, "\xef\xbb\xbf", 3) == 0)
        memset(contents->data, ' ', 3);
    return contents->length ? PXF_OK : pxf_fail(PXF_ERROR_FILE, "%s is empty", file->name);
}

pxf_status pxf_recipe_read(const pxf_module_file *files, int count, const pxf_module_options *options,
                           pxf_recipe *recipe)
{
    if (count < 1 || count > MOST_FILES)
        return pxf_fail(count < 1 ? PXF_ERROR_ARGUMENT : PXF_ERROR_LIMIT, "a module is made of 1 to %d files",
                        MOST_FILES);
    PXF_TRY(read_options(options ? options : &(pxf_module_options){0}, recipe));
    recipe->contents = calloc((size_t)count, sizeof *recipe->contents);
    if (!recipe->contents)
        return pxf_out_of_memory();
    for (int i = 0; i < count; i++) {
        pxf_module_file file = files[i];
        if (!file.name && !file.data)
            return pxf_fail(PXF_ERROR_ARGUMENT, "a module's file needs a name or data");
        file.name = file.name ? file.name : "source.cu";
        PXF_TRY(add_word(&recipe->names, file.name));
        PXF_TRY(read_contents(&file, &recipe->contents[i]));
    }
    return PXF_OK;
}

void pxf_recipe_free(pxf_recipe *recipe)
{
    for (int i = 0; i < recipe->names.count; i++)
        pxf_text_free(&recipe->contents[i]);
    free(recipe->contents);
    pxf_words *lists[] = {&recipe->names, &recipe->folders, &recipe->defines, &recipe->flags,
                          &recipe->instances};
    for (int i = 0; i < PXF_COUNT(lists); i++)
        free_words(lists[i]);
}

/* The text may come from a chain, and goes into source: so it is one name, with only names and numbers in its
 * brackets. */
pxf_status pxf_recipe_add_instance(pxf_recipe *recipe, const char *text)
{
    const char *open = strchr(text, '<'), *at = text;
    for (int depth = 0; *at && (at <= open || depth > 0); at++) {
        if (!isalnum((unsigned char)*at) && !strchr(depth ? "_:<>, *-" : "_:<", *at))
            break;
        depth += (*at == '<') - (*at == '>');
    }
    if (!open || *at || at[-1] != '>' || at - text > LONGEST_INSTANCE)
        return pxf_fail(
            PXF_ERROR_ARGUMENT,
            "'%.80s' is not a template with names and numbers as its arguments, like blur<float, 3>", text);
    return add_word(&recipe->instances, text);
}

void pxf_recipe_remove_instance(pxf_recipe *recipe)
{
    pxf_words *words = &recipe->instances;
    free((char *)words->at[--words->count]);
    words->at[words->count] = NULL;
}

static pxf_status emulate(const pxf_recipe *recipe, const pxf_builder *builder, const pxf_source *sources,
                          pxf_code *code)
{
    pxf_unit units[MOST_FILES];
    for (int i = 0; i < code->image_count; i++) {
        if (!sources[i].files)
            return pxf_fail(PXF_ERROR_UNSUPPORTED,
                            "%s is a binary for the GPU; to run on the CPU, load its .cu source",
                            recipe->names.at[i]);
        units[i] = (pxf_unit){recipe->names.at[i], sources[i].folder[0] ? sources[i].folder : NULL,
                              sources[i].text.data};
    }
    pxf_words options = {0};
    pxf_status status = PXF_OK;
    for (int i = 0; i < recipe->folders.count + recipe->flags.count && status == PXF_OK; i++) {
        pxf_path option;
        bool is_folder = i < recipe->folders.count;
        pxf_path_print(option, "%s%s", is_folder ? "-I" : "",
                       is_folder ? recipe->folders.at[i] : recipe->flags.at[i - recipe->folders.count]);
        status = add_word(&options, option);
    }
    pxf_product product = {0};
    pxf_build build = {units,         code->image_count,    options.at,
                       options.count, recipe->instances.at, recipe->instances.count,
                       false};
    if (status == PXF_OK)
        status = builder->emulate(builder->emulator, &build, &product);
    if (status == PXF_OK && product.manifest.data)
        pxf_interface_read_manifest(&code->interface, product.manifest.data, 0);
    code->images[0] = product.image;
    product.image = (pxf_text){0};
    pxf_product_free(&product);
    free_words(&options);
    return status;
}

static pxf_status compile_unit(const pxf_recipe *recipe, const pxf_builder *builder, const pxf_source *source,
                               pxf_product *product)
{
    pxf_path nvrtc;
    if (!*builder->nvrtc)
        PXF_TRY(pxf_nvrtc_find(&(pxf_target){builder->architecture, builder->driver_version}, nvrtc));
    pxf_toolchain tools = {builder->context,      *builder->nvrtc ? builder->nvrtc : nvrtc,
                           builder->architecture, recipe->names.count > 1 && !builder->unlinked,
                           recipe->flags.at,      recipe->instances.at};
    return pxf_source_compile(source, &tools, product);
}

static pxf_status add_unit(const pxf_recipe *recipe, const pxf_builder *builder, const pxf_source *source,
                           int unit, pxf_code *code)
{
    pxf_product product = {0};
    pxf_text *image = &code->images[unit];
    if (!source->files)
        pxf_text_append(&product.image, recipe->contents[unit].data, recipe->contents[unit].length);
    pxf_status status =
        source->files ? compile_unit(recipe, builder, source, &product) : pxf_text_status(&product.image);
    *image = product.image;
    product.image = (pxf_text){0};
    if (status == PXF_OK)
        status = pxf_binary_read(&(pxf_binary){recipe->names.at[unit], unit, image->data, image->length},
                                 &code->interface);
    if (status == PXF_OK && product.manifest.data)
        pxf_interface_read_manifest(&code->interface, product.manifest.data, unit);
    pxf_product_free(&product);
    return status;
}

static pxf_status prepare_link(const pxf_recipe *recipe, pxf_code *code)
{
    pxf_interface *interface = &code->interface;
    code->relocatable = code->image_count > 1;
    for (int i = 0; i < interface->code_count; i++) {
        const pxf_code_kind *kind = &interface->codes[i];
        if (code->image_count > 1 && !kind->ptx_version && !kind->relocatable)
            return pxf_fail(PXF_ERROR_COMPILE,
                            "%s cannot be linked with other files; build it with nvcc -rdc=true",
                            recipe->names.at[kind->unit]);
        code->relocatable |= kind->relocatable;
    }
    PXF_TRY(pxf_link_check(interface, recipe->names.at));
    if (code->image_count > 1)
        pxf_link_separate(interface, code->images);
    return PXF_OK;
}

static pxf_status check_instances(const pxf_recipe *recipe, const pxf_source *sources)
{
    for (const char *const *instance = recipe->instances.at; *instance; instance++) {
        bool found = false;
        for (int i = 0; i < recipe->names.count && !found; i++)
            found = pxf_source_has_template(&sources[i], *instance);
        if (!found)
            return pxf_fail(PXF_ERROR_ARGUMENT, "%s has no kernel template for '%s'", recipe->names.at[0],
                            *instance);
    }
    return PXF_OK;
}

/* A binary's source stays zeroed. */
static pxf_status build(const pxf_recipe *recipe, const pxf_builder *builder, pxf_source *sources,
                        pxf_code *code)
{
    int count = recipe->names.count;
    for (int i = 0; i < count; i++)
        if (kind_of(&recipe->contents[i]) == PXF_FILE_SOURCE)
            PXF_TRY(pxf_source_open(recipe->names.at[i], recipe->contents[i].data, recipe->folders.at,
                                    recipe->defines.at, &sources[i]));
    PXF_TRY(check_instances(recipe, sources));
    if (builder->emulator)
        PXF_TRY(emulate(recipe, builder, sources, code));
    for (int i = 0; i < count && !builder->emulator; i++)
        PXF_TRY(add_unit(recipe, builder, &sources[i], i, code));
    if (!builder->emulator && !builder->unlinked)
        PXF_TRY(prepare_link(recipe, code));
    pxf_interface_sort(&code->interface);
    for (int i = 0; i < count; i++)
        pxf_source_annotate(&sources[i], i, &code->interface);
    return pxf_interface_finish(&code->interface, recipe->names.at);
}

pxf_status pxf_code_build(const pxf_recipe *recipe, const pxf_builder *builder, pxf_code *code)
{
    int count = recipe->names.count;
    pxf_source *sources = calloc((size_t)count, sizeof *sources);
    code->images = calloc((size_t)count, sizeof *code->images);
    code->image_count = code->images ? count : 0;
    pxf_status status = sources && code->images ? build(recipe, builder, sources, code) : pxf_out_of_memory();
    for (int i = 0; sources && i < count; i++)
        pxf_source_close(&sources[i]);
    free(sources);
    return status;
}

void pxf_code_free(pxf_code *code)
{
    for (int i = 0; i < code->image_count; i++)
        pxf_text_free(&code->images[i]);
    free(code->images);
    pxf_interface_free(&code->interface);
}
