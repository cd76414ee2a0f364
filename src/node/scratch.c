// HTCondor's file transfer, into and out of a folder of the job's own.
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/paths.h"
#include "base/text.h"

#include "format/dagman/remaps.h"
#include "node/node.h"

// With a slash at its end, a folder stands for what it holds.
static int copy(const char *from, const char *to)
{
    const char *words[] = {"cp", "-RLT", "--preserve=mode", "--reflink=auto", "--", from, to, NULL};
    return process_run(words, NULL, NULL) == 0 ? 0 : -1;
}

static int make_parent(const char *path)
{
    char *folder = text_format("%.*s.", (int)(basename(path) - path), path);
    int result = access(folder, F_OK) == 0
                     ? 0
                     : process_run((const char *[]){"mkdir", "-p", "--", folder, NULL}, NULL, NULL);
    free(folder);
    return result == 0 ? 0 : -1;
}

// What a listed file is called at the other end.
static const char *arrival_name(const Job *job, const char *name)
{
    return job->preserves_paths && *name != '/' && !strstr(name, "../") ? name : basename(name);
}

static int copy_in(const Scratch *scratch, const char *name)
{
    Text to = {0};
    path_join(&to, scratch->path, arrival_name(scratch->job, name));
    int result = make_parent(to.items) < 0 ? -1 : copy(name, to.items);
    vec_free(&to);
    return result;
}

static int for_each_listed(const Scratch *scratch, const char *list,
                           int (*transfer)(const Scratch *, const char *))
{
    char *copied = text_format("%s", list ? list : "");
    int result = 0;
    for (char *rest = copied; rest;) {
        const char *name = text_trim(strsep(&rest, ","));
        result |= *name ? transfer(scratch, name) : 0;
    }
    free(copied);
    return result;
}

// Adds to `states` the time, size and name of each file at the top of the folder.
static void list_files(const Scratch *scratch, Names *states)
{
    DIR *folder = opendir(scratch->path);
    struct stat status;
    for (const struct dirent *entry; folder && (entry = readdir(folder));) {
        if (fstatat(dirfd(folder), entry->d_name, &status, 0) != 0 || !S_ISREG(status.st_mode))
            continue;
        char *state = text_format("%jd.%ld %jd/%s", (intmax_t)status.st_mtim.tv_sec, status.st_mtim.tv_nsec,
                                  (intmax_t)status.st_size, entry->d_name);
        names_intern(states, state);
        free(state);
    }
    if (folder)
        closedir(folder);
}

// The files are dated back, since a job that changes one at once might leave its time as it was.
static void note_inputs(Scratch *scratch)
{
    Names fresh = {0};
    Text path = {0};
    const struct timespec earlier = {.tv_sec = time(NULL) - 2}, times[] = {earlier, earlier};
    list_files(scratch, &fresh);
    for (uint32_t i = 0; i < fresh.list.count; i++)
        utimensat(AT_FDCWD, path_join(&path, scratch->path, basename(names_at(&fresh, i))), times, 0);
    names_free(&scratch->before);
    list_files(scratch, &scratch->before);
    names_free(&fresh);
    vec_free(&path);
}

int scratch_fill(Scratch *scratch, Text *program)
{
    const Job *job = scratch->job;
    scratch_remove(scratch);
    if (mkdir(scratch->path, 0700) < 0) {
        node_complain("cannot make the scratch folder %s: %s", scratch->path, strerror(errno));
        return -1;
    }
    if (for_each_listed(scratch, job->transfer_inputs, copy_in) < 0 ||
        (job->stdin_path && !text_starts_with(job->stdin_path, "/dev/") &&
         copy_in(scratch, job->stdin_path) < 0))
        return -1;
    if (job->transfers_program) {
        char *original = text_format("%s", text_string(program));
        path_join(program, scratch->path, basename(original));
        int result = copy(original, program->items) < 0 ? -1 : chmod(program->items, 0755);
        free(original);
        if (result < 0)
            return -1;
    }
    note_inputs(scratch);
    return 0;
}

static const char *destination(const Job *job, const char *name, Text *text)
{
    const char *arrival = arrival_name(job, name), *path = remaps_find(job->remaps, name, arrival, text);
    return path ? path : *arrival ? arrival : ".";
}

static int move_out(const Scratch *scratch, const char *name)
{
    Text from = {0}, remapped = {0};
    const char *to = destination(scratch->job, name, &remapped);
    struct stat status, existing;
    int result = lstat(path_join(&from, scratch->path, name), &status);
    bool can_move =
        result == 0 && S_ISREG(status.st_mode) && (lstat(to, &existing) != 0 || S_ISREG(existing.st_mode));
    if (result < 0)
        node_complain("the job did not write '%s', which transfer_output_files lists", name);
    else if (make_parent(to) < 0 || ((!can_move || rename(from.items, to) != 0) && copy(from.items, to) < 0))
        result = -1;
    vec_free(&from);
    vec_free(&remapped);
    return result;
}

int scratch_bring_back(const Scratch *scratch)
{
    if (scratch->job->transfer_outputs)
        return for_each_listed(scratch, scratch->job->transfer_outputs, move_out);
    Names after = {0};
    list_files(scratch, &after);
    int result = 0;
    for (uint32_t i = 0; i < after.list.count; i++)
        if (names_find(&scratch->before, names_at(&after, i)) == NO_INDEX)
            result |= move_out(scratch, basename(names_at(&after, i)));
    names_free(&after);
    return result;
}

void scratch_remove(const Scratch *scratch)
{
    const char *words[] = {"rm", "-rf", "--", scratch->path, NULL};
    if (access(scratch->path, F_OK) != 0)
        return;
    // Inputs keep their modes, so a folder among them may be read-only.
    process_run((const char *[]){"chmod", "-R", "u+rwX", "--", scratch->path, NULL}, NULL, NULL);
    process_run(words, NULL, NULL);
}
