#include "record/profile.h"

#include <unistd.h>

#include "base/hash.h"
#include "base/output.h"
#include "record/stored.h"

#define PROFILE_FILE "profile"

static void put_text(Bytes *bytes, const char *text)
{
    put_bytes(bytes, text, strlen(text) + 1);
}

static const char *get_text(Decoder *from)
{
    size_t length;
    const char *text = get_bytes(from, &length);
    from->broken |= length == 0 || text[length - 1] != '\0';
    return from->broken ? "" : text;
}

static void put_tree(Bytes *bytes, const CallTree *tree, size_t part_count)
{
    put_unsigned(bytes, tree->routines.count);
    for (size_t i = 0; i < tree->routines.count; i++) {
        put_text(bytes, tree->routines.items[i].name);
        put_text(bytes, tree->routines.items[i].file);
        put_double(bytes, tree->routines.items[i].margin_j);
    }
    put_unsigned(bytes, tree->paths.count);
    for (size_t i = 0; i < tree->paths.count; i++) {
        const CallPath *path = &tree->paths.items[i];
        const Cost *cost = &path->own;
        put_index(bytes, path->parent);
        put_index(bytes, path->routine);
        put_signed(bytes, path->rank);
        const double figures[] = {cost->calls, cost->seconds, cost->joules,
                                  cost->flops, cost->bytes,   cost->events};
        for (size_t j = 0; j < COUNT_OF(figures); j++)
            put_double(bytes, figures[j]);
        for (size_t part = 0; part < part_count; part++)
            put_double(bytes, cost->parts_j[part]);
    }
}

static void get_tree(Decoder *from, CallTree *tree, size_t part_count)
{
    for (size_t i = 0, count = get_count(from); i < count && !from->broken; i++) {
        const char *name = get_text(from);
        uint32_t routine = tree_routine(tree, name, get_text(from));
        tree->routines.items[routine].margin_j = get_double(from);
    }
    for (size_t i = 0, count = get_count(from); i < count && !from->broken; i++) {
        uint32_t parent = get_index(from), routine = get_index(from);
        int32_t rank = (int32_t)get_signed(from);
        from->broken |= routine >= tree->routines.count ||
                        (parent != NO_INDEX && (parent >= i || tree->paths.items[parent].rank != rank)) ||
                        tree_path(tree, parent, routine, rank) != i;
        if (from->broken)
            return;
        Cost *cost = &tree->paths.items[i].own;
        double *figures[] = {&cost->calls, &cost->seconds, &cost->joules,
                             &cost->flops, &cost->bytes,   &cost->events};
        for (size_t j = 0; j < COUNT_OF(figures); j++)
            *figures[j] = get_double(from);
        for (size_t part = 0; part < part_count; part++)
            cost->parts_j[part] = get_double(from);
    }
}

static void put_profile(Bytes *bytes, const Profile *profile)
{
    put_unsigned(bytes, profile->method);
    put_text(bytes, profile->event ? profile->event : "");
    put_unsigned(bytes, profile->notes.list.count);
    for (uint32_t i = 0; i < profile->notes.list.count; i++)
        put_text(bytes, names_at(&profile->notes, i));
    put_unsigned(bytes, profile->parts.count);
    for (size_t i = 0; i < profile->parts.count; i++) {
        put_text(bytes, profile->parts.items[i].name);
        put_unsigned(bytes, profile->parts.items[i].counted);
    }
    put_tree(bytes, &profile->functions, profile->parts.count);
    put_tree(bytes, &profile->regions, profile->parts.count);
}

static void get_profile(Decoder *from, Profile *profile)
{
    uint64_t method = get_unsigned(from);
    from->broken |= method > PROFILED_SPANS;
    profile->method = from->broken ? PROFILED_REGIONS : (ProfileMethod)method;
    const char *event = get_text(from);
    profile->event = *event ? arena_copy_text(&profile->arena, event) : NULL;
    for (size_t count = get_count(from); count > 0; count--)
        names_intern(&profile->notes, get_text(from));
    for (size_t count = get_count(from); count > 0; count--) {
        const char *name = get_text(from);
        profile_part(profile, name, get_unsigned(from));
    }
    get_tree(from, &profile->functions, profile->parts.count);
    get_tree(from, &profile->regions, profile->parts.count);
}

// The file holds the format's version, a checksum, and the profile as one block.
int profile_save(const Profile *profile, const char *path, Error *error)
{
    Output output;
    if (output_open_private(&output, path, error) < 0)
        return -1;
    Bytes body = {0}, head = {0};
    put_profile(&body, profile);
    put_unsigned(&head, RECORD_VERSION);
    put_unsigned(&head, hash_bytes(0, body.items, body.count));
    fwrite(head.items, 1, head.count, output.file);
    fwrite(body.items, 1, body.count, output.file);
    vec_free(&head);
    vec_free(&body);
    return output_close(&output, 0, error);
}

int profile_load(Profile *profile, const char *path, Error *error)
{
    *profile = (Profile){0};
    FILE *file = fopen(path, "re");
    if (!file)
        return error_from_errno(error, ERROR_FAILED, "cannot read %s", path);
    Bytes bytes = {0};
    for (size_t got = 1; got > 0; bytes.count += got) {
        vec_reserve(&bytes, bytes.count + BUFSIZ);
        got = fread(bytes.items + bytes.count, 1, BUFSIZ, file);
    }
    fclose(file);
    Decoder from = {bytes.items, bytes.items + bytes.count, false};
    uint64_t version = get_unsigned(&from), checksum = get_unsigned(&from);
    from.broken |=
        version != RECORD_VERSION || checksum != hash_bytes(0, from.at, (size_t)(from.end - from.at));
    if (!from.broken)
        get_profile(&from, profile);
    vec_free(&bytes);
    return from.broken ? error_set(error, ERROR_FAILED, "the profile %s is damaged", path) : 0;
}

int record_profile(Record *record, const Profile *profile, Error *error)
{
    char *path = text_format("%s/" PROFILE_FILE, record_folder(record));
    int status = profile_save(profile, path, error);
    free(path);
    return status;
}

int stored_profile(StoredRun *run, Profile *profile, Error *error)
{
    *profile = (Profile){0};
    char *path = text_format("%s/" PROFILE_FILE, run->folder);
    int status = access(path, F_OK) < 0 ? 0 : profile_load(profile, path, error) < 0 ? -1 : 1;
    free(path);
    return status;
}
