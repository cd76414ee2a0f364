#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/system/places.h"
#include "record/rows.h"
#include "record/stored.h"

enum {
    TOTALS_TRIES = 3 // a live run may be writing over them
};

typedef VEC(const char *) Ids;

static int compare_ids(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

// Oldest first. Returns the folder of runs, which lives in `arena` as the ids do.
static const char *list_ids(Arena *arena, Ids *ids, Error *error)
{
    char *path = place_in_state("runs", error);
    if (!path)
        return NULL;
    const char *runs = arena_copy_text(arena, path);
    free(path);
    DIR *folder = opendir(runs);
    if (!folder && errno == ENOENT)
        return runs;
    if (!folder) {
        error_from_errno(error, ERROR_FAILED, "cannot read the folder %s", runs);
        return NULL;
    }
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && entry->d_type != DT_REG)
            vec_push(ids, arena_copy_text(arena, entry->d_name));
    closedir(folder);
    if (ids->count)
        qsort(ids->items, ids->count, sizeof *ids->items, compare_ids);
    return runs;
}

bool store_is_live(const char *folder)
{
    char *path = text_format("%s/" JOURNAL_FILE, folder);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool live = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) < 0 && errno == EWOULDBLOCK;
    if (fd >= 0)
        close(fd);
    free(path);
    return live;
}

static int read_totals(const char *folder, Arena *arena, Summary *summary, uint64_t *length, Error *error)
{
    char *path = text_format("%s/" TOTALS_FILE, folder);
    Journal totals;
    Decoder row = {.broken = true};
    int result = journal_open(&totals, path, O_RDONLY, error);
    for (int i = 0, found = 0; result == 0 && !found && i < TOTALS_TRIES; i++)
        found = journal_read(&totals, &row, error);
    if (!row.broken)
        row_to_summary(&row, arena, summary);
    if (length && !row.broken && summary->state != RUN_GOING && row_next_value(&row).type == VALUE_END &&
        row.at < row.end)
        *length = get_unsigned(&row);
    if (result == 0 && row.broken)
        result = error_set(error, ERROR_FAILED, "the record %s is damaged", path);
    journal_close(&totals);
    free(path);
    return result;
}

int store_read_totals(const char *folder, Arena *arena, Summary *summary, uint64_t *length, Error *error)
{
    int result = read_totals(folder, arena, summary, length, error);
    if (result == 0 && summary->state == RUN_GOING && !store_is_live(folder)) {
        // It may have ended properly between the two looks.
        result = read_totals(folder, arena, summary, length, error);
        summary->state = summary->state == RUN_GOING ? RUN_DIED : summary->state;
    }
    if (result < 0)
        *summary = (Summary){.verb = "",
                             .name = error->kind == ERROR_INPUT ? "(from a newer wattflow)" : "(unreadable)",
                             .state = store_is_live(folder) ? RUN_GOING : RUN_DIED,
                             .makespan_s = NAN};
    summary->run = arena_copy_text(arena, strrchr(folder, '/') + 1);
    return result;
}

// Where the small file is damaged, the record itself has the totals too.
static int find_totals(const char *folder, Arena *arena, Summary *summary, Error *error)
{
    if (store_read_totals(folder, arena, summary, NULL, error) == 0)
        return 0;
    StoredRun *run = stored_open(summary->run, error);
    if (!run)
        return -1;
    const char *id = summary->run;
    *summary = run->summary;
    summary->run = id;
    summary->verb = arena_copy_text(arena, summary->verb);
    summary->name = arena_copy_text(arena, summary->name);
    if (summary->energy_note)
        summary->energy_note = arena_copy_text(arena, summary->energy_note);
    stored_close(run);
    return 0;
}

int store_list(size_t most, Arena *arena, Summaries *runs, Error *error)
{
    Ids ids = {0};
    const char *root = list_ids(arena, &ids, error);
    for (size_t i = ids.count > most ? ids.count - most : 0; i < ids.count; i++) {
        char *folder = text_format("%s/%s", root, ids.items[i]);
        Summary summary = {0};
        Error ignored; // one bad record must not hide the others
        find_totals(folder, arena, &summary, &ignored);
        vec_push(runs, summary);
        free(folder);
    }
    vec_free(&ids);
    return root ? 0 : -1;
}

static bool picks(const char *name, const char *id)
{
    size_t length = strlen(name), id_length = strlen(id);
    return length > 0 && length <= id_length &&
           (strncmp(id, name, length) == 0 || strcmp(id + id_length - length, name) == 0);
}

// A whole id needs no listing.
static bool is_whole_id(const char *name, Error *error)
{
    if (strlen(name) != strlen("20270104-053444-a1b2") || strchr(name, '/'))
        return false;
    char *relative = text_format("runs/%s", name), *path = place_in_state(relative, error);
    bool exists = path && access(path, F_OK) == 0;
    free(relative);
    free(path);
    return exists;
}

static const char *newest_named(const char *runs, const Ids *ids, const char *name, Arena *arena)
{
    for (size_t i = ids->count; i-- > 0;) {
        char *folder = text_format("%s/%s", runs, ids->items[i]);
        Summary summary = {0};
        Error ignored;
        bool is_named = read_totals(folder, arena, &summary, NULL, &ignored) == 0 && summary.name &&
                        strcmp(summary.name, name) == 0;
        free(folder);
        if (is_named)
            return ids->items[i];
    }
    return NULL;
}

static void refuse_unknown(const char *name, bool is_empty, Error *error)
{
    if (access(name, F_OK) == 0)
        error_set(error, ERROR_INPUT,
                  "there is no run '%s'; 'wattflow run' makes one from a workflow, and 'wattflow import' "
                  "from a log",
                  name);
    else if (is_empty)
        error_set(error, ERROR_INPUT,
                  "no run is stored yet; 'wattflow run', 'import' or 'measure' makes one");
    else
        error_set(error, ERROR_INPUT, "there is no run '%s'; see 'wattflow runs'", name);
}

static const char *find(const char *name, bool by_name_too, Arena *arena, Error *error)
{
    if (is_whole_id(name, error))
        return arena_copy_text(arena, name);
    Ids ids = {0};
    const char *runs = list_ids(arena, &ids, error);
    if (!runs)
        return NULL;
    size_t from_end = strcmp(name, "last") == 0 || strcmp(name, "latest") == 0 ? 1
                      : strcmp(name, "previous") == 0                          ? 2
                                                                               : 0;
    const char *found = NULL;
    size_t matches = 0;
    for (size_t i = 0; i < ids.count; i++)
        if (from_end ? i + from_end == ids.count : picks(name, ids.items[i])) {
            found = ids.items[i];
            matches++;
        }
    if (matches == 0 && by_name_too)
        matches = (found = newest_named(runs, &ids, name, arena)) != NULL;
    if (matches > 1)
        error_set(error, ERROR_INPUT, "'%s' could be any of %zu runs; see 'wattflow runs'", name, matches);
    else if (matches == 0)
        refuse_unknown(name, ids.count == 0, error);
    vec_free(&ids);
    return matches == 1 ? found : NULL;
}

const char *store_find(const char *name, Arena *arena, Error *error)
{
    return find(name, true, arena, error);
}

int store_summary(const char *name, Arena *arena, Summary *summary, Error *error)
{
    const char *id = store_find(name, arena, error);
    char *runs = id ? place_in_state("runs", error) : NULL;
    if (!runs)
        return -1;
    char *folder = text_format("%s/%s", runs, id);
    int result = find_totals(folder, arena, summary, error);
    free(folder);
    free(runs);
    return result;
}

bool store_has(const char *name)
{
    Arena arena = {0};
    Error ignored;
    bool has = find(name, false, &arena, &ignored) != NULL;
    arena_free(&arena);
    return has;
}
