// Which file holds a function. It asks /proc, since the loader's own functions take locks and so are not safe
// in a signal handler or after a fork.
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "runtime/runtime.h"

enum {
    MOST_MAPPINGS = 4096
};

static Mapping known[MOST_MAPPINGS];
static size_t known_count;

// A line reads: START-END PERMISSIONS OFFSET DEVICE INODE PATH.
static bool keep_if_holds(char *line, uintptr_t address)
{
    Mapping mapping = {.start = strtoul(line, &line, 16)};
    mapping.end = strtoul(line + 1, &line, 16);
    const char *path = strchr(line, '/');
    if (address < mapping.start || address >= mapping.end || !path)
        return false;
    mapping.offset = strtoull(line + sizeof " r-xp", NULL, 16);
    mapping.text = cells_add_text(path);
    known[known_count++] = mapping;
    return true;
}

static bool search_maps(int fd, uintptr_t address)
{
    static char buffer[2 * PATH_MAX];
    size_t held = 0;
    for (ssize_t got; (got = read(fd, buffer + held, sizeof buffer - held)) > 0;) {
        char *line = buffer, *end = buffer + held + got;
        for (char *stop; (stop = memchr(line, '\n', (size_t)(end - line))); line = stop + 1) {
            *stop = '\0';
            if (keep_if_holds(line, address))
                return true;
        }
        held = (size_t)(end - line);
        memmove(buffer, line, held);
    }
    return false;
}

const Mapping *mapping_at(uintptr_t address)
{
    for (size_t i = 0; i < known_count; i++)
        if (address >= known[i].start && address < known[i].end)
            return &known[i];
    int fd = known_count < MOST_MAPPINGS ? open("/proc/thread-self/maps", O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return NULL;
    bool found = search_maps(fd, address);
    close(fd);
    return found ? &known[known_count - 1] : NULL;
}

// The next library may be loaded at the same address.
void mappings_forget_unloaded(void)
{
    for (size_t i = known_count; i-- > 0;)
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        if (msync((void *)known[i].start, 1, MS_ASYNC) < 0 && errno == ENOMEM) {
            paths_forget(known[i].start, known[i].end);
            known[i] = known[--known_count];
        }
}

void mappings_forget_all(void)
{
    known_count = 0;
}
