/* Programs, temporary folders and shared objects, for Linux. */
#include "jit/system.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <glob.h>
#include <signal.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

bool pxf_path_print(pxf_path path, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(path, sizeof(pxf_path), format, arguments);
    va_end(arguments);
    return length >= 0 && (size_t)length < sizeof(pxf_path);
}

const char *pxf_environment(const char *name)
{
    const char *value = secure_getenv(name);
    return value && *value ? value : NULL;
}

bool pxf_is_file(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode);
}

bool pxf_path_resolve(const char *path, pxf_path resolved)
{
    return realpath(path, resolved) != NULL;
}

void pxf_path_to_folder(pxf_path path)
{
    char *slash = strrchr(path, '/');
    if (slash)
        slash[slash == path] = '\0';
    else
        pxf_path_print(path, ".");
}

double pxf_file_stamp(const char *path, pxf_text *stamp)
{
    struct stat status = {.st_ctim.tv_sec = -1};
    stat(path, &status);
    pxf_text_print(stamp, "%lld %lld.%ld %s\n", (long long)status.st_size, (long long)status.st_ctim.tv_sec,
                   status.st_ctim.tv_nsec, path);
    return (double)status.st_ctim.tv_sec + 1e-9 * (double)status.st_ctim.tv_nsec;
}

bool pxf_path_search(const char *pattern, bool (*take)(void *data, const char *path), void *data)
{
    glob_t matches = {0};
    bool taken = false;
    if (glob(pattern, 0, NULL, &matches) == 0)
        for (size_t i = matches.gl_pathc; i > 0 && !taken; i--)
            taken = take(data, matches.gl_pathv[i - 1]);
    globfree(&matches);
    return taken;
}

static bool is_executable(const char *path)
{
    return pxf_is_file(path) && access(path, X_OK) == 0;
}

bool pxf_executable_find(const char *name, pxf_path path)
{
    if (strchr(name, '/'))
        return pxf_path_print(path, "%s", name) && is_executable(path);
    const char *list = pxf_environment("PATH");
    for (list = list ? list : "/usr/bin:/bin"; *list; list += *list == ':') {
        int length = (int)strcspn(list, ":");
        if (*list == '/' && pxf_path_print(path, "%.*s/%s", length, list, name) && is_executable(path))
            return true;
        list += length;
    }
    return false;
}

/* Our environment, in the "C" locale: compilers' messages are read by programs too. NULL without memory. */
static char **child_environment(void)
{
    size_t count = 0, kept = 1;
    while (environ && environ[count])
        count++;
    char **variables = calloc(count + 2, sizeof *variables);
    if (!variables)
        return NULL;
    variables[0] = "LC_ALL=C";
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], "LC_ALL=", 7) != 0)
            variables[kept++] = environ[i];
    return variables;
}

/* Gives an errno. The child has none of the caller's blocked or ignored signals. */
static int start_child(const char *const *argv, int output, pid_t *child)
{
    posix_spawn_file_actions_t files;
    posix_spawnattr_t attributes;
    sigset_t none, all;
    sigemptyset(&none);
    sigfillset(&all);
    posix_spawn_file_actions_init(&files);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);
    int error = ENOMEM;
    char **variables = child_environment();
    if (variables && !posix_spawn_file_actions_adddup2(&files, output, STDOUT_FILENO) &&
        !posix_spawn_file_actions_adddup2(&files, output, STDERR_FILENO) &&
        !posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0))
        error = posix_spawn(child, argv[0], &files, &attributes, (char *const *)argv, variables);
    free(variables);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&files);
    return error;
}

void pxf_descriptor_read(int file, pxf_text *contents)
{
    char block[16384];
    ssize_t got;
    do {
        got = TEMP_FAILURE_RETRY(read(file, block, sizeof block));
        pxf_text_append(contents, block, (size_t)PXF_MAX(got, 0));
    } while (got > 0);
}

bool pxf_descriptor_write(int file, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t written = TEMP_FAILURE_RETRY(write(file, (const char *)bytes + done, length - done));
        if (written <= 0)
            return false;
        done += (size_t)written;
    }
    return true;
}

pxf_status pxf_spawn(const char *const *argv, pxf_text *output)
{
    /* A file rather than a pipe, which a process that another thread forks would hold open. */
    int printed = memfd_create("pixfuse-output", MFD_CLOEXEC), outcome = 0;
    pid_t child;
    int error = printed < 0 ? errno : start_child(argv, printed, &child);
    size_t start = output->length;
    if (printed >= 0 && !error) {
        /* If the program ignores SIGCHLD, this waits but learns nothing; a missing product tells then. */
        TEMP_FAILURE_RETRY(waitpid(child, &outcome, 0));
        lseek(printed, 0, SEEK_SET);
        pxf_descriptor_read(printed, output);
    }
    if (printed >= 0)
        close(printed);
    if (error)
        return pxf_fail(PXF_ERROR_COMPILE, "cannot run %s: %s", argv[0], strerror(error));
    PXF_TRY(pxf_text_status(output));
    if (outcome && output->length > start)
        return pxf_fail(PXF_ERROR_COMPILE, "%.*s", (int)(output->length - start - 1), output->data + start);
    return outcome ? pxf_fail(PXF_ERROR_COMPILE, "%s failed without a message", argv[0]) : PXF_OK;
}

pxf_status pxf_folder_create(pxf_path folder)
{
    const char *parent = pxf_environment("TMPDIR");
    parent = parent ? parent : "/tmp";
    if (pxf_path_print(folder, "%s/pixfuse-XXXXXX", parent) && mkdtemp(folder))
        return PXF_OK;
    folder[0] = '\0';
    return pxf_fail(PXF_ERROR_FILE, "cannot make a temporary folder in %s: %s; set TMPDIR", parent,
                    strerror(errno));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    remove(path);
    return 0;
}

void pxf_folder_remove(const char *folder)
{
    if (*folder)
        nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

pxf_status pxf_file_write(const char *path, const void *bytes, size_t length)
{
    int file = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool written = file >= 0 && pxf_descriptor_write(file, bytes, length);
    if (file >= 0 && close(file) != 0)
        written = false;
    return written ? PXF_OK : pxf_fail(PXF_ERROR_FILE, "%s: %s", path, strerror(errno));
}

void *pxf_library_open(const char *name)
{
    void *library = dlopen(name, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!library)
        (void)pxf_fail(PXF_ERROR_DEVICE, "%s", dlerror());
    return library;
}

void *pxf_library_symbol(void *library, const char *name)
{
    return dlsym(library, name);
}

const char *pxf_library_bind(void *library, const pxf_import *bindings, int count, void *table)
{
    for (int i = 0; i < count; i++) {
        void *address = dlsym(library, bindings[i].name);
        if (!address)
            return bindings[i].name;
        memcpy((char *)table + bindings[i].offset, &address, sizeof address);
    }
    return NULL;
}

bool pxf_library_path(const void *address, pxf_path path)
{
    Dl_info found;
    return address && dladdr(address, &found) && pxf_path_resolve(found.dli_fname, path);
}

/* The loader knows objects by their paths, and descriptors are reused; so the path also spells the file's
 * inode, with
 * "./" for each one bit and "/" for each zero. It holds our process's number so that a debugger can open it
 * too. */
static bool name_uniquely(int file, pxf_path path)
{
    struct stat status;
    pxf_path process;
    if (fstat(file, &status) != 0 || !pxf_path_resolve("/proc/self", process))
        return false;
    char bits[2 * 64 + 1] = "", *end = bits;
    for (uint64_t inode = status.st_ino; inode; inode >>= 1)
        end = stpcpy(end, inode & 1 ? "./" : "/");
    return pxf_path_print(path, "%s/fd/%s%d", process, bits, file);
}

pxf_status pxf_shared_object_load(const void *bytes, size_t length, pxf_shared_object *object)
{
    pxf_path path;
    int file = memfd_create("pixfuse-code", MFD_CLOEXEC);
    bool named = file >= 0 && pxf_descriptor_write(file, bytes, length) && name_uniquely(file, path);
    *object = (pxf_shared_object){.library = named ? dlopen(path, RTLD_NOW | RTLD_LOCAL) : NULL, .file = -1};
    pxf_status status = PXF_OK;
    if (!object->library)
        status = pxf_fail(PXF_ERROR_COMPILE, "cannot load the compiled code: %s",
                          named ? dlerror() : strerror(errno));
    if (object->library && memmem(bytes, length, ".debug_line", sizeof ".debug_line"))
        object->file = file;
    else if (file >= 0)
        close(file);
    return status;
}

void pxf_shared_object_unload(pxf_shared_object *object)
{
    if (object->library)
        dlclose(object->library);
    if (object->library && object->file >= 0)
        close(object->file);
    *object = (pxf_shared_object){0};
}
