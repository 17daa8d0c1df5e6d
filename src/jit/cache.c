/* Cache entries. One is named by the hash of its key, and holds a checksum and then five parts, each after
 * its length: the whole key, the stamps of the files that the compiler read, their names, the manifest and
 * the image. */
#include "jit/cache.h"

#include "core/context.h"
#include "jit/store.h"

#include <string.h>
#include <time.h>

enum { KEY, STAMPS, FILES, MANIFEST, IMAGE, PARTS };

typedef struct span {
    const char *data;
    uint64_t length;
} span;

void pxf_product_free(pxf_product *product)
{
    pxf_text_free(&product->image);
    pxf_text_free(&product->manifest);
    pxf_text_free(&product->files);
}

void pxf_key_add(pxf_text *key, const char *string)
{
    pxf_text_append(key, string, strlen(string) + 1);
}

static span span_of(const pxf_text *text)
{
    return (span){text->data ? text->data : "", text->length};
}

static bool same(span a, span b)
{
    return a.length == b.length && memcmp(a.data, b.data, a.length) == 0;
}

/* Gives the time of the latest change to any of the files. */
static double stamp_files(span files, pxf_text *stamps)
{
    double latest = 0;
    for (const char *line = files.data, *end;
         (end = memchr(line, '\n', files.length - (size_t)(line - files.data))); line = end + 1) {
        pxf_path path;
        pxf_path_print(path, "%.*s", (int)(end - line), line);
        double changed = pxf_file_stamp(path, stamps);
        latest = PXF_MAX(latest, changed);
    }
    return latest;
}

static bool split_entry(span entry, span parts[PARTS])
{
    uint64_t checksum, at = sizeof checksum;
    if (entry.length < at)
        return false;
    memcpy(&checksum, entry.data, at);
    if (checksum != pxf_hash(entry.data + at, entry.length - at))
        return false;
    for (span *part = parts; part < parts + PARTS; part++) {
        if (entry.length - at < sizeof part->length)
            return false;
        memcpy(&part->length, entry.data + at, sizeof part->length);
        at += sizeof part->length;
        if (entry.length - at < part->length)
            return false;
        part->data = entry.data + at;
        at += part->length;
    }
    return at == entry.length;
}

bool pxf_cache_decode(const pxf_text *entry, const pxf_text *key, pxf_product *product)
{
    span parts[PARTS];
    if (!split_entry(span_of(entry), parts) || !same(parts[KEY], span_of(key)))
        return false;
    pxf_text stamps = {0};
    stamp_files(parts[FILES], &stamps);
    bool fresh = !stamps.failed && same(parts[STAMPS], span_of(&stamps));
    pxf_text_free(&stamps);
    if (fresh) {
        pxf_text_append(&product->files, parts[FILES].data, parts[FILES].length);
        pxf_text_append(&product->manifest, parts[MANIFEST].data, parts[MANIFEST].length);
        pxf_text_append(&product->image, parts[IMAGE].data, parts[IMAGE].length);
    }
    return fresh;
}

static void store_entry(int store, const pxf_text *key, const pxf_product *product, double started)
{
    pxf_text stamps = {0}, entry = {0};
    bool changed_meanwhile = stamp_files(span_of(&product->files), &stamps) > started;
    const span parts[PARTS] = {span_of(key), span_of(&stamps), span_of(&product->files),
                               span_of(&product->manifest), span_of(&product->image)};
    uint64_t checksum = 0;
    pxf_text_append(&entry, (const char *)&checksum, sizeof checksum);
    for (const span *part = parts; part < parts + PARTS; part++) {
        pxf_text_append(&entry, (const char *)&part->length, sizeof part->length);
        pxf_text_append(&entry, part->data, part->length);
    }
    if (!changed_meanwhile && !stamps.failed && !entry.failed) {
        checksum = pxf_hash(entry.data + sizeof checksum, entry.length - sizeof checksum);
        memcpy(entry.data, &checksum, sizeof checksum);
        pxf_store_write(store, pxf_hash(key->data, key->length), &entry);
    }
    pxf_text_free(&stamps);
    pxf_text_free(&entry);
}

static pxf_status product_status(const pxf_product *product)
{
    return product->image.failed || product->manifest.failed || product->files.failed ? pxf_out_of_memory()
                                                                                      : PXF_OK;
}

static pxf_status get_through(int store, const pxf_text *key, pxf_maker *make, void *data,
                              pxf_product *product)
{
    pxf_text entry = {0};
    bool found = pxf_store_read(store, pxf_hash(key->data, key->length), &entry) &&
                 pxf_cache_decode(&entry, key, product);
    pxf_text_free(&entry);
    if (found)
        return product_status(product);
    struct timespec now;
    timespec_get(&now, TIME_UTC);
    PXF_TRY(make(data, product));
    PXF_TRY(product_status(product));
    if (!product->transient)
        store_entry(store, key, product, (double)now.tv_sec + 1e-9 * (double)now.tv_nsec);
    return PXF_OK;
}

static bool open_store(pxf_context *context, int *store)
{
    pxf_path path;
    bool unsafe;
    if (pxf_store_open(path, store, &unsafe) == PXF_OK)
        return true;
    if (unsafe && context && context->device && !atomic_exchange(&context->device->warned_of_cache, true))
        pxf_warn(context, "%s", pxf_error_message());
    return false;
}

void pxf_cache_check(pxf_context *context)
{
    int store;
    if (open_store(context, &store))
        pxf_store_close(store);
}

pxf_status pxf_cache_get(pxf_context *context, const pxf_text *key, pxf_maker *make, void *data,
                         pxf_product *product)
{
    PXF_TRY(pxf_text_status(key));
    int store;
    if (!open_store(context, &store)) {
        PXF_TRY(make(data, product));
        return product_status(product);
    }
    pxf_status status = get_through(store, key, make, data, product);
    pxf_store_close(store);
    return status;
}

pxf_status pxf_cache_locate(pxf_path path)
{
    int store;
    bool unsafe;
    PXF_TRY(pxf_store_open(path, &store, &unsafe));
    pxf_store_close(store);
    return PXF_OK;
}
