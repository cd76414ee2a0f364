#include "record/glance.h"

#include <fcntl.h>

#include "base/system/places.h"
#include "base/text.h"
#include "record/database.h"

enum {
    READ_TRIES = 3 // the run may be writing over it
};

static void put_text(Bytes *bytes, const char *text)
{
    put_bytes(bytes, text, strlen(text));
}

static const char *get_text(Decoder *from, Arena *arena)
{
    size_t length;
    const char *text = get_bytes(from, &length);
    return arena_copy_bytes(arena, text, length);
}

static uint32_t get_number(Decoder *from)
{
    return (uint32_t)get_unsigned(from);
}

void glance_encode(const Glance *glance, Bytes *bytes)
{
    put_signed(bytes, glance->written_unix_us);
    put_double(bytes, glance->watts);
    put_double(bytes, glance->left_s);
    put_unsigned(bytes, glance->running);
    put_unsigned(bytes, glance->kind_count);
    for (size_t i = 0; i < COUNT_OF(glance->nodes_in); i++)
        put_unsigned(bytes, glance->nodes_in[i]);
    put_unsigned(bytes, glance->kinds.count);
    for (size_t i = 0; i < glance->kinds.count; i++) {
        const GlanceKind *kind = &glance->kinds.items[i];
        put_text(bytes, kind->name);
        put_unsigned(bytes, kind->tasks);
        put_unsigned(bytes, kind->done);
        put_unsigned(bytes, kind->running);
        put_unsigned(bytes, kind->failed_attempts);
    }
    put_unsigned(bytes, glance->nodes.count);
    for (size_t i = 0; i < glance->nodes.count; i++) {
        const GlanceNode *node = &glance->nodes.items[i];
        put_text(bytes, node->name);
        put_unsigned(bytes, node->state);
        put_unsigned(bytes, node->cores);
        put_unsigned(bytes, node->busy_cores);
    }
    put_unsigned(bytes, glance->tasks.count);
    for (size_t i = 0; i < glance->tasks.count; i++) {
        put_text(bytes, glance->tasks.items[i].name);
        put_text(bytes, glance->tasks.items[i].node);
        put_signed(bytes, glance->tasks.items[i].start_us);
    }
    put_unsigned(bytes, glance->news.count);
    for (size_t i = 0; i < glance->news.count; i++) {
        put_signed(bytes, glance->news.items[i].time_us);
        put_text(bytes, glance->news.items[i].sentence);
    }
}

static void decode(Decoder *from, Glance *glance)
{
    Arena *arena = &glance->arena;
    glance->written_unix_us = get_signed(from);
    glance->watts = get_double(from);
    glance->left_s = get_double(from);
    glance->running = get_number(from);
    glance->kind_count = get_number(from);
    for (size_t i = 0; i < COUNT_OF(glance->nodes_in); i++)
        glance->nodes_in[i] = get_number(from);
    for (size_t left = get_count(from); left; left--) {
        GlanceKind kind = {.name = get_text(from, arena)};
        kind.tasks = get_number(from);
        kind.done = get_number(from);
        kind.running = get_number(from);
        kind.failed_attempts = get_number(from);
        vec_push(&glance->kinds, kind);
    }
    for (size_t left = get_count(from); left; left--) {
        GlanceNode node = {.name = get_text(from, arena)};
        node.state = get_number(from);
        node.cores = get_number(from);
        node.busy_cores = get_number(from);
        from->broken |= node.state > NODE_ABSENT;
        vec_push(&glance->nodes, node);
    }
    for (size_t left = get_count(from); left; left--) {
        GlanceTask task = {.name = get_text(from, arena)};
        task.node = get_text(from, arena);
        task.start_us = get_signed(from);
        vec_push(&glance->tasks, task);
    }
    for (size_t left = get_count(from); left; left--) {
        GlanceNews news = {.time_us = get_signed(from)};
        news.sentence = get_text(from, arena);
        vec_push(&glance->news, news);
    }
}

bool glance_read(Glance *glance, const char *id)
{
    *glance = (Glance){0};
    Error ignored; // the totals stand without it
    char *relative = text_format("runs/%s/" GLANCE_FILE, id), *path = place_in_state(relative, &ignored);
    Journal file = JOURNAL_CLOSED;
    Decoder from = {.broken = true};
    if (path && journal_open(&file, path, O_RDONLY, &ignored) == 0)
        for (int i = 0, found = 0; !found && i < READ_TRIES; i++)
            found = journal_read(&file, &from, &ignored);
    if (!from.broken)
        decode(&from, glance);
    journal_close(&file);
    free(relative);
    free(path);
    return !from.broken;
}

void glance_free(Glance *glance)
{
    vec_free(&glance->kinds);
    vec_free(&glance->nodes);
    vec_free(&glance->tasks);
    vec_free(&glance->news);
    arena_free(&glance->arena);
}
