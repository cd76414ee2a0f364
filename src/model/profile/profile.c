#include "model/profile/profile.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

uint32_t profile_part(Profile *profile, const char *name, bool counted)
{
    uint32_t at = 0;
    while (at < profile->parts.count && strcmp(profile->parts.items[at].name, name) != 0)
        at++;
    if (at == MOST_PARTS)
        return NO_INDEX;
    if (at == profile->parts.count)
        vec_push(&profile->parts, (ProfilePart){arena_copy_text(&profile->arena, name), counted});
    return at;
}

void profile_note(Profile *profile, const char *format, ...)
{
    char note[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(note, sizeof note, format, arguments);
    va_end(arguments);
    names_intern(&profile->notes, note);
}

void profile_add(Profile *sum, const Profile *other)
{
    uint32_t parts[MOST_PARTS];
    for (size_t i = 0; i < MOST_PARTS; i++)
        parts[i] = i < other->parts.count
                       ? profile_part(sum, other->parts.items[i].name, other->parts.items[i].counted)
                       : NO_INDEX;
    tree_add(&sum->functions, &other->functions, ALL_RANKS, true, parts);
    tree_add(&sum->regions, &other->regions, ALL_RANKS, true, parts);
    for (uint32_t i = 0; i < other->notes.list.count; i++)
        names_intern(&sum->notes, names_at(&other->notes, i));
    // Calls are known only if all the parts counted them.
    sum->method = other->method > sum->method ? other->method : sum->method;
    if (other->event && !sum->event)
        sum->event = arena_copy_text(&sum->arena, other->event);
}

static void rescale(CallTree *tree, double joules)
{
    double now_j = 0;
    for (size_t i = 0; i < tree->paths.count; i++) {
        CallPath *path = &tree->paths.items[i];
        if (strcmp(tree->routines.items[path->routine].name, OTHER_PROCESSES) == 0)
            path->own = (Cost){0};
        now_j += path->own.joules;
    }
    if (now_j > 0)
        tree_scale_energy(tree, joules / now_j);
}

void profile_rescale(Profile *profile, double joules)
{
    rescale(&profile->functions, joules);
    rescale(&profile->regions, joules);
}

static int ascending(const void *left, const void *right)
{
    int32_t a = *(const int32_t *)left, b = *(const int32_t *)right;
    return (a > b) - (a < b);
}

Ranks profile_ranks(const Profile *profile)
{
    Ranks ranks = {0};
    PairNumbers seen = {0};
    const CallTree *trees[] = {&profile->functions, &profile->regions};
    for (size_t tree = 0; tree < COUNT_OF(trees); tree++)
        for (size_t i = 0; i < trees[tree]->paths.count; i++) {
            int32_t rank = trees[tree]->paths.items[i].rank;
            if (rank >= 0 && pairs_intern(&seen, (uint64_t)rank, 0) == ranks.count)
                vec_push(&ranks, rank);
        }
    if (ranks.count)
        qsort(ranks.items, ranks.count, sizeof *ranks.items, ascending);
    pairs_free(&seen);
    return ranks;
}

void profile_free(Profile *profile)
{
    tree_free(&profile->functions);
    tree_free(&profile->regions);
    vec_free(&profile->parts);
    names_free(&profile->notes);
    arena_free(&profile->arena);
    *profile = (Profile){0};
}
