#include "meter/machine/processes.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/containers/vec.h"
#include "base/system/process.h"
#include "base/system/sysfile.h"

typedef VEC(pid_t) Pids;

static void add_children(Pids *pids, pid_t pid, long thread)
{
    char path[64], *word = NULL;
    size_t size = 0;
    snprintf(path, sizeof path, "/proc/%d/task/%ld/children", pid, thread);
    FILE *file = fopen(path, "re");
    while (file && getdelim(&word, &size, ' ', file) > 0)
        vec_push(pids, (pid_t)strtol(word, NULL, 10));
    if (file)
        fclose(file);
    free(word);
}

static void add_children_of_threads(Pids *pids, pid_t pid)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/task", pid);
    DIR *threads = opendir(path);
    for (const struct dirent *entry; threads && (entry = readdir(threads));)
        if (entry->d_name[0] != '.')
            add_children(pids, pid, strtol(entry->d_name, NULL, 10));
    if (threads)
        closedir(threads);
}

static void add_io(TreeUse *use, pid_t pid)
{
    char path[64], buffer[256];
    snprintf(path, sizeof path, "/proc/%d/io", pid);
    const char *text = sysfile_read(&(SysFile){path, -1, true}, buffer, sizeof buffer);
    const char *read = strstr(text, "\nread_bytes:"), *written = strstr(text, "\nwrite_bytes:");
    use->read_bytes += read ? strtod(strchr(read, ':') + 1, NULL) : 0;
    use->written_bytes += written ? strtod(strchr(written, ':') + 1, NULL) : 0;
}

// A parent is read before its children, so one that is reaped meanwhile is missed this once, and never
// counted twice.
TreeUse processes_below(void)
{
    TreeUse use = {0};
    Pids pids = {0};
    add_children(&pids, getpid(), getpid());
    for (size_t i = 0, tops = pids.count; i < pids.count; i++) {
        pid_t pid = pids.items[i];
        Process process;
        if (!process_read(pid, &process))
            continue;
        use.cpu_s += (process.own_ticks + process.reaped_ticks) / (double)sysconf(_SC_CLK_TCK);
        if (i < tops)
            use.top_cpu_s += process.own_ticks / (double)sysconf(_SC_CLK_TCK);
        use.memory_bytes += (double)process.resident_pages * (double)sysconf(_SC_PAGESIZE);
        add_io(&use, pid);
        if (process.threads > 1)
            add_children_of_threads(&pids, pid);
        else
            add_children(&pids, pid, pid);
    }
    vec_free(&pids);
    return use;
}

Kinship process_kinship(pid_t pid)
{
    Process process;
    for (pid_t self = getpid(); pid != self; pid = process.parent) {
        if (pid == 0)
            return PROCESS_STRANGER;
        if (!process_read(pid, &process))
            return PROCESS_UNKNOWN;
    }
    return PROCESS_DESCENDANT;
}
