/* Keeps what kernels need and drops the rest. Host code then needs neither CUDA's headers nor its libraries,
 * and the compiler sees only the part of the device headers that is used. Need is judged by name, which errs
 * toward keeping.
 *
 * A file that calls CUDA from the host is one for nvcc, where whatever has no qualifier is host code. In any
 * other, as for NVRTC, it may be device code. */
#include "emulate/source.h"

#include <string.h>

#define DEVICE_QUALIFIERS "__global__ __device__ __constant__ __managed__ __shared__"

/* Whether the word looks like part of a host API of CUDA's (cudaMalloc, cuInit, CUmodule), and is not
 * declared. */
static bool is_host_api(const pxf_emu_source *source, int at)
{
    static const char prefixes[][8] = {"cuda", "cu",   "cublas", "cufft", "curand", "cudnn", "npp",
                                       "nppi", "npps", "Npp",    "Nppi",  "nvrtc",  "nvtx"};
    const pxf_token *token = &source->tokens.at[at];
    const pxf_emu_word *word = pxf_emu_word_at(source, at);
    if (token->kind != PXF_TOKEN_WORD || word->declared ||
        source->notes[word->first - 1].origin != PXF_EMU_USER)
        return false;
    for (int i = 0; i < PXF_COUNT(prefixes); i++) {
        const int length = (int)strlen(prefixes[i]);
        if (token->length > length && memcmp(token->text, prefixes[i], length) == 0 &&
            token->text[length] >= 'A' && token->text[length] <= 'Z')
            return true;
    }
    return token->length > 2 && memcmp(token->text, "CU", 2) == 0 && token->text[2] >= 'a';
}

/* What the token asks for that the CPU lacks, or NULL. */
static const char *unsupported(const pxf_emu_source *source, int at)
{
    if (pxf_emu_is(source, at, "<<<"))
        return "a launch with <<<>>>";
    if (!pxf_emu_is(source, at + 1, ":: ;"))
        return NULL;
    return pxf_emu_is(source, at, "wmma nvcuda") ? "tensor-core code (wmma)"
           : pxf_emu_is(source, at, "thrust")    ? "Thrust"
                                                 : NULL;
}

static int head_end(const pxf_emu_declaration *declaration)
{
    return declaration->body >= 0 ? declaration->body : declaration->last;
}

static bool head_has(const pxf_emu_source *source, const pxf_emu_declaration *declaration,
                     const char *choices)
{
    return pxf_emu_find(source, declaration->first, head_end(declaration), choices) >= 0;
}

/* Marks what the source declares, and says whether it calls CUDA from the host. */
static bool survey(pxf_emu_source *source)
{
    for (int i = 0; i < source->declaration_count; i++) {
        const pxf_emu_declaration *declaration = &source->declarations[i];
        for (int at = declaration->specifiers, name;
             (name = pxf_emu_next_declarator(source, &at, head_end(declaration))) >= 0;)
            pxf_emu_word_at(source, name)->declared = true;
    }
    bool found = false;
    for (int at = 0; at < source->tokens.count; at++) {
        if (source->notes[at].origin != PXF_EMU_USER)
            continue;
        int cursor = at;
        const int name = pxf_emu_is(source, at, "__device__")
                             ? pxf_emu_next_declarator(source, &cursor, source->tokens.count)
                             : -1;
        if (name >= 0)
            pxf_emu_word_at(source, name)->on_device = true;
        found |= pxf_emu_is(source, at, "<<< thrust") ||
                 (is_host_api(source, at) &&
                  (pxf_emu_is(source, at + 1, "( *") || pxf_emu_is_word(source, at + 1)));
    }
    return found;
}

static void refuse_body(pxf_emu_source *source, int brace, bool is_host_code)
{
    const int end = pxf_emu_partner(source, brace);
    for (int at = brace + 1; at < end; at++) {
        const char *what = is_host_code ? "host code" : unsupported(source, at);
        if (what) {
            pxf_emu_remove(source, brace + 1, end - 1);
            pxf_text_print(pxf_emu_before(source, at), "pxf_emu::refuse(\"%s\");", what);
            return;
        }
    }
}

/* Empties a function, or those member functions of a class, that cannot be compiled for the CPU. */
static void refuse_bodies(pxf_emu_source *source, const pxf_emu_declaration *declaration)
{
    if (declaration->body >= 0) {
        refuse_body(source, declaration->body, false);
        return;
    }
    bool on_device = false;
    for (int at = declaration->first; at <= declaration->last; at++) {
        on_device = pxf_emu_is(source, at, DEVICE_QUALIFIERS " constexpr") ||
                    (on_device && !pxf_emu_is(source, at, ";"));
        if (pxf_emu_is(source, at, "{") && pxf_emu_is(source, at - 1, ") } const noexcept override")) {
            refuse_body(source, at, source->for_nvcc && !on_device);
            at = pxf_emu_partner(source, at);
            on_device = false;
        }
    }
}

static bool uses_missing_names(const pxf_emu_source *source, int first, int end)
{
    for (int at = first; at < end; at++)
        if (unsupported(source, at) || is_host_api(source, at))
            return true;
    return false;
}

/* Whether the declaration goes even if something says its name. */
static bool is_host_code(const pxf_emu_source *source, const pxf_emu_declaration *declaration)
{
    if (source->notes[declaration->first].origin != PXF_EMU_USER ||
        head_has(source, declaration, "__global__"))
        return false;
    const bool is_class = declaration->kind != PXF_EMU_FUNCTION && declaration->name >= 0;
    if (declaration->kind == PXF_EMU_OTHER || is_class)
        return head_has(source, declaration, "using namespace") &&
               uses_missing_names(source, declaration->first, declaration->last);
    if (!source->for_nvcc || head_has(source, declaration, "enum"))
        return false;
    if (head_has(source, declaration, DEVICE_QUALIFIERS))
        return declaration->kind == PXF_EMU_FUNCTION && head_has(source, declaration, "thrust");
    if (uses_missing_names(source, declaration->first, declaration->last))
        return true;
    if (declaration->kind == PXF_EMU_VARIABLE)
        return !head_has(source, declaration, "const constexpr struct class union");
    /* A definition need not repeat the qualifier of its declaration. `const dim3 shape(16, 16);` comes here
     * too. */
    return !pxf_emu_word_at(source, declaration->name)->on_device &&
           !head_has(source, declaration, declaration->body < 0 ? "const constexpr" : "constexpr");
}

/* Whether the declaration is kept though nothing says its name. */
static bool is_root(const pxf_emu_source *source, const pxf_emu_declaration *declaration)
{
    const int first = declaration->first;
    if (pxf_emu_is(source, declaration->name, "operator") ||
        head_has(source, declaration, DEVICE_QUALIFIERS " enum static_assert"))
        return true;
    for (int at = first; source->notes[first].origin == PXF_EMU_BUILT_IN && at < head_end(declaration); at++)
        if (pxf_emu_is(source, at, "weak"))
            return true;
    return pxf_emu_is(source, first, "using") && pxf_emu_is(source, first + 1, "namespace");
}

static bool is_needed_name(const pxf_emu_source *source, int name)
{
    const pxf_emu_word *word = pxf_emu_word_at(source, name);
    return word->needed || (word->said_by_system && source->notes[name].origin == PXF_EMU_BUILT_IN);
}

static bool is_needed(const pxf_emu_source *source, const pxf_emu_declaration *declaration)
{
    if (declaration->name >= 0 && is_needed_name(source, declaration->name))
        return true;
    if (declaration->kind == PXF_EMU_FUNCTION ||
        (declaration->kind == PXF_EMU_OTHER && pxf_emu_is(source, declaration->last - 1, "}")))
        return false;
    for (int at = declaration->specifiers, name;
         (name = pxf_emu_next_declarator(source, &at, declaration->last)) >= 0;)
        if (is_needed_name(source, name))
            return true;
    return false;
}

/* Returns false for host code. */
static bool keep(pxf_emu_source *source, pxf_emu_declaration *declaration)
{
    if (is_host_code(source, declaration))
        return false;
    declaration->kept = true;
    if (source->notes[declaration->first].origin == PXF_EMU_USER)
        refuse_bodies(source, declaration);
    for (int at = declaration->first; at <= declaration->last; at++)
        pxf_emu_word_at(source, at)->needed |= !source->notes[at].removed;
    return true;
}

void pxf_emu_prune(pxf_emu_source *source)
{
    /* What the rewriter's insertions name. */
    static const char inserted[][16] = {
        "export_kernel", "export_variable", "this_module",   "refuse", "in_step", "poll",
        "via",           "implicit",        "__assert_fail", "uchar3", "uchar4",  "ushort4",
        "float2",        "float3",          "float4"};
    for (int i = 0; i < PXF_COUNT(inserted); i++)
        pxf_emu_find_word(source, inserted[i], (int)strlen(inserted[i]))->needed = true;
    source->for_nvcc = survey(source);
    pxf_emu_declaration *const all = source->declarations;
    for (int i = 0; i < source->declaration_count; i++)
        if (is_root(source, &all[i]))
            keep(source, &all[i]);
    for (bool grew = true; grew;) {
        grew = false;
        for (int i = source->declaration_count - 1; i >= 0; i--)
            grew |= !all[i].kept && is_needed(source, &all[i]) && keep(source, &all[i]);
    }
    for (int i = 0; i < source->declaration_count; i++)
        if (!all[i].kept)
            pxf_emu_remove(source, all[i].first, all[i].last);
}
