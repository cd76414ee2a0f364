#include "switch/logbook.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/containers/names.h"
#include "base/hash.h"
#include "base/json/find.h"
#include "base/system/clock.h"
#include "device/changes.h"

enum {
    SPARE_NOTES = 16 // that the journal may hold beyond four for each changed node
};

static const char *const stage_names[] = {"as-found", "closing", "halting", "halt-failed",
                                          "off",      "waking",  "on"};

struct Logbook {
    const char *name;
    Changes *changes;
    Terms terms;
    VEC(Leftover) leftovers;
    pthread_mutex_t lock; // over the journal and `changed`
    size_t changed;       // nodes that are not as they were found
    size_t adopted, notes;
    Arena arena;
};

char *logbook_name(const char *settings_path)
{
    char *real = realpath(settings_path, NULL);
    const char *path = real ? real : settings_path;
    char *name = text_format(LOGBOOK_PREFIX "%016" PRIx64, hash_bytes(0, path, strlen(path)));
    free(real);
    return name;
}

static char *key_of(const Switch *power)
{
    return text_format("%s at %s", power->node, power->address);
}

// The settings hold no secret, only where one is kept.
static Json *yaml_to_json(const Yaml *yaml)
{
    if (yaml->kind != YAML_MAP && yaml->kind != YAML_LIST)
        return json_new_text(yaml->text);
    Json *json = yaml->kind == YAML_MAP ? json_new_map() : json_new_list();
    for (const Yaml *item = yaml->items; item < yaml->items + yaml->count; item++) {
        if (yaml->kind == YAML_MAP)
            json_set(json, item->key, yaml_to_json(item));
        else
            json_append(json, yaml_to_json(item));
    }
    return json;
}

static Json *note_to_json(const Terms *terms, const Node *node, const Switch *power, const Entry *entry)
{
    Json *note = json_new_map();
    json_set(note, "node", json_new_text(node->name));
    json_set(note, "unix_s", json_new_integer(clock_unix_us() / SECOND_US));
    json_set(note, "found_on", json_new_bool(entry->found_on));
    json_set(note, "boot", json_new_text(entry->boot));
    json_set(note, "boot_s", json_new_number(node->boot_s));
    json_set(note, "shutdown_s", json_new_number(node->shutdown_s));
    json_set(note, "system", json_new_text(terms->system));
    json_set(note, "grace_s", json_new_number(terms->grace_s));
    json_set(note, "most_boots", json_new_integer(terms->most_boots));
    json_set(note, "file", json_new_text(power->file));
    json_set(note, "switch", yaml_to_json(power->map));
    return note;
}

static const char *copy_text(Arena *arena, Json *note, const char *pointer)
{
    const char *text = json_find_text(note, pointer);
    return arena_copy_text(arena, text ? text : "");
}

static int read_note(Arena *arena, const Change *change, Leftover *left, Error *error)
{
    Json *note = json_parse(change->before);
    Stage stage = STAGE_AS_FOUND;
    while (stage < COUNT_OF(stage_names) && strcmp(stage_names[stage], change->kind) != 0)
        stage++;
    double most_boots = json_find_number(note, "/most_boots");
    *left = (Leftover){
        .key = change->target,
        .entry = {.stage = stage,
                  .found_on = json_find_number(note, "/found_on") != 0,
                  .noted_unix_us = us_from_seconds(fmax(json_find_number(note, "/unix_s"), 0))},
        .terms = {copy_text(arena, note, "/system"), json_find_number(note, "/grace_s"),
                  most_boots >= 1 && most_boots <= UINT32_MAX ? (uint32_t)most_boots : 1},
        .node = {.name = copy_text(arena, note, "/node"),
                 .boot_s = json_find_number(note, "/boot_s"),
                 .shutdown_s = json_find_number(note, "/shutdown_s"),
                 .may_switch = true},
    };
    snprintf(left->entry.boot, sizeof left->entry.boot, "%s", copy_text(arena, note, "/boot"));
    const char *map = json_find(note, "/switch") ? json_to_text(json_find(note, "/switch"), false) : NULL;
    if (map && stage < COUNT_OF(stage_names) &&
        left->terms.grace_s + left->node.boot_s + left->node.shutdown_s >= 0)
        left->node.power_switch = yaml_parse(arena, copy_text(arena, note, "/file"), map, strlen(map), error);
    json_free(note);
    return left->node.power_switch
               ? 0
               : error_set(error, ERROR_FAILED,
                           "the journal's note on %s is damaged, or from a newer wattflow", change->target);
}

static int read_leftovers(Logbook *book, const ChangeList *notes, Error *error)
{
    Names keys = {0};
    int result = 0;
    for (size_t i = notes->count; result == 0 && i-- > 0;) {
        const Change *note = &notes->items[i];
        size_t known = keys.list.count;
        if (names_intern(&keys, note->target) < known || strcmp(note->kind, stage_names[STAGE_AS_FOUND]) == 0)
            continue;
        Leftover left;
        result = read_note(&book->arena, note, &left, error);
        vec_push(&book->leftovers, left);
    }
    names_free(&keys);
    book->changed = book->leftovers.count;
    book->notes = notes->count;
    return result == 0 && book->changed == 0 && notes->count > 0 ? changes_clear(book->changes, error)
                                                                 : result;
}

Logbook *logbook_open(const char *name, bool wait, Error *error)
{
    Logbook *book = NEW(Logbook, 1);
    ChangeList notes = {0};
    pthread_mutex_init(&book->lock, NULL);
    book->name = arena_copy_text(&book->arena, name);
    book->changes = changes_take(name, wait, &book->arena, &notes, error);
    int result = book->changes ? read_leftovers(book, &notes, error) : -1;
    vec_free(&notes);
    if (result == 0)
        return book;
    logbook_close(book, false);
    return NULL;
}

int logbook_begin(Logbook *book, const Terms *terms, bool is_guarded, Error *error)
{
    book->terms = *terms;
    return is_guarded ? changes_guard(book->changes, book->name, true, error) : 0;
}

void logbook_close(Logbook *book, bool guardian_may_help)
{
    if (!book)
        return;
    changes_leave(book->changes,
                  book->changed > 0 && (guardian_may_help || book->adopted < book->leftovers.count));
    vec_free(&book->leftovers);
    arena_free(&book->arena);
    free(book);
}

const Leftover *logbook_leftovers(const Logbook *book, size_t *count)
{
    *count = book->leftovers.count;
    return book->leftovers.items;
}

uint32_t logbook_changed(Logbook *book)
{
    pthread_mutex_lock(&book->lock);
    size_t changed = book->changed;
    pthread_mutex_unlock(&book->lock);
    return (uint32_t)changed;
}

Entry logbook_adopt(Logbook *book, const Switch *power)
{
    Entry entry = {0};
    char *key = key_of(power);
    for (size_t i = 0; i < book->leftovers.count; i++)
        if (strcmp(book->leftovers.items[i].key, key) == 0)
            entry = book->leftovers.items[i].entry;
    free(key);
    book->adopted += entry.stage != STAGE_AS_FOUND;
    return entry;
}

int logbook_note(Logbook *book, const Node *node, const Switch *power, Entry *entry, Stage stage,
                 Error *error)
{
    if (stage == entry->stage)
        return 0;
    char *key = key_of(power);
    Json *note = note_to_json(&book->terms, node, power, entry);
    pthread_mutex_lock(&book->lock);
    size_t changed = book->changed + (entry->stage == STAGE_AS_FOUND) - (stage == STAGE_AS_FOUND);
    int result = changed == 0
                     ? changes_clear(book->changes, error)
                     : changes_note(book->changes, stage_names[stage], key, json_to_text(note, false), error);
    if (result == 0) {
        book->changed = changed;
        book->notes = changed ? book->notes + 1 : 0;
        entry->stage = stage;
    }
    // Under `serve` some node is always off, so the journal is never cleared.
    if (book->notes > 4 * book->changed + SPARE_NOTES &&
        changes_keep_latest(book->changes, stage_names[STAGE_AS_FOUND], &(Error){0}) == 0)
        book->notes = book->changed;
    pthread_mutex_unlock(&book->lock);
    json_free(note);
    free(key);
    return result;
}
