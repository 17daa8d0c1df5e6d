/* The cache's folder, for Linux. Files are reached through the folder's descriptor, so that what was checked
 * is what is used. */
#include "jit/store.h"

#include "core/system.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define ENTRY_SUFFIX ".pxf"
#define DRAFT_SUFFIX ".pxf-draft"

enum { NAME_DIGITS = 16, DEFAULT_MEGABYTES = 256, DRAFT_SECONDS = 600 };

typedef char file_name[NAME_DIGITS + sizeof DRAFT_SUFFIX];

static void name_file(file_name name, uint64_t number, const char *suffix)
{
    snprintf(name, sizeof(file_name), "%016" PRIx64 "%s", number, suffix);
}

static bool is_named(const char *name, const char *suffix)
{
    return strspn(name, "0123456789abcdef") == NAME_DIGITS && strcmp(name + NAME_DIGITS, suffix) == 0;
}

static bool is_private(const struct stat *status)
{
    return status->st_uid == geteuid() && !(status->st_mode & (S_IWGRP | S_IWOTH));
}

static bool choose_folder(pxf_path path)
{
    const char *named = pxf_environment("PIXFUSE_CACHE"), *xdg = pxf_environment("XDG_CACHE_HOME");
    const char *home = pxf_environment("HOME");
    if (named)
        return pxf_path_print(path, "%s", named);
    if (xdg && *xdg == '/')
        return pxf_path_print(path, "%s/pixfuse", xdg);
    return home && pxf_path_print(path, "%s/.cache/pixfuse", home);
}

static void make_folders(char *path)
{
    for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0700);
        *slash = '/';
    }
    mkdir(path, 0700);
}

pxf_status pxf_store_open(pxf_path path, int *store, bool *unsafe)
{
    *unsafe = false;
    if (!choose_folder(path))
        return pxf_fail(PXF_ERROR_FILE, "there is no home folder for the cache; set PIXFUSE_CACHE");
    if (access(path, F_OK) != 0)
        make_folders(path);
    *store = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (*store < 0)
        return pxf_fail(PXF_ERROR_FILE, "the cache %s is not used: %s", path, strerror(errno));
    struct stat status;
    if (fstat(*store, &status) == 0 && is_private(&status))
        return PXF_OK;
    close(*store);
    *unsafe = true;
    return pxf_fail(
        PXF_ERROR_FILE,
        "the cache %s is not used, because others can write to it; run chmod 700 on it, or set PIXFUSE_CACHE",
        path);
}

void pxf_store_close(int store)
{
    close(store);
}

static off_t size_limit(void)
{
    const char *text = pxf_environment("PIXFUSE_CACHE_MB");
    double megabytes = text ? pxf_parse_number(text, NULL) : 0;
    return (off_t)((megabytes > 0 && megabytes < 1e9 ? megabytes : DEFAULT_MEGABYTES) * (1 << 20));
}

bool pxf_store_read(int store, uint64_t name, pxf_text *contents)
{
    file_name entry;
    name_file(entry, name, ENTRY_SUFFIX);
    int file = openat(store, entry, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return false;
    struct stat status;
    bool trusted = fstat(file, &status) == 0 && S_ISREG(status.st_mode) && is_private(&status) &&
                   status.st_size <= size_limit();
    if (trusted) {
        pxf_descriptor_read(file, contents);
        futimens(file, NULL); /* marks it as used */
    }
    close(file);
    return trusted && !contents->failed;
}

typedef struct listed {
    file_name name;
    double used;
    off_t bytes;
} listed;

static int newest_first(const void *a, const void *b)
{
    double first = ((const listed *)a)->used, second = ((const listed *)b)->used;
    return (first < second) - (first > second);
}

/* Lists the entries, and removes the drafts that a killed process left. */
static void list_entries(int store, DIR *folder, listed **entries, int *count)
{
    for (const struct dirent *file; (file = readdir(folder));) {
        struct stat status;
        if (fstatat(store, file->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0)
            continue;
        if (is_named(file->d_name, DRAFT_SUFFIX) && time(NULL) - status.st_mtime > DRAFT_SECONDS)
            unlinkat(store, file->d_name, 0);
        listed *entry = is_named(file->d_name, ENTRY_SUFFIX) ? PXF_APPEND(*entries, *count) : NULL;
        if (entry) {
            memcpy(entry->name, file->d_name, NAME_DIGITS + sizeof ENTRY_SUFFIX);
            entry->used = (double)status.st_mtim.tv_sec + 1e-9 * (double)status.st_mtim.tv_nsec;
            entry->bytes = status.st_size;
        }
    }
}

static void trim(int store)
{
    int listing = openat(store, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC), count = 0;
    if (listing < 0)
        return;
    DIR *folder = fdopendir(listing);
    if (!folder) {
        close(listing);
        return;
    }
    listed *entries = NULL;
    list_entries(store, folder, &entries, &count);
    closedir(folder);
    if (!entries)
        return;
    qsort(entries, (size_t)count, sizeof *entries, newest_first);
    off_t room = size_limit();
    for (int i = 0; i < count; i++) {
        room -= entries[i].bytes;
        if (room < 0)
            unlinkat(store, entries[i].name, 0);
    }
    free(entries);
}

void pxf_store_write(int store, uint64_t name, const pxf_text *contents)
{
    if ((off_t)contents->length > size_limit())
        return;
    file_name draft, entry;
    name_file(draft, pxf_random_seed(), DRAFT_SUFFIX);
    name_file(entry, name, ENTRY_SUFFIX);
    int file = openat(store, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (file < 0)
        return;
    bool written = pxf_descriptor_write(file, contents->data, contents->length);
    if (close(file) != 0 || !written || renameat(store, draft, store, entry) != 0)
        unlinkat(store, draft, 0);
    trim(store);
}
