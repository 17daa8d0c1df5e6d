/* The system layer, for Linux. */
#include "core/system.h"

#include <errno.h>
#include <iconv.h>
#include <locale.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>

void pxf_mutex_init(pxf_mutex *mutex)
{
    *mutex = (pxf_mutex)PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
}

void pxf_mutex_destroy(pxf_mutex *mutex)
{
    pthread_mutex_destroy(mutex);
}

pxf_status pxf_fork_flag_create(bool **flag)
{
    bool *page = mmap(NULL, sizeof *page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return pxf_out_of_memory();
    madvise(page, sizeof *page, MADV_WIPEONFORK);
    *page = true;
    *flag = page;
    return PXF_OK;
}

void pxf_fork_flag_destroy(bool *flag)
{
    if (flag)
        munmap(flag, sizeof *flag);
}

int pxf_core_count(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

double pxf_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

uint64_t pxf_random_seed(void)
{
    uint64_t seed;
    return getrandom(&seed, sizeof seed, 0) == sizeof seed ? seed : (uint64_t)(pxf_seconds() * 1e9);
}

void *pxf_aligned_allocate(size_t bytes)
{
    const size_t huge_page = (size_t)2 << 20, alignment = bytes >= huge_page ? huge_page : 64;
    void *memory;
    if (posix_memalign(&memory, alignment, bytes) != 0)
        return NULL;
    if (alignment == huge_page) /* a frame's page faults would cost more than most filters */
        madvise(memory, bytes, MADV_HUGEPAGE);
    return memory;
}

void pxf_aligned_free(void *memory)
{
    free(memory);
}

pxf_status pxf_file_read(const char *path, size_t limit, pxf_text *contents)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return pxf_fail(PXF_ERROR_FILE, "%s: %s", path, strerror(errno));
    char block[16384];
    struct stat status;
    const size_t stated =
        fstat(fileno(file), &status) == 0 ? (size_t)status.st_size : 0; /* a pipe has none */
    size_t total = 0;
    for (size_t got = sizeof block;
         got == sizeof block && PXF_MAX(stated, total) <= limit && !contents->failed; total += got) {
        got = fread(block, 1, sizeof block, file);
        pxf_text_append(contents, block, got);
    }
    int error = ferror(file) ? errno : 0;
    fclose(file);
    if (error)
        return pxf_fail(PXF_ERROR_FILE, "%s: %s", path, strerror(error));
    if (PXF_MAX(stated, total) > limit)
        return pxf_fail(PXF_ERROR_LIMIT, "%s: larger than the limit of %zu MiB", path, limit >> 20);
    return contents->failed ? pxf_fail(PXF_ERROR_MEMORY, "%s: out of memory", path) : PXF_OK;
}

static pxf_status decode_utf16(const char *path, pxf_text *text)
{
    size_t left = text->length, capacity = 2 * left, room = capacity - 1;
    char *decoded = malloc(capacity), *from = text->data, *to = decoded;
    if (!decoded)
        return pxf_out_of_memory();
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    bool opened = (intptr_t)converter != -1;
    bool valid = opened && iconv(converter, &from, &left, &to, &room) != (size_t)-1;
    if (opened)
        iconv_close(converter);
    *to = '\0';
    free(text->data);
    *text = (pxf_text){.data = decoded, .length = (size_t)(to - decoded), .capacity = capacity};
    return valid ? PXF_OK : pxf_fail(PXF_ERROR_FILE, "%s: damaged UTF-16 text", path);
}

pxf_status pxf_file_read_text(const char *path, size_t limit, pxf_text *contents)
{
    pxf_text raw = {0};
    pxf_status status = pxf_file_read(path, limit, &raw);
    if (status == PXF_OK && (strncmp(raw.data, "\xff\xfe", 2) == 0 || strncmp(raw.data, "\xfe\xff", 2) == 0))
        status = decode_utf16(path, &raw);
    if (status == PXF_OK && strlen(raw.data) != raw.length)
        status = pxf_fail(PXF_ERROR_FILE, "%s: holds NUL bytes, so it is not UTF-8 text", path);
    if (status == PXF_OK) {
        char *to = raw.data;
        for (const char *c = raw.data + (strncmp(raw.data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0); *c; c++)
            if (*c != '\r' || c[1] != '\n')
                *to++ = *c == '\r' ? '\n' : *c;
        pxf_text_append(contents, raw.data, (size_t)(to - raw.data));
        status = pxf_text_status(contents);
    }
    pxf_text_free(&raw);
    return status;
}

double pxf_parse_number(const char *text, const char **end)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL); /* a static object: this cannot fail */
    double number = strtod_l(text, (char **)end, plain);
    freelocale(plain);
    return number;
}
