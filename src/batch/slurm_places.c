#include "batch/slurm_places.h"

#include <string.h>

#include "base/containers/bits.h"
#include "batch/slurm.h"

// squeue's long format has no field for this, and its short one lacks others.
static int read_exclusions(SlurmPlaces *places, Error *error)
{
    if (slurm_run(&places->job_table, error, "squeue", "--all", "--noheader", "--states=PD",
                  "--format=%F|%x") < 0)
        return -1;
    const char *job[2];
    for (char *rest = places->job_table.items; slurm_next_row(&rest, job, COUNT_OF(job));)
        if (*job[1] && names_intern(&places->choosy_jobs, job[0]) == places->exclusions.count)
            vec_push(&places->exclusions, job[1]);
    return 0;
}

const char *slurm_places_excluded(const SlurmPlaces *places, const char *job)
{
    uint32_t number = names_find_bytes(&places->choosy_jobs, job, strcspn(job, "_"));
    return number < places->exclusions.count ? places->exclusions.items[number] : "";
}

int slurm_places_read(SlurmPlaces *places, const QueueReading *reading, Error *error)
{
    if (read_exclusions(places, error) < 0 ||
        slurm_run(&places->table, error, "sinfo", "--all", "--noheader", "--Node", "--format=%N %R %f") < 0)
        return -1;
    for (char *rest = places->table.items, *line; (line = strsep(&rest, "\n"));) {
        const char *name = strsep(&line, " "), *partition = strsep(&line, " ");
        uint32_t node = host_index_find(reading->hosts, name, strlen(name));
        if (line && node != NO_INDEX)
            vec_push(&places->seats, (SlurmSeat){node, partition, line});
    }
    return 0;
}

void slurm_places_free(SlurmPlaces *places)
{
    vec_free(&places->seats);
    names_free(&places->choosy_jobs);
    vec_free(&places->exclusions);
    vec_free(&places->job_table);
    vec_free(&places->table);
}

static bool list_has(const char *list, const char *word, size_t length)
{
    for (const char *at = list; *at; at += strcspn(at, ","), at += *at == ',')
        if (strcspn(at, ",") == length && memcmp(at, word, length) == 0)
            return true;
    return false;
}

// A plain a&b needs each. Anything with a choice or a count in it is met by any feature that it names.
static bool has_features(const char *offered, const char *asked)
{
    static const char marks[] = "&,|[]()*";
    bool needs_all = !strpbrk(asked, "|[*");
    for (const char *at = asked + strspn(asked, marks); *at;
         at += strcspn(at, marks), at += strspn(at, marks))
        if (list_has(offered, at, strcspn(at, marks)) != needs_all)
            return !needs_all;
    return needs_all;
}

static uint64_t *set_of_list(QueueReading *reading, const char *list)
{
    uint64_t *set = queue_new_set(reading);
    Names names = {0};
    slurm_expand(list, &names);
    for (uint32_t i = 0; i < names.list.count; i++) {
        uint32_t node = host_index_find(reading->hosts, names_at(&names, i), strlen(names_at(&names, i)));
        if (node != NO_INDEX)
            bits_put(set, node, true);
    }
    names_free(&names);
    return set;
}

const uint64_t *slurm_places_find(const SlurmPlaces *places, QueueReading *reading, SlurmWishes wishes)
{
    if (*wishes.required)
        return set_of_list(reading, wishes.required);
    uint64_t *set = queue_new_set(reading), *excluded = set_of_list(reading, wishes.excluded);
    for (size_t i = 0; i < places->seats.count; i++) {
        const SlurmSeat *seat = &places->seats.items[i];
        if (list_has(wishes.partitions, seat->partition, strlen(seat->partition)) &&
            has_features(seat->features, wishes.features) &&
            bits_next(excluded, seat->node, seat->node + 1) == NO_INDEX)
            bits_put(set, seat->node, true);
    }
    return set;
}
