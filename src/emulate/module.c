/* Loads a compiled module, which is a shared library, from memory. */
#include "emulate/emulator.h"
#include "jit/lexer.h"

#include <dlfcn.h>
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { DEFAULT_SHARED_LIMIT = 48 * 1024 };

bool pxf_emu_is_image(const void *image)
{
    const Elf64_Ehdr *header = image;
    return strncmp(image, ELFMAG, SELFMAG) == 0 && header->e_type == ET_DYN && header->e_machine != EM_CUDA;
}

static const Elf64_Shdr *sections_of(const char *image)
{
    return (const Elf64_Shdr *)(image + ((const Elf64_Ehdr *)image)->e_shoff);
}

static int section_count(const char *image)
{
    return ((const Elf64_Ehdr *)image)->e_shnum;
}

static size_t image_bytes(const char *image)
{
    const Elf64_Shdr *sections = sections_of(image);
    size_t bytes = (const char *)(sections + section_count(image)) - image;
    for (int i = 0; i < section_count(image); i++)
        if (sections[i].sh_type != SHT_NOBITS)
            bytes = PXF_MAX(bytes, sections[i].sh_offset + sections[i].sh_size);
    return bytes;
}

void pxf_emu_drop_initialisers(char *image)
{
    for (int i = 0; i < section_count(image); i++) {
        const Elf64_Shdr *section = &sections_of(image)[i];
        if (section->sh_type != SHT_DYNAMIC)
            continue;
        for (Elf64_Dyn *entry = (Elf64_Dyn *)(image + section->sh_offset); entry->d_tag != DT_NULL; entry++)
            if (entry->d_tag == DT_INIT_ARRAYSZ)
                entry->d_un.d_val = 0;
    }
}

static pxf_status open_library(const char *image, pxf_emu_loaded *module)
{
    PXF_TRY(pxf_shared_object_load(image, image_bytes(image), &module->object));
    module->table = pxf_library_symbol(module->object.library, PXF_EMU_MODULE);
    Dl_info found;
    if (!module->table || !dladdr(module->table, &found))
        return pxf_fail(PXF_ERROR_COMPILE, "this shared library is not a module of kernels");
    module->base = found.dli_fbase;
    return PXF_OK;
}

static pxf_status list_exports(pxf_emu_loaded *module)
{
    for (;;) {
        char name[sizeof PXF_EMU_EXPORT + 12];
        snprintf(name, sizeof name, PXF_EMU_EXPORT "%d", module->export_count);
        const struct pxf_emu_export *export = pxf_library_symbol(module->object.library, name);
        if (!export)
            return PXF_OK;
        pxf_emu_function *function = PXF_APPEND(module->exports, module->export_count);
        if (!function)
            return PXF_ERROR_MEMORY;
        *function = (pxf_emu_function){.export = export, .module = module};
    }
}

/* A variable's own name is the last in its mangled one that is preceded by its length. */
static void name_symbol(const char *mangled, pxf_emu_symbol *symbol)
{
    const char *name = mangled;
    long length = (long)strlen(mangled);
    for (const char *at = strncmp(mangled, "_Z", 2) == 0 ? mangled : ""; *at;) {
        char *after;
        const long claimed = *at > '0' && *at <= '9' ? strtol(at, &after, 10) : 0;
        if (claimed > 0 && claimed <= (long)strlen(after) && *after != 'E' && strcmp(after, "_") != 0) {
            name = after;
            length = claimed;
            at = after + claimed;
        } else {
            at++;
        }
    }
    snprintf(symbol->name, sizeof symbol->name, "%.*s", (int)length, name);
}

static pxf_status add_symbol(pxf_emu_loaded *module, pxf_emu_symbol symbol, const char *mangled)
{
    pxf_emu_symbol *added = PXF_APPEND(module->symbols, module->symbol_count);
    if (!added)
        return PXF_ERROR_MEMORY;
    *added = symbol;
    name_symbol(mangled, added);
    const pxf_token name = {.text = added->name, .length = (int)strlen(added->name)};
    added->declared = *mangled && !strstr(mangled, "pxf_emu") && strncmp(mangled, "_ZGV", 4) != 0 &&
                      !pxf_token_is(&name, "threadIdx blockIdx blockDim gridDim __tls_guard");
    return PXF_OK;
}

/* The mangled name of `void PXF_EMU_TYPE<index>(T *)` ends with that of T. */
static void note_type(const char *function, pxf_emu_loaded *module)
{
    const char *marker = strstr(function, PXF_EMU_TYPE);
    char *rest = NULL;
    const long index = marker ? strtol(marker + strlen(PXF_EMU_TYPE), &rest, 10) : -1;
    if (index >= 0 && index < module->export_count && *rest == 'P')
        module->exports[index].type = rest + 1;
}

static pxf_status list_variables(const char *image, const Elf64_Shdr *table, pxf_emu_loaded *module)
{
    const Elf64_Sym *symbols = (const Elf64_Sym *)(image + table->sh_offset);
    const char *names = image + sections_of(image)[table->sh_link].sh_offset;
    const size_t count = table->sh_size / sizeof *symbols;
    ptrdiff_t dynamic_shared = 0;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(names + symbols[i].st_name, PXF_EMU_SHARED) == 0) {
            dynamic_shared = (ptrdiff_t)symbols[i].st_value;
            module->has_dynamic_shared = symbols[i].st_size == PXF_EMU_MAX_SHARED;
        }
    }
    for (size_t i = 0; i < count; i++) {
        const char *name = names + symbols[i].st_name;
        const int type = ELF64_ST_TYPE(symbols[i].st_info);
        if (type == STT_FUNC)
            note_type(name, module);
        if ((type != STT_TLS && type != STT_OBJECT) || symbols[i].st_size == 0 ||
            strcmp(name, PXF_EMU_SHARED) == 0)
            continue;
        const ptrdiff_t origin = type == STT_TLS ? -dynamic_shared : (ptrdiff_t)module->base;
        PXF_TRY(add_symbol(module,
                           (pxf_emu_symbol){.place = origin + (ptrdiff_t)symbols[i].st_value,
                                            .bytes = symbols[i].st_size,
                                            .shared = type == STT_TLS},
                           name));
    }
    return PXF_OK;
}

/* Literals have no symbols, so each constant section counts as one. */
static pxf_status list_symbols(const char *image, pxf_emu_loaded *module)
{
    for (int i = 0; i < section_count(image); i++) {
        const Elf64_Shdr *section = &sections_of(image)[i];
        if (section->sh_type == SHT_SYMTAB)
            PXF_TRY(list_variables(image, section, module));
        if (section->sh_type == SHT_PROGBITS &&
            (section->sh_flags & (SHF_ALLOC | SHF_WRITE | SHF_EXECINSTR)) == SHF_ALLOC)
            PXF_TRY(add_symbol(module,
                               (pxf_emu_symbol){.place = (ptrdiff_t)(module->base + section->sh_addr),
                                                .bytes = section->sh_size,
                                                .read_only = true},
                               ""));
    }
    return PXF_OK;
}

/* Which kernel uses which array is not known, so only a kernel that is alone is charged for them. */
static void count_static_shared(pxf_emu_loaded *module)
{
    int kernels = 0, bytes = 0;
    for (int i = 0; i < module->export_count; i++)
        kernels += module->exports[i].export->entry != NULL;
    for (int i = 0; i < module->symbol_count; i++)
        bytes += module->symbols[i].shared && module->symbols[i].declared ? (int)module->symbols[i].bytes : 0;
    for (int i = 0; i < module->export_count; i++) {
        module->exports[i].static_shared = kernels == 1 ? bytes : 0;
        module->exports[i].shared_limit = DEFAULT_SHARED_LIMIT - module->exports[i].static_shared;
    }
}

pxf_status pxf_emu_load(const void *image, pxf_emu_loaded **module)
{
    pxf_emu_loaded *loaded = calloc(1, sizeof *loaded);
    if (!loaded)
        return pxf_out_of_memory();
    pxf_status status = open_library(image, loaded);
    if (status == PXF_OK)
        status = list_exports(loaded);
    if (status == PXF_OK)
        status = list_symbols(image, loaded);
    if (status == PXF_OK)
        count_static_shared(loaded);
    else
        pxf_emu_unload(loaded);
    *module = status == PXF_OK ? loaded : NULL;
    return status;
}

void pxf_emu_unload(pxf_emu_loaded *module)
{
    pxf_shared_object_unload(&module->object);
    free(module->exports);
    free(module->symbols);
    free(module);
}

static void add_manifest_line(const pxf_emu_loaded *module, int index, const char *kind, long unit,
                              pxf_text *manifest)
{
    const struct pxf_emu_export *export = module->exports[index].export;
    const char *type = module->exports[index].type;
    pxf_text_print(manifest, "%.8s\t%ld\t" PXF_EMU_EXPORT "%d\t%s\t%s\t", export->entry ? "kernel" : kind,
                   unit, index, export->name, type ? type : "");
    for (int i = 0; export->entry && export->parameters[i].size; i++)
        pxf_text_print(manifest, "%u ", export->parameters[i].size);
    if (!export->entry)
        pxf_text_print(manifest, "%zu", export->size);
    pxf_text_add(manifest, "\n");
}

pxf_status pxf_emu_write_manifest(const char *image, const char *listing, pxf_text *manifest)
{
    pxf_emu_loaded *module;
    PXF_TRY(pxf_emu_load(image, &module));
    for (int i = 0; i < module->export_count; i++, listing = strchr(listing, '\n') + 1) {
        const struct pxf_emu_export *export = module->exports[i].export;
        const long unit = strtol(strchr(listing, '\t'), NULL, 10);
        int first = 0; /* a template may be instantiated twice */
        while (first < i &&
               !(export->entry && export->parameters == module->exports[first].export->parameters))
            first++;
        if (first == i)
            add_manifest_line(module, i, listing, unit, manifest);
        if (strncmp(listing, "instance", strlen("instance")) == 0)
            pxf_text_print(manifest, "instance\t%ld\t" PXF_EMU_EXPORT "%d\t%s\n", unit, first, export->name);
    }
    pxf_emu_unload(module);
    return pxf_text_status(manifest);
}
