/* Keeps what kernels need and drops the rest. Host code then needs neither CUDA's headers nor its libraries,
 * and the compiler sees only the part of the device headers that is used. Need is judged by name, which errs
 * toward keeping. */
#include "emulate/source.h"

#include <string.h>

#define DEVICE_QUALIFIERS "__global__ __device__ __constant__ __managed__ __shared__"

/* Whether the word looks like part of a host API of CUDA's: cudaMalloc, cuInit, CUmodule, cublasSgemm. */
static bool is_host_api(const pxf_emu_source *source, int at)
{
    static const char prefixes[][8] = {"cuda", "cu",   "cublas", "cufft", "curand", "cudnn",
                                       "npp",  "nppi", "npps",   "nvrtc", "nvtx",   "CU_"};
    const pxf_token *token = &source->tokens.at[at];
    if (source->notes[pxf_emu_word_at(source, at)->first - 1].origin != PXF_EMU_USER)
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
static const char *unsupported(const pxf_emu_source *source, int at, bool on_device)
{
    if (pxf_emu_is(source, at, "<<<"))
        return "a launch with <<<>>>";
    if (pxf_emu_is(source, at + 1, "::") && pxf_emu_is(source, at, "wmma nvcuda"))
        return "tensor-core code (wmma)";
    if (pxf_emu_is(source, at + 1, "::") && pxf_emu_is(source, at, "thrust"))
        return "Thrust";
    return !on_device && pxf_emu_is_word(source, at) && is_host_api(source, at) ? "host code" : NULL;
}

static void refuse_body(pxf_emu_source *source, int brace, bool on_device)
{
    const int end = pxf_emu_partner(source, brace);
    for (int at = brace + 1; at < end; at++) {
        const char *what = unsupported(source, at, on_device);
        if (what) {
            pxf_emu_remove(source, brace + 1, end - 1);
            pxf_text_print(pxf_emu_before(source, at), "pxf_emu::refuse(\"%s\");", what);
            return;
        }
    }
}

/* Empties the functions and member functions of a declaration that cannot be compiled for the CPU. */
static void refuse_bodies(pxf_emu_source *source, const pxf_emu_declaration *declaration)
{
    bool on_device = false;
    for (int at = declaration->first; at <= declaration->last; at++) {
        on_device = pxf_emu_is(source, at, DEVICE_QUALIFIERS) || (on_device && !pxf_emu_is(source, at, ";"));
        if (at == declaration->body ||
            (pxf_emu_is(source, at, "{") && pxf_emu_is(source, at - 1, ") } const noexcept override"))) {
            refuse_body(source, at, on_device);
            at = pxf_emu_partner(source, at);
            on_device = false;
        }
    }
}

static bool says(const pxf_emu_source *source, int first, int end, const char *choices)
{
    for (int at = first; at < end; at++)
        if (pxf_emu_is(source, at, choices))
            return true;
    return false;
}

static bool is_needed_name(const pxf_emu_source *source, int name)
{
    const pxf_emu_word *word = pxf_emu_word_at(source, name);
    return word->needed || (word->said_by_system && source->notes[name].origin == PXF_EMU_BUILT_IN);
}

/* Whether the declaration is kept though nothing says its name. */
static bool is_root(const pxf_emu_source *source, const pxf_emu_declaration *declaration)
{
    const int first = declaration->first,
              end = declaration->body >= 0 ? declaration->body : declaration->last;
    if (pxf_emu_find(source, first, end, "__global__") >= 0)
        return true;
    if (source->notes[first].origin == PXF_EMU_USER && says(source, first, end, "thrust nvcuda"))
        return false;
    if (pxf_emu_is(source, declaration->name, "operator") ||
        pxf_emu_find(source, first, end, DEVICE_QUALIFIERS " enum static_assert") >= 0)
        return true;
    if (source->notes[first].origin == PXF_EMU_BUILT_IN)
        return says(source, first, end, "weak");
    return pxf_emu_is(source, first, "using") && pxf_emu_is(source, first + 1, "namespace");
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

static void keep(pxf_emu_source *source, pxf_emu_declaration *declaration)
{
    declaration->kept = true;
    if (source->notes[declaration->first].origin == PXF_EMU_USER)
        refuse_bodies(source, declaration);
    for (int at = declaration->first; at <= declaration->last; at++)
        pxf_emu_word_at(source, at)->needed |= !source->notes[at].removed;
}

void pxf_emu_prune(pxf_emu_source *source)
{
    /* What the rewriter's insertions name. */
    static const char inserted[][16] = {"export_kernel", "export_variable", "this_module",
                                        "refuse",        "in_step",         "poll",
                                        "via",           "implicit",        "__assert_fail"};
    for (int i = 0; i < PXF_COUNT(inserted); i++)
        pxf_emu_find_word(source, inserted[i], (int)strlen(inserted[i]))->needed = true;
    pxf_emu_declaration *const all = source->declarations;
    for (int i = 0; i < source->declaration_count; i++)
        if (is_root(source, &all[i]))
            keep(source, &all[i]);
    for (bool grew = true; grew;) {
        grew = false;
        for (int i = source->declaration_count - 1; i >= 0; i--) {
            if (!all[i].kept && is_needed(source, &all[i])) {
                keep(source, &all[i]);
                grew = true;
            }
        }
    }
    for (int i = 0; i < source->declaration_count; i++)
        if (!all[i].kept)
            pxf_emu_remove(source, all[i].first, all[i].last);
}
