#include "stand_ins.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/system/module.h"
#include "base/system/sysfile.h"
#include "device/child.h"
#include "device/secret.h"
#include "harness.h"
#include "meter/stream/port.h"
#include "modules/http.h"

#define STANDS_IN_FOR(name) __typeof__(name) stand_in_##name __asm__("__wrap_" #name)
#define REAL(name) __typeof__(name) real_##name __asm__("__real_" #name)

STANDS_IN_FOR(access);
STANDS_IN_FOR(child_run);
STANDS_IN_FOR(fopen64);
STANDS_IN_FOR(module_load);
STANDS_IN_FOR(open64);
STANDS_IN_FOR(port_open);
STANDS_IN_FOR(secret_read);
STANDS_IN_FOR(syscall);
STANDS_IN_FOR(sysfile_find);
REAL(access);
REAL(fopen64);
REAL(open64);

static const uint8_t *unread;
static size_t unread_size;
static char *reply;
static int perf_event = -1;

void replies_begin(const uint8_t *data, size_t size)
{
    unread = data;
    unread_size = size;
}

// Each is a block of its own exact size, so that ASan sees a read past its end.
const char *replies_next(void)
{
    free(reply);
    if (unread_size == 0)
        return reply = NULL;
    const uint8_t *feed = memchr(unread, '\f', unread_size);
    size_t length = feed ? (size_t)(feed - unread) : unread_size;
    reply = memory_checked(strndup((const char *)unread, length));
    replies_begin(unread + length + !!feed, unread_size - length - !!feed);
    return reply;
}

static int file_of_reply(void)
{
    const char *text = replies_next();
    int fd = text ? memfd_create("reply", MFD_CLOEXEC) : -1;
    harness_require(!text || pwrite(fd, text, strlen(text), 0) >= 0, "a reply can be kept");
    errno = ENOENT;
    return fd;
}

static bool is_of_kernel(const char *path)
{
    return strncmp(path, "/proc/", strlen("/proc/")) == 0 || strncmp(path, "/sys/", strlen("/sys/")) == 0;
}

int stand_in_open64(const char *path, int flags, ...)
{
    va_list more;
    va_start(more, flags);
    mode_t mode = flags & O_CREAT ? va_arg(more, mode_t) : 0;
    va_end(more);
    return is_of_kernel(path) ? file_of_reply() : real_open64(path, flags, mode);
}

FILE *stand_in_fopen64(const char *path, const char *mode)
{
    if (!is_of_kernel(path))
        return real_fopen64(path, mode);
    int fd = file_of_reply();
    return fd < 0 ? NULL : fdopen(fd, mode);
}

int stand_in_access(const char *path, int mode)
{
    return is_of_kernel(path) ? 0 : real_access(path, mode);
}

// Every pattern has one match, and RAPL's zone is a child.
glob_t stand_in_sysfile_find(const char *pattern)
{
    char *path = text_format("/sys/%.*s0%s", (int)strcspn(pattern, "*["), pattern,
                             strstr(pattern, "rapl") ? ":0" : "");
    glob_t found;
    glob(path, GLOB_NOCHECK, NULL, &found);
    free(path);
    return found;
}

int stand_in_port_open(const char *path, uint32_t baud, const char *greeting, Error *error)
{
    (void)path, (void)baud, (void)greeting, (void)error;
    return file_of_reply();
}

// A reply that starts with ! is the error output of a program that failed.
int stand_in_child_run(const char *const *argv, const char *input, int stop_fd, double timeout_s,
                       Text *output, Error *error)
{
    (void)argv, (void)input, (void)stop_fd, (void)timeout_s;
    const char *text = replies_next();
    if (!text || *text == '!')
        return error_set(error, ERROR_FAILED, "%s", text ? text : "silence");
    text_add(output, text);
    return 0;
}

int stand_in_secret_read(Arena *arena, const Yaml *map, const char *key, const char **secret, Error *error)
{
    (void)arena, (void)key, (void)error;
    if (yaml_get(map, "user"))
        *secret = "long enough";
    return 0;
}

void stand_in_perf_event(int fd)
{
    perf_event = fd;
}

long stand_in_syscall(long number, ...)
{
    (void)number;
    int fd = perf_event;
    perf_event = -1;
    errno = ENODEV;
    return fd;
}

static HttpSession *open_session(const HttpLogin *login)
{
    return (HttpSession *)login;
}

static HttpReply request(HttpSession *session, const char *url, const char *json, int stop_fd)
{
    (void)session, (void)json, (void)stop_fd;
    harness_require(strncmp(url, "http://device.invalid/", strlen("http://device.invalid/")) == 0,
                    "no link leads to another host");
    const char *text = replies_next();
    return (HttpReply){!text ? 0 : *text == '!' ? 404 : 200, text ? text : "silence", false};
}

static void close_session(HttpSession *session)
{
    (void)session;
}

const void *stand_in_module_load(const char *name, uint32_t abi, const char *package, const char *headers,
                                 Error *error)
{
    static const HttpModule http = {HTTP_MODULE_ABI, open_session, request, close_session};
    (void)abi, (void)package, (void)headers, (void)error;
    harness_require(strcmp(name, "http") == 0, "only HTTP is spoken");
    return &http;
}
