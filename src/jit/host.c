/* Compiling with the system's compilers. */
#include "jit/host.h"

#include "core/context.h"

#include <string.h>

static const size_t largest_product = (size_t)1 << 30;

static const struct {
    const char *variable, *names[3], *advice;
} compilers[] = {
    [PXF_LANGUAGE_C] = {"PIXFUSE_CC",
                        {"cc", "gcc", "clang"},
                        "no C compiler was found; install gcc or clang"},
    [PXF_LANGUAGE_CXX] = {"PIXFUSE_CXX", {"g++", "c++", "clang++"}, "no C++ compiler was found; install g++"},
    [PXF_LANGUAGE_CUDA] = {"PIXFUSE_NVCC",
                           {"nvcc", "/usr/local/cuda/bin/nvcc", "/opt/cuda/bin/nvcc"},
                           "nvcc was not found; install the CUDA toolkit"},
};

pxf_status pxf_compiler_find(pxf_language language, pxf_path path)
{
    const char *variable = compilers[language].variable, *chosen = pxf_environment(variable);
    if (chosen && !pxf_executable_find(chosen, path))
        return pxf_fail(PXF_ERROR_UNSUPPORTED, "%s is '%s', which is not a program", variable, chosen);
    if (chosen)
        return PXF_OK;
    const char *toolkit = language == PXF_LANGUAGE_CUDA ? pxf_environment("CUDA_HOME") : NULL;
    if (toolkit && pxf_path_print(path, "%s/bin/nvcc", toolkit) && pxf_is_file(path))
        return PXF_OK;
    for (int i = 0; i < PXF_COUNT(compilers[language].names); i++)
        if (pxf_executable_find(compilers[language].names[i], path))
            return PXF_OK;
    return pxf_fail(PXF_ERROR_UNSUPPORTED, "%s, or set %s", compilers[language].advice, variable);
}

/* Reads one word of a makefile's rule, and returns what follows it. */
static const char *read_word(const char *at, pxf_path word)
{
    size_t length = 0;
    for (; *at && !strchr(" \t\n", *at); at++) {
        if ((at[0] == '\\' && (at[1] == ' ' || at[1] == '#')) || (at[0] == '$' && at[1] == '$'))
            at++;
        if (length + 1 < sizeof(pxf_path))
            word[length++] = *at;
    }
    word[length] = '\0';
    return at + strspn(at, " \t\n");
}

pxf_status pxf_read_dependencies(const char *path, const char *folder, pxf_text *files)
{
    pxf_text rule = {0};
    pxf_status status = pxf_file_read(path, largest_product, &rule);
    for (const char *at = status == PXF_OK ? rule.data : ""; *at;) {
        pxf_path word;
        at = read_word(at, word);
        if (strncmp(word, folder, strlen(folder)) != 0 && pxf_is_file(word))
            pxf_text_print(files, "%s\n", word);
    }
    pxf_text_free(&rule);
    return status;
}

static pxf_status compile_in(const char *folder, const pxf_command *command, pxf_product *product)
{
    pxf_path input, output, rule;
    if (!pxf_path_print(input, "%s/%s", folder, command->file_name) ||
        !pxf_path_print(output, "%s/output", folder) || !pxf_path_print(rule, "%s/output.d", folder))
        return pxf_fail(PXF_ERROR_FILE, "%s: the path is too long", folder);
    const char *argv[PXF_MAX_FLAGS + 8] = {command->compiler, "-MD", "-MF", rule, "-o", output, input};
    for (int i = 0; command->flags[i]; i++) {
        if (i == PXF_MAX_FLAGS)
            return pxf_fail(PXF_ERROR_LIMIT, "a compiler takes at most %d options", PXF_MAX_FLAGS);
        argv[7 + i] = command->flags[i];
    }
    PXF_TRY(pxf_file_write(input, command->source, strlen(command->source)));
    PXF_TRY(pxf_spawn(argv, command->log));
    if (!pxf_is_file(output))
        return pxf_fail(PXF_ERROR_COMPILE, "%s", command->log->data);
    PXF_TRY(pxf_file_read(output, largest_product, &product->image));
    return pxf_read_dependencies(rule, folder, &product->files);
}

pxf_status pxf_command_run(const pxf_command *command, pxf_product *product)
{
    pxf_path folder;
    PXF_TRY(pxf_folder_create(folder));
    pxf_status status = compile_in(folder, command, product);
    pxf_folder_remove(folder);
    return status;
}

static pxf_status make_object(void *command, pxf_product *product)
{
    return pxf_command_run(command, product);
}

pxf_status pxf_host_compile(pxf_context *context, const char *source, const char *const *flags,
                            pxf_shared_object *object)
{
    pxf_path compiler;
    PXF_TRY(pxf_compiler_find(PXF_LANGUAGE_C, compiler));
    pxf_text key = {0}, log = {0};
    pxf_file_stamp(compiler, &key);
    pxf_key_add(&key, source);
    const char *all_flags[PXF_MAX_FLAGS + 4] = {"-shared", "-fPIC"};
    for (int i = 0; flags[i] && i <= PXF_MAX_FLAGS; i++) {
        all_flags[2 + i] = flags[i];
        pxf_key_add(&key, flags[i]);
    }
    pxf_command command = {compiler, "source.c", source, all_flags, &log};
    pxf_product product = {0};
    context->compiles++;
    pxf_status status = pxf_cache_get(context, &key, make_object, &command, &product);
    if (status == PXF_OK)
        status = pxf_shared_object_load(product.image.data, product.image.length, object);
    pxf_product_free(&product);
    pxf_text_free(&key);
    pxf_text_free(&log);
    return status;
}
