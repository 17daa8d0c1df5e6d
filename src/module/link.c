/* What is checked and mended before files are linked. NVIDIA's linker lets duplicates pass, and cannot tell
 * apart what is static in two files. */
#include "module/binary.h"

#include <string.h>

bool pxf_link_is_provided(const char *symbol)
{
    static const char *const provided[] = {"vprintf", "malloc", "free"};
    for (int i = 0; i < PXF_COUNT(provided); i++)
        if (strcmp(symbol, provided[i]) == 0)
            return true;
    return symbol[0] == '.' || strncmp(symbol, "__", 2) == 0;
}

/* A definition of the symbol that other units can see, among the first `count` names. */
static const pxf_link_name *find_definition(const pxf_interface *interface, int count, const char *symbol)
{
    for (const pxf_link_name *name = interface->link_names; name < interface->link_names + count; name++)
        if ((name->linkage == PXF_DEFINED || name->linkage == PXF_WEAK) &&
            strcmp(name->id.symbol, symbol) == 0)
            return name;
    return NULL;
}

pxf_status pxf_link_check(const pxf_interface *interface, const char *const *files)
{
    for (int i = 0; i < interface->link_name_count; i++) {
        const pxf_link_name *name = &interface->link_names[i], *other;
        const char *file = files[name->id.unit];
        if (name->linkage == PXF_DEFINED && name->id.unit > 0) {
            other = find_definition(interface, i, name->id.symbol);
            if (other && other->linkage == PXF_DEFINED)
                return pxf_fail(PXF_ERROR_COMPILE,
                                "'%s' is defined in both %s and %s; make it static, or extern in one of them",
                                name->id.name, files[other->id.unit], file);
        } else if (name->linkage == PXF_NEEDED && !pxf_link_is_provided(name->id.symbol)) {
            other = find_definition(interface, interface->link_name_count, name->id.symbol);
            if (!other)
                return pxf_fail(PXF_ERROR_COMPILE,
                                "%s: '%s' is unresolved; link it with the file that defines it", file,
                                name->id.name);
            if (name->bytes && name->bytes != other->bytes)
                return pxf_fail(PXF_ERROR_COMPILE, "'%s' has %zu bytes in %s, but %zu in %s", name->id.name,
                                name->bytes, file, other->bytes, files[other->id.unit]);
        }
    }
    return PXF_OK;
}

static int count_symbol(const pxf_interface *interface, const char *symbol)
{
    int count = 0;
    for (int i = 0; i < interface->link_name_count; i++)
        count += strcmp(interface->link_names[i].id.symbol, symbol) == 0;
    return count;
}

/* Changes the last two characters until no one has the symbol. */
static bool vary(const pxf_interface *interface, char *symbol)
{
    static const char letters[] = "ZYXWVUTSRQPONMLKJIHGFEDCBAzyxwvutsrqponmlkjihgfedcba";
    size_t length = strlen(symbol), choices = strlen(letters);
    for (size_t i = 0; i < (length > 1 ? choices * choices : choices); i++) {
        symbol[length - 1] = letters[i % choices];
        if (i >= choices)
            symbol[length - 2] = letters[i / choices];
        if (!count_symbol(interface, symbol))
            return true;
    }
    return false;
}

void pxf_link_separate(pxf_interface *interface, pxf_text *images)
{
    for (int i = 0; i < interface->link_name_count; i++) {
        const pxf_link_name *name = &interface->link_names[i];
        const char *symbol = name->id.symbol;
        pxf_text *image = &images[name->id.unit];
        if (name->linkage != PXF_LOCAL || strchr("$.", *symbol) || strncmp(symbol, "__", 2) == 0 ||
            count_symbol(interface, symbol) < 2 ||
            pxf_file_kind_of(image->data, image->length) == PXF_FILE_FATBIN)
            continue;
        char *fresh = (char *)pxf_interface_keep(interface, symbol, strlen(symbol));
        if (*fresh && vary(interface, fresh)) {
            pxf_binary_rename(image->data, image->length, symbol, fresh);
            memcpy((char *)symbol, fresh, strlen(fresh) + 1); /* its kernel or variable shares this string */
        }
    }
}
