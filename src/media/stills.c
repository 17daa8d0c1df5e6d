/* Starting libvips, and getting at its errors. */
#include "media/stills.h"

#include <pthread.h>

static void ignore_log(const char *domain, GLogLevelFlags level, const char *message, void *user)
{
    (void)domain, (void)level, (void)message, (void)user;
}

/* libvips is started once in a process, and only when a file needs it, which saves video 20 ms. */
static atomic_bool silenced;

void pxf_vips_silence(void)
{
    silenced = true;
    g_log_set_handler("VIPS", G_LOG_LEVEL_WARNING | G_LOG_LEVEL_MESSAGE | G_LOG_LEVEL_INFO, ignore_log, NULL);
}

static void *start_once(void *unused)
{
    (void)unused;
    if (VIPS_INIT("pixfuse"))
        return NULL;
    if (silenced)
        vips_cache_set_max(0);
    return &silenced;
}

pxf_status pxf_vips_start(void)
{
    static GOnce once = G_ONCE_INIT;
    return g_once(&once, start_once, NULL) ? PXF_OK
                                           : pxf_vips_fail(PXF_ERROR_UNSUPPORTED, "cannot start libvips");
}

pxf_status pxf_vips_fail(pxf_status status, const char *doing)
{
    char *text = vips_error_buffer_copy(), *reason = text;
    text[strcspn(text, "\n")] = 0;
    if (strstr(text, ": "))
        reason = strstr(text, ": ") + 2;
    (void)pxf_fail(status, "%s%s%s", doing, *reason ? ": " : "", reason);
    g_free(text);
    return status;
}

pxf_status pxf_vips_attempt(pxf_status (*work)(void *state), void *state)
{
    static pthread_rwlock_t turns = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
    pthread_rwlock_rdlock(&turns);
    pxf_status status = work(state);
    pthread_rwlock_unlock(&turns);
    if (status <= PXF_END)
        return status;
    pthread_rwlock_wrlock(&turns);
    vips_error_clear();
    status = work(state);
    pthread_rwlock_unlock(&turns);
    return status;
}

void pxf_vips_default(VipsOperation *operation, const char *name, int value)
{
    if (g_object_class_find_property(G_OBJECT_GET_CLASS(operation), name) &&
        !vips_object_argument_isset(VIPS_OBJECT(operation), name))
        g_object_set(operation, name, value, NULL);
}
