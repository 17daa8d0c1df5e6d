/* Each thread's last message. */
#include "core/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum { MESSAGE_BYTES = 4096 };

static _Thread_local char message[MESSAGE_BYTES];

const char *pxf_error_message(void)
{
    return message;
}

pxf_status(pxf_fail)(pxf_status status, const char *format, ...)
{
    char fresh[MESSAGE_BYTES]; /* the arguments may point into `message` */
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(fresh, sizeof fresh, format, arguments);
    va_end(arguments);
    memcpy(message, fresh, strlen(fresh) + 1);
    return status;
}
