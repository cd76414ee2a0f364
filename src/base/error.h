// Errors carry a sentence. A function that can fail returns 0 or -1 (or NULL) and fills the caller's Error.
#pragma once

#define PRINTF_LIKE(format_at, first_at) __attribute__((format(printf, format_at, first_at)))

// Each kind is the exit status that it leads to.
typedef enum {
    ERROR_NONE = 0,
    ERROR_FAILED = 1, // the work or the record failed
    ERROR_INPUT = 2,  // bad usage or input
} ErrorKind;

typedef struct {
    ErrorKind kind;
    char message[1024];
} Error;

// Says what failed, where, and what to try. All of these return -1.
int error_set(Error *error, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3, 4);
// The same, followed by ": " and the text of errno.
int error_from_errno(Error *error, ErrorKind kind, const char *format, ...) PRINTF_LIKE(3, 4);
// Puts context and ": " before the message that is there.
int error_prefix(Error *error, const char *format, ...) PRINTF_LIKE(2, 3);
