#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

PRINTF_LIKE(3, 0) static int compose(Error *error, const char *cause, const char *format, va_list arguments)
{
    vsnprintf(error->message, sizeof error->message, format, arguments);
    size_t used = strlen(error->message);
    if (cause)
        snprintf(error->message + used, sizeof error->message - used, ": %s", cause);
    return -1;
}

int error_set(Error *error, ErrorKind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error->kind = kind;
    compose(error, NULL, format, arguments);
    va_end(arguments);
    return -1;
}

int error_from_errno(Error *error, ErrorKind kind, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    error->kind = kind;
    compose(error, strerror(errno), format, arguments);
    va_end(arguments);
    return -1;
}

int error_prefix(Error *error, const char *format, ...)
{
    Error inner = *error;
    va_list arguments;
    va_start(arguments, format);
    compose(error, inner.message, format, arguments);
    va_end(arguments);
    return -1;
}
