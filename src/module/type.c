/* Classifying types by their spelling. */
#include "module/type.h"

#include "jit/lexer.h"

#include <ctype.h>
#include <string.h>

static const struct {
    const char *names;
    pxf_parameter_kind kind;
    int bytes;
} numbers[] = {
    {"char int8_t", PXF_PARAMETER_SIGNED, 1},
    {"uchar uint8_t", PXF_PARAMETER_UNSIGNED, 1},
    {"short int16_t", PXF_PARAMETER_SIGNED, 2},
    {"ushort uint16_t char16_t", PXF_PARAMETER_UNSIGNED, 2},
    {"int int32_t wchar_t", PXF_PARAMETER_SIGNED, 4},
    {"uint uint32_t char32_t", PXF_PARAMETER_UNSIGNED, 4},
    {"long longlong int64_t ptrdiff_t", PXF_PARAMETER_SIGNED, 8},
    {"ulong ulonglong uint64_t size_t", PXF_PARAMETER_UNSIGNED, 8},
    {"bool", PXF_PARAMETER_BOOL, 1},
    {"__half half _Float16", PXF_PARAMETER_FLOAT, 2},
    {"float", PXF_PARAMETER_FLOAT, 4},
    {"double", PXF_PARAMETER_FLOAT, 8},
};

static bool read_number(const pxf_token *word, int lanes, pxf_type *type)
{
    for (int i = 0; i < PXF_COUNT(numbers); i++)
        if (pxf_token_is(word, numbers[i].names)) {
            type->element = numbers[i].kind;
            type->element_bytes = numbers[i].bytes;
            type->lanes = lanes;
            return true;
        }
    return false;
}

/* A number, a vector or an object of CUDA's. */
static void read_name(pxf_token word, pxf_type *type)
{
    char last = word.text[word.length - 1];
    if (read_number(&word, 1, type)) {
        type->kind = type->element;
    } else if (pxf_token_is(&word, "cudaTextureObject_t CUtexObject")) {
        type->kind = PXF_PARAMETER_TEXTURE;
    } else if (pxf_token_is(&word, "cudaSurfaceObject_t CUsurfObject")) {
        type->kind = PXF_PARAMETER_SURFACE;
    } else if (pxf_token_is(&word, "dim3")) {
        read_number(&(pxf_token){.text = "uint", .length = 4, .kind = PXF_TOKEN_WORD}, 3, type);
    } else if (last >= '1' && last <= '4') {
        word.length--;
        read_number(&word, last - '0', type);
    }
}

static size_t word_length(const char *at)
{
    size_t length = 0;
    while (isalnum((unsigned char)at[length]) || at[length] == '_')
        length++;
    return length;
}

pxf_type pxf_type_parse(const char *spelled)
{
    pxf_type type = {.kind = PXF_PARAMETER_STRUCT};
    pxf_token name = {.text = "int", .length = 3, .kind = PXF_TOKEN_WORD};
    int stars = 0, angles = 0;
    bool is_unsigned = false, is_const = false;
    for (const char *at = spelled; *at && *at != '['; at += PXF_MAX(word_length(at), 1)) {
        pxf_token word = {.text = at, .length = (int)word_length(at), .kind = PXF_TOKEN_WORD};
        angles += (*at == '<') - (*at == '>');
        stars += !angles && *at == '*';
        if (angles || stars || !word.length)
            continue;
        is_const |= pxf_token_is(&word, "const");
        is_unsigned |= pxf_token_is(&word, "unsigned");
        if (!pxf_token_is(&word, "const volatile unsigned signed int struct"))
            name = word;
    }
    if (stars < 2)
        read_name(name, &type);
    if (is_unsigned && type.kind == PXF_PARAMETER_SIGNED)
        type.kind = type.element = PXF_PARAMETER_UNSIGNED;
    if (strncmp(spelled, "texture<", 8) == 0)
        type.kind = PXF_PARAMETER_TEXTURE;
    if (stars)
        type.kind = PXF_PARAMETER_POINTER;
    type.read_only = is_const && stars == 1;
    return type;
}

size_t pxf_type_item_length(const char *list)
{
    size_t length = 0;
    for (int depth = 0; list[length]; length++) {
        depth += (strchr("<([", list[length]) != NULL) - (strchr(">)]", list[length]) != NULL);
        if (depth < 0 || (depth == 0 && list[length] == ','))
            break;
    }
    return length;
}
