/* An output file that appears whole or not at all. */
#include "media/output.h"
#include "media/names.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

static pxf_status refuse_existing(const pxf_output *output)
{
    return pxf_fail(PXF_ERROR_FILE, "%s: the file exists; -y replaces it", output->name);
}

static pxf_status create_beside_target(pxf_output *output)
{
    uint64_t random;
    if (getentropy(&random, sizeof random))
        return pxf_media_fail_errno(output->name);
    char *folder = pxf_name_folder(output->target);
    if (!folder || asprintf(&output->hidden, "%s/.pixfuse-%016llx", folder, (unsigned long long)random) < 0) {
        output->hidden = NULL;
        free(folder);
        return pxf_out_of_memory();
    }
    /* A file with no name can only be given one through /proc. */
    output->descriptor =
        access("/proc/self/fd", F_OK) ? -1 : open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
    free(folder);
    if (output->descriptor < 0) {
        output->descriptor = open(output->hidden, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
        output->hidden_exists = output->descriptor >= 0;
    }
    if (output->descriptor < 0 && errno == ENOENT)
        return pxf_fail(PXF_ERROR_FILE, "%s: its folder does not exist", output->name);
    output->seekable = true;
    return output->descriptor < 0 ? pxf_media_fail_errno(output->name) : PXF_OK;
}

pxf_status pxf_output_open(pxf_output *output, const char *path, bool overwrite)
{
    bool standard = !strcmp(path, "-");
    *output =
        (pxf_output){.name = standard ? "standard output" : path, .descriptor = -1, .overwrite = overwrite};
    if (standard && isatty(STDOUT_FILENO))
        return pxf_fail(PXF_ERROR_ARGUMENT, "standard output is a terminal; pipe it, or name a file");
    struct stat old;
    bool exists = !standard && stat(path, &old) == 0;
    if (!standard && !exists && errno == ENAMETOOLONG)
        return pxf_media_fail_errno(path);
    if (standard || (exists && !S_ISREG(old.st_mode))) {
        output->descriptor =
            standard ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_WRONLY | O_CLOEXEC);
        return output->descriptor < 0 ? pxf_media_fail_errno(output->name) : PXF_OK;
    }
    if (exists && !overwrite)
        return refuse_existing(output);
    output->replacing = exists;
    output->target = exists ? realpath(path, NULL) : strdup(path); /* a link goes on pointing at its file */
    if (!output->target || (exists && access(path, W_OK)))
        return pxf_media_fail_errno(path);
    PXF_TRY(create_beside_target(output));
    if (exists && fchown(output->descriptor, old.st_uid, old.st_gid) != 0 && old.st_gid != getegid())
        old.st_mode &= ~(mode_t)S_IRWXG; /* the rights were another group's */
    if (exists)
        fchmod(output->descriptor, old.st_mode & 0777);
    return PXF_OK;
}

pxf_status pxf_output_write(pxf_output *output, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(output->descriptor, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return pxf_media_fail_errno(output->name);
        done += PXF_MAX(written, 0);
    }
    return PXF_OK;
}

static int name_descriptor(const pxf_output *output, const char *path)
{
    char link[32];
    snprintf(link, sizeof link, "/proc/self/fd/%d", output->descriptor);
    return linkat(AT_FDCWD, link, AT_FDCWD, path, AT_SYMLINK_FOLLOW);
}

pxf_status pxf_output_commit(pxf_output *output)
{
    if (!output->target)
        return PXF_OK;
    /* A crash must not cost both the old file and the new. Network file systems report a full disk here. */
    if ((output->replacing || output->hidden_exists) && fdatasync(output->descriptor))
        return pxf_media_fail_errno(output->name);
    if (!output->hidden_exists) {
        if (name_descriptor(output, output->overwrite ? output->hidden : output->target))
            return errno == EEXIST ? refuse_existing(output) : pxf_media_fail_errno(output->name);
        if (!output->overwrite)
            return PXF_OK;
        output->hidden_exists = true;
    }
    if (!output->overwrite && access(output->target, F_OK) == 0)
        return refuse_existing(output);
    if (rename(output->hidden, output->target))
        return pxf_media_fail_errno(output->name);
    output->hidden_exists = false;
    return PXF_OK;
}

void pxf_output_close(pxf_output *output)
{
    if (output->name && output->descriptor >= 0)
        close(output->descriptor);
    if (output->hidden && output->hidden_exists)
        unlink(output->hidden);
    free(output->target);
    free(output->hidden);
}

pxf_status pxf_media_write_bytes(const char *path, const void *bytes, size_t size, bool overwrite)
{
    PXF_NEED(path && (bytes || !size));
    pxf_output output;
    pxf_status status = pxf_output_open(&output, path, overwrite);
    if (status == PXF_OK)
        status = pxf_output_write(&output, bytes, size);
    if (status == PXF_OK)
        status = pxf_output_commit(&output);
    pxf_output_close(&output);
    return status;
}
