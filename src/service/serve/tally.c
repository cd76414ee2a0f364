#include "service/serve/tally.h"

#include <fcntl.h>
#include <libgen.h>
#include <math.h>
#include <sys/file.h>

#include "base/system/places.h"
#include "base/text.h"

#define LONGEST_GAP_S 130.0 // between looks; after a longer one, a job is charged only from its start

// Returns when the last keeper last saw a job, or NAN if there is a keeper still.
static double take_over(Tally *tally, const char *system)
{
    Error ignored;
    UsageTable kept = {0};
    char *path = usage_path(system, &ignored);
    if (!path)
        return NAN;
    char *lock_path = text_format("%s.lock", path), *folder = text_format("%s", path);
    place_make_folder(dirname(folder), &ignored);
    int fd = open(lock_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    FILE *lock = fd < 0 ? NULL : fdopen(fd, "w");
    bool is_taken = lock && flock(fileno(lock), LOCK_EX | LOCK_NB) < 0;
    double last_unix_s = is_taken ? NAN : 0;
    if (is_taken)
        fclose(lock);
    else
        usage_read(path, &kept, &ignored);
    tally->lock = is_taken ? NULL : lock;
    for (size_t i = 0; i < kept.rows.count; i++)
        last_unix_s = fmax(last_unix_s, kept.rows.items[i].to_unix_s);
    usage_free(&kept);
    free(folder);
    free(lock_path);
    free(path);
    return last_unix_s;
}

// Jobs that start and end between two looks are missed. Each job that is seen is charged for all the time
// since the last look, which on average makes up for them.
void tally_add(Tally *tally, const char *system, const Queue *queue, double now_unix_s)
{
    bool is_first = tally->last_unix_s == 0;
    double counted_unix_s = is_first ? take_over(tally, system) : 0;
    if (isnan(counted_unix_s))
        return;
    double seconds = is_first ? 0 : fdim(now_unix_s, tally->last_unix_s);
    Names jobs = {0};
    for (size_t i = 0; i < queue->running.count; i++) {
        const RunningJob *job = &queue->running.items[i];
        char key[24];
        snprintf(key, sizeof key, "%llx", (unsigned long long)job->key);
        names_intern(&jobs, key);
        bool is_new =
            is_first ? job->start_unix_s > counted_unix_s : names_find(&tally->jobs, key) == NO_INDEX;
        double held_s =
            seconds > LONGEST_GAP_S ? fmin(seconds, fdim(now_unix_s, job->start_unix_s)) : seconds;
        usage_add(&tally->unsaved,
                  (UsageRow){now_unix_s - held_s, now_unix_s, job->user, job->account, is_new,
                             job->cores * held_s, job->watts * held_s},
                  0);
    }
    names_free(&tally->jobs);
    tally->jobs = jobs;
    tally->last_unix_s = now_unix_s;
}

int tally_save(Tally *tally, const char *system, double most_bytes, Error *error)
{
    char *path = tally->unsaved.rows.count ? usage_path(system, error) : NULL;
    int result = !tally->unsaved.rows.count ? 0
                 : path                     ? usage_append(path, &tally->unsaved, most_bytes, error)
                                            : -1;
    if (result == 0)
        usage_free(&tally->unsaved);
    free(path);
    return result;
}

void tally_free(Tally *tally)
{
    usage_free(&tally->unsaved);
    names_free(&tally->jobs);
    if (tally->lock)
        fclose(tally->lock);
}
