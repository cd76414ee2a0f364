#include "base/system/vault.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"

static VEC(char *) taken; // each NAME=VALUE
static pthread_mutex_t taken_lock = PTHREAD_MUTEX_INITIALIZER;

// The old text is wiped because ps reads it even after unsetenv().
const char *vault_take(const char *name)
{
    pthread_mutex_lock(&taken_lock);
    char *value = getenv(name);
    if (value) {
        vec_push(&taken, text_format("%s=%s", name, value));
        explicit_bzero(value, strlen(value));
        unsetenv(name);
    }
    size_t length = strlen(name);
    for (size_t i = 0; i < taken.count; i++)
        if (strncmp(taken.items[i], name, length) == 0 && taken.items[i][length] == '=')
            value = taken.items[i] + length + 1;
    pthread_mutex_unlock(&taken_lock);
    return value;
}

int vault_export(void)
{
    int fd = memfd_create("vault", MFD_CLOEXEC);
    pthread_mutex_lock(&taken_lock);
    for (size_t i = 0; fd >= 0 && i < taken.count; i++)
        if (write(fd, taken.items[i], strlen(taken.items[i]) + 1) < 0) {
            close(fd);
            fd = -1;
        }
    pthread_mutex_unlock(&taken_lock);
    return fd;
}

void vault_import(int fd)
{
    off_t size = lseek(fd, 0, SEEK_END);
    if (size <= 0)
        return;
    char *entries = NEW(char, (size_t)size + 1);
    size = pread(fd, entries, (size_t)size, 0);
    pthread_mutex_lock(&taken_lock);
    for (const char *entry = entries; entry < entries + size; entry += strlen(entry) + 1)
        vec_push(&taken, text_format("%s", entry));
    pthread_mutex_unlock(&taken_lock);
    free(entries);
}
