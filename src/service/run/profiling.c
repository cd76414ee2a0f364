// --profile: each attempt of one kind runs under `wattflow profile`, and their profiles are added up at the
// end.
#include <dirent.h>
#include <string.h>
#include <unistd.h>

#include "base/system/places.h"
#include "record/profile.h"
#include "service/run/live.h"

static char *attempts_folder(const Live *live)
{
    return text_format("%s/profiles", record_folder(live->record));
}

int profiling_check(const Live *live, const Workflow *workflow, Error *error)
{
    const char *kind = live->request->profiled_kind;
    const Names *kinds = &workflow->kind_names;
    bool may_grow = false;
    for (uint32_t task = 0; kind && task < workflow->graph.task_count; task++)
        may_grow |= workflow->graph.needs[task].role == ROLE_SUBFLOW;
    if (!kind || may_grow || names_find(kinds, kind) != NO_INDEX)
        return 0;
    const char *nearest = text_nearest(kind, kinds->list.items, kinds->list.count);
    return error_set(error, ERROR_INPUT, "--profile: no task is of the kind '%s'%s%s%s", kind,
                     nearest ? "; did you mean '" : "", nearest ? nearest : "", nearest ? "'?" : "");
}

const Task *profiling_wrap(Live *live, const Workflow *workflow, uint32_t index, const Task *task)
{
    const char *kind = live->request->profiled_kind;
    const TaskNeeds *needs = &workflow->graph.needs[index];
    if (!kind || needs->role == ROLE_SUBFLOW || needs->kind != names_find(&workflow->kind_names, kind))
        return task;
    Error ignored;
    char *program = text_format("/proc/%d/exe", getpid()), *folder = attempts_folder(live);
    // The task may start in another folder.
    char *whole = place_make_folder(folder, &ignored) == 0 ? realpath(folder, NULL) : NULL;
    const char *start[] = {program, "profile", "--task", whole ? whole : folder, "--", "/bin/sh", "-c"};
    Words *words = &live->profiler_words;
    words_clear(words);
    for (size_t i = 0; i < COUNT_OF(start) - (task->word_count ? 2 : 0); i++)
        words_add(words, start[i]);
    text_add_bytes(&words->text, task->command, task_command_size(task));
    words->count += task->word_count ? task->word_count : 1;
    free(whole);
    free(folder);
    free(program);
    live->profiler =
        (Task){.command = words->text.items, .setting = task->setting, .word_count = words->count};
    return &live->profiler;
}

static double kind_joules(const Live *live)
{
    double joules = 0;
    for (uint32_t i = 0; i < live->flows.count; i++) {
        uint32_t kind = names_find(&live->flows.items[i].workflow->kind_names, live->request->profiled_kind);
        joules += kind == NO_INDEX ? 0 : ledger_kind_joules(live->ledger, i, kind);
    }
    return joules;
}

// An attempt that was killed outright has left nothing, or a draft.
static size_t add_attempts(const Live *live, Profile *sum)
{
    char *folder = attempts_folder(live);
    DIR *listing = opendir(folder);
    size_t count = 0;
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        char *path = text_format("%s/%s", folder, entry->d_name);
        Profile profile = {0};
        Error ignored;
        if (entry->d_name[0] != '.' && profile_load(&profile, path, &ignored) == 0) {
            profile_add(sum, &profile);
            count++;
        }
        unlink(path);
        profile_free(&profile);
        free(path);
    }
    if (listing)
        closedir(listing);
    rmdir(folder);
    free(folder);
    return count;
}

void profiling_finish(Live *live)
{
    const char *kind = live->request->profiled_kind;
    if (!kind)
        return;
    Profile sum = {0};
    size_t count = add_attempts(live, &sum);
    profile_rescale(&sum, kind_joules(live));
    profile_note(&sum,
                 "this adds up %zu attempt%s of %s, scaled to the energy that the run gives to that kind",
                 count, count == 1 ? "" : "s", kind);
    Error error;
    if (count == 0)
        aside_notify(&live->aside, "no task of the kind '%s' left a profile", kind);
    else if (record_profile(live->record, &sum, &error) < 0)
        aside_notify(&live->aside, "%s", error.message);
    else
        aside_notify(&live->aside, "'wattflow profile --show %s' shows the functions of %s",
                     record_id(live->record), kind);
    profile_free(&sum);
}
