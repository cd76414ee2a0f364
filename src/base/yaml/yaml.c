#include "base/yaml/yaml.h"

#include <string.h>
#include <yaml.h>

#include "base/containers/names.h"

enum {
    DEEPEST = 100,
    MOST_VALUES = 4000000,       // held at once, with an alias counted as all that it stands for
    MOST_ALIASED = 50000000,     // values that aliases stand for, over a whole streamed document
    MOST_ALIASED_MIB = 512,      // and the text in them
    MOST_HELD_MIB = 128,         // of the file, since the last item was dropped
    MOST_KEYS_WITHOUT_TABLE = 16 // a small map is quicker to search than to hash
};

// How much a value holds once its aliases are followed.
typedef struct {
    size_t values, text_bytes;
} Weight;

typedef struct {
    Yaml value;
    Weight weight;
    unsigned height;
} Anchor;

typedef struct {
    yaml_parser_t parser;
    yaml_event_t event;
    const char *name;
    Error *error;
    Arena *arena, *lasting; // they differ inside an item that will be dropped
    VEC(Yaml) open_items;   // of every list and map that is being read
    Names anchor_names;
    VEC(Anchor) anchors;
    Weight held, aliased;
    unsigned deepest;
    Input *input;
    size_t held_file_bytes;
    YamlTaker *take;
    void *context;
    bool input_failed;
} Reader;

static int read_value(Reader *reader, unsigned depth, Yaml *value);

static int refuse(const Reader *reader, size_t line, const char *reason)
{
    return error_set(reader->error, ERROR_INPUT, "%s:%zu: %s", reader->name, line, reason);
}

static int next_event(Reader *reader)
{
    yaml_event_delete(&reader->event);
    const yaml_parser_t *parser = &reader->parser;
    if (yaml_parser_parse(&reader->parser, &reader->event))
        return 0;
    if (reader->input_failed)
        return -1;
    if (parser->error == YAML_MEMORY_ERROR)
        memory_exhausted();
    if (parser->error == YAML_READER_ERROR)
        return error_set(reader->error, ERROR_INPUT, "%s: not UTF-8 text: %s at byte %zu", reader->name,
                         parser->problem, parser->problem_offset);
    bool at_tab = parser->buffer.pointer < parser->buffer.last && *parser->buffer.pointer == '\t';
    bool at_bracket = parser->error == YAML_PARSER_ERROR && parser->tokens.head < parser->tokens.tail &&
                      parser->tokens.head->type == YAML_FLOW_SEQUENCE_START_TOKEN;
    return error_set(reader->error, ERROR_INPUT, "%s:%zu: broken YAML: %s%s%s%s", reader->name,
                     parser->problem_mark.line + 1,
                     at_tab ? "found a tab where YAML allows only spaces" : parser->problem,
                     parser->context ? " " : "", parser->context ? parser->context : "",
                     at_bracket ? "; put a name with [ ] in quotes" : "");
}

static void read_scalar(Reader *reader, Yaml *value)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    size_t length = reader->event.data.scalar.length;
    reader->held.text_bytes += length;
    if (reader->event.data.scalar.plain_implicit && (!*text || !strcmp(text, "~") || !strcmp(text, "null") ||
                                                     !strcmp(text, "Null") || !strcmp(text, "NULL")))
        return;
    value->kind = YAML_TEXT;
    value->text = arena_copy_bytes(reader->arena, text, length);
}

static int read_alias(Reader *reader, unsigned depth, Yaml *value)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    uint32_t number = names_find(&reader->anchor_names, name);
    if (number == NO_INDEX)
        return error_set(reader->error, ERROR_INPUT, "%s:%u: the alias *%s has no complete anchor before it",
                         reader->name, value->line, name);
    const Anchor *anchor = &reader->anchors.items[number];
    reader->held.values += anchor->weight.values;
    reader->held.text_bytes += anchor->weight.text_bytes;
    reader->aliased.values += anchor->weight.values;
    reader->aliased.text_bytes += anchor->weight.text_bytes;
    if (reader->held.values > MOST_VALUES || reader->aliased.values > MOST_ALIASED ||
        reader->aliased.text_bytes >> 20 > MOST_ALIASED_MIB)
        return refuse(reader, value->line, "the aliases expand past the limit on a document's size");
    if (depth + anchor->height > reader->deepest)
        reader->deepest = depth + anchor->height;
    uint32_t line = value->line;
    *value = anchor->value;
    value->line = line;
    return 0;
}

static void close_items(Reader *reader, size_t first, Yaml *value)
{
    static const Yaml nothing = {0};
    value->items = &nothing;
    value->count = reader->open_items.count - first;
    Yaml *items = ARENA_NEW(reader->arena, Yaml, value->count);
    if (value->count)
        value->items = memcpy(items, reader->open_items.items + first, value->count * sizeof *items);
    reader->open_items.count = first;
}

static int pass_on_item(Reader *reader, const char *list_key)
{
    Arena scratch = {0};
    size_t held_values = reader->held.values, anchors = reader->anchors.count;
    Yaml item = {0};
    reader->arena = &scratch;
    int result = read_value(reader, 2, &item);
    if (result == 0)
        result = reader->take(reader->context, list_key, &item, reader->error);
    reader->arena = reader->lasting;
    arena_free(&scratch);
    if (anchors == reader->anchors.count)
        reader->held.values = held_values;
    reader->held_file_bytes = 0;
    return result;
}

static int read_list(Reader *reader, unsigned depth, Yaml *list)
{
    size_t first = reader->open_items.count;
    list->kind = YAML_LIST;
    while (next_event(reader) == 0) {
        if (reader->event.type == YAML_SEQUENCE_END_EVENT) {
            close_items(reader, first, list);
            return 0;
        }
        bool streamed = reader->take && depth == 1 && list->key;
        Yaml item = {0};
        if ((streamed ? pass_on_item(reader, list->key) : read_value(reader, depth + 1, &item)) < 0)
            return -1;
        if (!streamed)
            vec_push(&reader->open_items, item);
    }
    return -1;
}

// Adds a member to the map whose members begin at `first`, unless its key is there already.
static bool add_member(Reader *reader, size_t first, Names *keys, const Yaml *member)
{
    size_t count = reader->open_items.count - first;
    if (count <= MOST_KEYS_WITHOUT_TABLE) {
        for (size_t i = 0; i < count; i++)
            if (strcmp(reader->open_items.items[first + i].key, member->key) == 0)
                return false;
    } else {
        while (keys->list.count < count)
            names_intern(keys, reader->open_items.items[first + keys->list.count].key);
        if (names_find(keys, member->key) != NO_INDEX)
            return false;
    }
    vec_push(&reader->open_items, *member);
    return true;
}

static int merge(Reader *reader, size_t first, Names *keys, const Yaml *merged)
{
    bool several = merged->kind == YAML_LIST;
    for (size_t i = 0; i < (several ? merged->count : 1); i++) {
        const Yaml *map = several ? &merged->items[i] : merged;
        if (map->kind != YAML_MAP)
            return refuse(reader, merged->line, "'<<' must be followed by a map or a list of maps");
        for (size_t j = 0; j < map->count; j++)
            add_member(reader, first, keys, &map->items[j]);
    }
    return 0;
}

static int read_members(Reader *reader, unsigned depth, Names *keys)
{
    size_t first = reader->open_items.count;
    Yaml merged = {0};
    while (next_event(reader) == 0) {
        if (reader->event.type == YAML_MAPPING_END_EVENT)
            return merged.key ? merge(reader, first, keys, &merged) : 0;
        bool plain = reader->event.type == YAML_SCALAR_EVENT && reader->event.data.scalar.plain_implicit;
        Yaml key = {0};
        if (read_value(reader, depth + 1, &key) < 0)
            return -1;
        if (key.kind != YAML_TEXT)
            return refuse(reader, key.line, "a key must be text");
        Yaml member = {.key = key.text};
        if (next_event(reader) < 0 || read_value(reader, depth + 1, &member) < 0)
            return -1;
        member.key = key.text;
        member.line = key.line;
        if (plain && !merged.key && strcmp(key.text, "<<") == 0)
            merged = member;
        else if (strcmp(key.text, "<<") == 0 || !add_member(reader, first, keys, &member))
            return error_set(reader->error, ERROR_INPUT, "%s:%u: the key '%s' is given twice", reader->name,
                             key.line, key.text);
    }
    return -1;
}

static int read_map(Reader *reader, unsigned depth, Yaml *map)
{
    size_t first = reader->open_items.count;
    Names keys = {0};
    int result = read_members(reader, depth, &keys);
    names_free(&keys);
    map->kind = YAML_MAP;
    close_items(reader, first, map);
    return result;
}

static int read_content(Reader *reader, unsigned depth, Yaml *value)
{
    switch (reader->event.type) {
    case YAML_ALIAS_EVENT:
        return read_alias(reader, depth, value);
    case YAML_SEQUENCE_START_EVENT:
        return read_list(reader, depth, value);
    case YAML_MAPPING_START_EVENT:
        return read_map(reader, depth, value);
    default:
        if (memchr(reader->event.data.scalar.value, 0, reader->event.data.scalar.length))
            return refuse(reader, value->line, "text may not hold a NUL character");
        read_scalar(reader, value);
        return 0;
    }
}

static int read_anchored(Reader *reader, unsigned depth, const char *anchor_name, Yaml *value)
{
    const char *name = arena_copy_text(reader->lasting, anchor_name);
    Weight before = reader->held;
    unsigned deepest = reader->deepest;
    Arena *arena = reader->arena;
    reader->arena = reader->lasting;
    reader->deepest = depth;
    if (read_content(reader, depth, value) < 0)
        return -1;
    Anchor anchor = {*value,
                     {reader->held.values - before.values, reader->held.text_bytes - before.text_bytes},
                     reader->deepest - depth};
    anchor.value.key = NULL;
    reader->arena = arena;
    reader->deepest = deepest > reader->deepest ? deepest : reader->deepest;
    uint32_t number = names_intern(&reader->anchor_names, name);
    vec_push(&reader->anchors, anchor);
    reader->anchors.items[number] = anchor;
    reader->anchors.count = reader->anchor_names.list.count;
    return 0;
}

// Reads the value that the current event begins.
static int read_value(Reader *reader, unsigned depth, Yaml *value)
{
    const yaml_event_t *event = &reader->event;
    value->file = reader->name;
    value->line = (uint32_t)event->start_mark.line + 1;
    if (++reader->held.values > MOST_VALUES)
        return error_set(reader->error, ERROR_INPUT, "%s:%u: more than %d values, which is the limit",
                         reader->name, value->line, MOST_VALUES);
    if (depth > reader->deepest)
        reader->deepest = depth;
    const yaml_char_t *anchor = event->type == YAML_SCALAR_EVENT           ? event->data.scalar.anchor
                                : event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.anchor
                                : event->type == YAML_MAPPING_START_EVENT  ? event->data.mapping_start.anchor
                                                                           : NULL;
    if (depth <= DEEPEST && (anchor ? read_anchored(reader, depth, (const char *)anchor, value)
                                    : read_content(reader, depth, value)) < 0)
        return -1;
    if (reader->deepest > DEEPEST)
        return error_set(reader->error, ERROR_INPUT, "%s:%u: nested deeper than the limit of %d levels",
                         reader->name, value->line, DEEPEST);
    return 0;
}

static int read_documents(Reader *reader, Yaml *root)
{
    while (next_event(reader) == 0) {
        if (reader->event.type == YAML_STREAM_END_EVENT)
            return 0;
        if (reader->event.type != YAML_DOCUMENT_START_EVENT)
            continue;
        Yaml document = {0};
        if (next_event(reader) < 0 || read_value(reader, 0, &document) < 0)
            return -1;
        if (document.kind != YAML_NOTHING && root->kind != YAML_NOTHING)
            return refuse(reader, document.line, "a second document begins here; the file may hold only one");
        if (document.kind != YAML_NOTHING)
            *root = document;
    }
    return -1;
}

static int feed_parser(void *data, unsigned char *buffer, size_t size, size_t *given)
{
    Reader *reader = data;
    Input *input = reader->input;
    if (reader->held_file_bytes >> 20 >= MOST_HELD_MIB) {
        error_set(reader->error, ERROR_INPUT, "%s is larger than the limit of %d MiB", reader->name,
                  MOST_HELD_MIB);
        reader->input_failed = true;
    } else if (input->file && input->at == input->end) {
        reader->input_failed = input_more(input, reader->error) < 0;
    }
    size_t left = (size_t)(input->end - input->at);
    *given = left < size ? left : size;
    memcpy(buffer, input->at, *given);
    input->at += *given;
    reader->held_file_bytes += *given;
    return !reader->input_failed;
}

const Yaml *yaml_stream(Arena *arena, Input *input, YamlTaker *take, void *context, Error *error)
{
    Reader reader = {.name = arena_copy_text(arena, input->path),
                     .error = error,
                     .arena = arena,
                     .lasting = arena,
                     .input = input,
                     .take = take,
                     .context = context};
    if (!yaml_parser_initialize(&reader.parser))
        memory_exhausted();
    yaml_parser_set_input(&reader.parser, feed_parser, &reader);
    Yaml *root = ARENA_NEW(arena, Yaml, 1);
    *root = (Yaml){.file = reader.name, .line = 1};
    int result = read_documents(&reader, root);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    vec_free(&reader.open_items);
    vec_free(&reader.anchors);
    names_free(&reader.anchor_names);
    return result == 0 ? root : NULL;
}

const Yaml *yaml_parse(Arena *arena, const char *name, const char *bytes, size_t length, Error *error)
{
    Input input = {.path = name, .buffer = memory_copy(bytes, length, 1)};
    input.at = input.buffer;
    input.end = input.buffer + length;
    const Yaml *root = yaml_stream(arena, &input, NULL, NULL, error);
    input_close(&input);
    return root;
}

const Yaml *yaml_read(Arena *arena, const char *path, Error *error)
{
    Input input;
    const Yaml *root = NULL;
    if (input_open(&input, path, error) == 0)
        root = yaml_stream(arena, &input, NULL, NULL, error);
    input_close(&input);
    return root;
}

const Yaml *yaml_get(const Yaml *map, const char *key)
{
    for (size_t i = 0; map && map->kind == YAML_MAP && i < map->count; i++)
        if (strcmp(map->items[i].key, key) == 0)
            return &map->items[i];
    return NULL;
}

const char *yaml_get_text(const Yaml *map, const char *key)
{
    const Yaml *member = yaml_get(map, key);
    return member ? member->text : NULL;
}
