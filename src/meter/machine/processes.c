#include "meter/machine/processes.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/sysfile.h"
#include "base/vec.h"

// Fields of /proc/PID/stat, numbered as in proc(5).
enum {
    STAT_PARENT = 4,
    STAT_USER = 14,
    STAT_SYSTEM = 15,
    STAT_CHILDREN_SYSTEM = 17,
    STAT_THREADS = 20,
    STAT_RESIDENT = 24,
    STAT_FIELDS
};

typedef VEC(pid_t) Pids;

static const char *read_proc(char *buffer, size_t size, pid_t pid, const char *name)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/%d/%s", pid, name);
    return sysfile_read(&(SysFile){path, -1, true}, buffer, size);
}

// False if the process has gone, which is normal. Its name may hold anything, brackets too.
static bool read_stat(pid_t pid, long long *fields)
{
    char buffer[1024], *at = strrchr(read_proc(buffer, sizeof buffer, pid, "stat"), ')');
    if (!at || strlen(at) < 4)
        return false;
    at += 3;
    for (int i = STAT_PARENT; i < STAT_FIELDS; i++)
        fields[i] = strtoll(at, &at, 10);
    return true;
}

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
    char buffer[256];
    const char *text = read_proc(buffer, sizeof buffer, pid, "io");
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
        long long fields[STAT_FIELDS];
        if (!read_stat(pid, fields))
            continue;
        for (int field = STAT_USER; field <= STAT_CHILDREN_SYSTEM; field++)
            use.cpu_s += (double)fields[field] / (double)sysconf(_SC_CLK_TCK);
        if (i < tops)
            use.top_cpu_s += (double)(fields[STAT_USER] + fields[STAT_SYSTEM]) / (double)sysconf(_SC_CLK_TCK);
        use.memory_bytes += (double)fields[STAT_RESIDENT] * (double)sysconf(_SC_PAGESIZE);
        add_io(&use, pid);
        if (fields[STAT_THREADS] > 1)
            add_children_of_threads(&pids, pid);
        else
            add_children(&pids, pid, pid);
    }
    vec_free(&pids);
    return use;
}

Kinship process_kinship(pid_t pid)
{
    long long fields[STAT_FIELDS];
    for (pid_t self = getpid(); pid != self; pid = (pid_t)fields[STAT_PARENT]) {
        if (pid == 0)
            return PROCESS_STRANGER;
        if (!read_stat(pid, fields))
            return PROCESS_UNKNOWN;
    }
    return PROCESS_DESCENDANT;
}
