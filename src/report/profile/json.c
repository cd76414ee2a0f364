#include <math.h>

#include "report/profile/profile.h"

typedef struct {
    const Profile *profile;
    double least_share;
    bool is_regions;
} Listing;

static double declared(double work)
{
    return work > 0 ? work : NAN;
}

static void add_work(const Profile *profile, const Cost *cost, Json *json)
{
    json_set(json, "flops", json_new_number(declared(cost->flops)));
    json_set(json, "bytes", json_new_number(declared(cost->bytes)));
    json_set(json, "flops_per_j", json_new_number(declared(cost->flops) / cost->joules));
    json_set(json, "bytes_per_j", json_new_number(declared(cost->bytes) / cost->joules));
    if (!profile->event)
        return;
    json_set(json, "events", json_new_number(cost->events));
    json_set(json, "events_per_j", json_new_number(cost->events / cost->joules));
}

static Json *entry_to_json(const Listing *listing, const OutlineEntry *entry)
{
    const Profile *profile = listing->profile;
    const Cost *own = &entry->own, *inclusive = &entry->inclusive;
    bool counts_calls = listing->is_regions || profile->method == PROFILED_HOOKS;
    Json *json = json_new_map();
    json_set(json, "name", json_new_text(entry->routine->name));
    if (!listing->is_regions)
        json_set(json, "file", json_new_text(*entry->routine->file ? entry->routine->file : NULL));
    json_set(json, "calls", counts_calls ? json_new_integer((int64_t)fmin(own->calls, 9e18)) : NULL);
    json_set(json, "seconds", json_new_number(own->seconds));
    json_set(json, "energy_j", json_new_number(own->joules));
    json_set(json, "mean_watts", json_new_number(own->joules / own->seconds));
    json_set(json, "inclusive_s", json_new_number(inclusive->seconds));
    json_set(json, "inclusive_j", json_new_number(inclusive->joules));
    json_set(json, "resolved", json_new_bool(entry->resolved));
    Json *parts = json_set(json, "components", json_new_map());
    for (size_t i = 0; i < profile->parts.count; i++) {
        Json *part = json_set(parts, profile->parts.items[i].name, json_new_map());
        json_set(part, "energy_j", json_new_number(own->parts_j[i]));
        json_set(part, "inclusive_j", json_new_number(inclusive->parts_j[i]));
    }
    if (listing->is_regions && profile->method != PROFILED_SPANS)
        add_work(profile, inclusive, json);
    return json;
}

static void add_tree(const Listing *listing, const CallTree *tree, int32_t rank, const char *routines_key,
                     const char *paths_key, Json *map)
{
    Outline outline = outline_make(tree, rank);
    double least_j = listing->least_share * outline.total.joules;
    Json *routines = json_set(map, routines_key, json_new_list()),
         *paths = json_set(map, paths_key, json_new_list());
    for (size_t i = 0; i < outline.routines.count; i++) {
        const OutlineEntry *entry = &outline.routines.items[i];
        if (entry->inclusive.joules < least_j)
            continue;
        Json *json = json_append(routines, entry_to_json(listing, entry));
        json_set(json, "margin_j", json_new_number(entry->routine->margin_j));
    }
    uint32_t *places = NEW(uint32_t, outline.paths.count), listed = 0;
    for (size_t i = 0; i < outline.paths.count; i++) {
        const OutlineEntry *entry = &outline.paths.items[i];
        if (entry->inclusive.joules < least_j)
            continue;
        places[i] = listed++;
        json_set(json_append(paths, entry_to_json(listing, entry)), "parent",
                 entry->parent == NO_INDEX ? NULL : json_new_integer(places[entry->parent]));
    }
    free(places);
    outline_free(&outline);
}

static void add_trees(const Profile *profile, int32_t rank, double least_share, Json *map)
{
    Listing functions = {profile, least_share, false}, regions = {profile, least_share, true};
    if (profile->method == PROFILED_SPANS) {
        add_tree(&regions, &profile->regions, rank, "spans", "span_paths", map);
        return;
    }
    add_tree(&functions, &profile->functions, rank, "functions", "paths", map);
    add_tree(&regions, &profile->regions, rank, "regions", "region_paths", map);
}

void profile_to_json(const Profile *profile, double least_share, Json *map)
{
    static const char *const methods[] = {"regions", "hooks", "sampling", "spans"};
    json_set(map, "method", json_new_text(methods[profile->method]));
    json_set(map, "event", json_new_text(profile->event));
    Json *notes = json_set(map, "profile_notes", json_new_list());
    for (uint32_t i = 0; i < profile->notes.list.count; i++)
        json_append(notes, json_new_text(names_at(&profile->notes, i)));
    add_trees(profile, ALL_RANKS, least_share, map);
    Json *list = json_set(map, "ranks", json_new_list());
    Ranks ranks = least_share > 0 ? (Ranks){0} : profile_ranks(profile);
    for (size_t i = 0; i < ranks.count; i++) {
        Json *rank = json_append(list, json_new_map());
        json_set(rank, "rank", json_new_integer(ranks.items[i]));
        add_trees(profile, ranks.items[i], least_share, rank);
    }
    vec_free(&ranks);
}
