/* Following a source's includes, and writing it out for a compiler. No conditional is evaluated here: every
 * header that could be included is counted in. Headers stay files of their own unless they must be rewritten.
 */
#include "module/source.h"

#include "core/system.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_FILES = 4096, LARGEST_TEXT = 64 << 20, DEEPEST = 200 };

extern const char pxf_source_module_legacy_textures_cuh[];

/* A directive that is written out differently. */
typedef struct pxf_include {
    const char *start, *end;
    int file; /* that it includes; -1 for "#pragma once" */
} pxf_include;

static pxf_status add_file(pxf_source *source, const char *path, int *index)
{
    for (*index = 1; *index < source->file_count; ++*index)
        if (strcmp(source->files[*index].path, path) == 0)
            return PXF_OK;
    if (source->file_count == MOST_FILES)
        return pxf_fail(PXF_ERROR_LIMIT, "%s includes more than %d files", source->files[0].path, MOST_FILES);
    pxf_source_file *file = PXF_APPEND(source->files, source->file_count);
    if (!file || !(file->path = strdup(path)))
        return pxf_out_of_memory();
    pxf_text raw = {0};
    pxf_status status = pxf_file_read(path, LARGEST_TEXT, &raw);
    /* Compilers take neither UTF-16, nor these in an #include. */
    file->rewritten = (status == PXF_OK && strlen(raw.data) != raw.length) || strpbrk(path, "\"\\\n");
    pxf_text_free(&raw);
    return status == PXF_OK ? pxf_file_read_text(path, LARGEST_TEXT, &file->text) : status;
}

static bool find_in(const char *folder, const char *name, int length, pxf_path found)
{
    pxf_path path;
    return pxf_path_print(path, "%s/%.*s", *name == '/' ? "" : folder, length, name) && pxf_is_file(path) &&
           pxf_path_resolve(path, found);
}

/* `at` is the quote or bracket before the name. */
static bool find_header(const pxf_source *source, int from, const char *at, int length, pxf_path found)
{
    pxf_path beside;
    pxf_path_print(beside, "%s", source->files[from].path);
    pxf_path_to_folder(beside);
    if (*at == '"' && find_in(beside, at + 1, length, found))
        return true;
    for (const char *const *folder = source->folders; *folder; folder++)
        if (find_in(*folder, at + 1, length, found))
            return true;
    return false;
}

static const char *after_word(const char *at, const char *word)
{
    at += strspn(at, " \t");
    return strncmp(at, word, strlen(word)) == 0 ? at + strlen(word) + strspn(at + strlen(word), " \t") : NULL;
}

/* `start` is a '#' that begins a line. */
static pxf_status read_directive(pxf_source *source, int index, const char *start)
{
    pxf_include include = {.start = start, .file = -1};
    const char *name = after_word(start + 1, "include"), *pragma = after_word(start + 1, "pragma");
    if (name && (*name == '"' || *name == '<')) {
        pxf_path path;
        int length = (int)strcspn(name + 1, *name == '"' ? "\"\n" : ">\n");
        if (!name[1 + length] || name[1 + length] == '\n' || !find_header(source, index, name, length, path))
            return PXF_OK;
        include.end = name + length + 2;
        PXF_TRY(add_file(source, path, &include.file));
    } else if (!pragma || !(include.end = after_word(pragma, "once"))) {
        source->computed_includes |= name != NULL;
        return PXF_OK;
    }
    pxf_source_file *file = &source->files[index];
    pxf_include *added = PXF_APPEND(file->includes, file->include_count);
    if (added)
        *added = include;
    return added ? PXF_OK : PXF_ERROR_MEMORY;
}

/* The start of the next line that is not within a comment or continued from this one. */
static const char *next_line(const char *at)
{
    for (char quote = 0; *at && *at != '\n'; at++) {
        const char *end = !quote && strncmp(at, "/*", 2) == 0 ? strstr(at + 2, "*/") : NULL;
        if (end)
            at = end + 1;
        else if (*at == '\\' && at[1])
            at++;
        else if (!quote && strncmp(at, "//", 2) == 0)
            quote = '\n';
        else if (*at == quote || (!quote && (*at == '"' || *at == '\'')))
            quote = quote ? 0 : *at;
    }
    return at + (*at == '\n');
}

static pxf_status scan(pxf_source *source, int index)
{
    const char *text = source->files[index].text.data;
    for (const char *line = text; *line; line = next_line(line)) {
        line += strspn(line, " \t");
        if (*line == '#')
            PXF_TRY(read_directive(source, index, line));
    }
    static const char *const of_interest[] = {"__global__", "__device__", "__constant__", "texture", "enum"};
    pxf_source_file *file = &source->files[index];
    for (int i = 0; i < PXF_COUNT(of_interest) && !file->tokens.at; i++)
        if (strstr(text, of_interest[i]))
            PXF_TRY(pxf_tokenize(text, &file->tokens));
    file->rewritten |= pxf_source_next_texture(&file->tokens, 0) >= 0;
    return PXF_OK;
}

/* A file that includes a rewritten one is rewritten too. */
static void spread_rewriting(pxf_source *source)
{
    for (bool changed = true; changed;) {
        changed = false;
        for (pxf_source_file *file = source->files; file < source->files + source->file_count; file++)
            for (int i = 0; i < file->include_count && !file->rewritten; i++)
                if (file->includes[i].file >= 0 && source->files[file->includes[i].file].rewritten)
                    changed = file->rewritten = true;
    }
}

static void mark_line(pxf_text *out, const pxf_source_file *file, const char *at)
{
    int line = 1;
    for (const char *c = file->text.data; c < at; c++)
        line += *c == '\n';
    pxf_text_print(out, "\n#line %d ", line);
    pxf_text_quote_c(out, file->path);
    pxf_text_add(out, "\n");
}

/* Copies from `*at` up to `end`, putting each texture in constant memory. `*texture` is the next one's token.
 */
static void copy_until(pxf_text *out, const pxf_source_file *file, const char **at, const char *end,
                       int *texture)
{
    for (; *texture >= 0 && file->tokens.at[*texture].text < end;
         *texture = pxf_source_next_texture(&file->tokens, *texture + 1)) {
        const char *place = PXF_MAX(file->tokens.at[*texture].text, *at);
        pxf_text_append(out, *at, (size_t)(place - *at));
        pxf_text_add(out, "__constant__ ");
        *at = place;
    }
    pxf_text_append(out, *at, (size_t)(end - *at));
}

static pxf_status write_file(pxf_source *source, int index, int depth)
{
    pxf_source_file *file = &source->files[index];
    pxf_text *out = &source->text;
    if (out->length > LARGEST_TEXT || depth > DEEPEST)
        return pxf_fail(PXF_ERROR_LIMIT,
                        "%s: with its headers, it is larger than %d MiB or nested more than %d deep",
                        source->files[0].path, LARGEST_TEXT >> 20, DEEPEST);
    bool once = false;
    for (int i = 0; i < file->include_count; i++)
        once |= file->includes[i].file < 0;
    if (once)
        pxf_text_print(out, "\n#ifndef PXF_ONCE_%d\n#define PXF_ONCE_%d", index, index);
    const char *at = file->text.data;
    int texture = pxf_source_next_texture(&file->tokens, 0);
    file->open = true;
    mark_line(out, file, at);
    for (int i = 0; i < file->include_count; i++) {
        const pxf_include *include = &file->includes[i];
        const pxf_source_file *header = include->file < 0 ? NULL : &source->files[include->file];
        copy_until(out, file, &at, include->start, &texture);
        at = include->end;
        if (header && !header->rewritten) {
            pxf_text_print(out, "#include \"%s\"", header->path);
        } else if (header && !header->open) { /* an open one would be stopped by its guard */
            PXF_TRY(write_file(source, include->file, depth + 1));
            mark_line(out, file, at);
        }
    }
    copy_until(out, file, &at, file->text.data + file->text.length, &texture);
    pxf_text_add(out, once ? "\n\n#endif\n" : "\n\n");
    file->open = false;
    return PXF_OK;
}

/* Macros go in the source, since nvcc would pass them through a shell. */
static pxf_status write_define(pxf_text *out, const char *define)
{
    size_t name = strcspn(define, "="), length = strlen(define);
    if (!name || strpbrk(define, "\n\r") || define[length - 1] == '\\')
        return pxf_fail(PXF_ERROR_ARGUMENT,
                        "cannot define '%.80s': it must be NAME or NAME=value, on one line", define);
    pxf_text_print(out, "#define %.*s %s\n", (int)name, define, define[name] ? define + name + 1 : "1");
    return PXF_OK;
}

/* The text is a cache's key, so it must change with any header, and with where one is found. */
static void list_header(pxf_text *out, const pxf_source_file *file)
{
    pxf_text_print(out, "// header %llx: %zu bytes, %llx\n",
                   (unsigned long long)pxf_hash(file->path, strlen(file->path)), file->text.length,
                   (unsigned long long)pxf_hash(file->text.data, file->text.length));
}

pxf_status pxf_source_open(const char *name, const char *text, const char *const *folders,
                           const char *const *defines, pxf_source *source)
{
    *source = (pxf_source){.folders = folders};
    pxf_path beside;
    pxf_path_print(beside, "%s", name);
    pxf_path_to_folder(beside);
    if (!pxf_path_resolve(beside, source->folder))
        source->folder[0] = '\0';
    pxf_source_file *first = PXF_APPEND(source->files, source->file_count);
    if (!first || !(first->path = strdup(name)))
        return pxf_out_of_memory();
    pxf_text_add(&first->text, text);
    PXF_TRY(pxf_text_status(&first->text));

    bool has_textures = false;
    for (int i = 0; i < source->file_count; i++) {
        PXF_TRY(scan(source, i));
        has_textures |= pxf_source_next_texture(&source->files[i].tokens, 0) >= 0;
    }
    spread_rewriting(source);
    if (has_textures)
        pxf_text_print(&source->text, "#line 1 \"legacy_textures.cuh\"\n%s",
                       pxf_source_module_legacy_textures_cuh);
    pxf_text_add(&source->text, "#line 1 \"<defines>\"\n");
    for (; *defines; defines++)
        PXF_TRY(write_define(&source->text, *defines));
    PXF_TRY(write_file(source, 0, 0));
    for (int i = 1; i < source->file_count; i++)
        list_header(&source->text, &source->files[i]);
    return pxf_text_status(&source->text);
}

void pxf_source_close(pxf_source *source)
{
    for (int i = 0; i < source->file_count; i++) {
        free(source->files[i].path);
        free(source->files[i].includes);
        pxf_text_free(&source->files[i].text);
        pxf_tokens_free(&source->files[i].tokens);
    }
    free(source->files);
    pxf_text_free(&source->text);
}
