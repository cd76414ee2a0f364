#include "base/yaml/edit.h"

#include <stdbool.h>
#include <stdint.h>
#include <string.h>
#include <yaml.h>

#include "base/text.h"

// A value, by its place in the text.
typedef struct {
    size_t start, end; // the end of a block is that of its last value
    size_t column;
    yaml_event_type_t type;
    bool is_flow;
    size_t next; // the first piece after all that it holds
} Piece;

typedef struct {
    Text *text;
    VEC(Piece) pieces;        // in the order of the text; the first is the root
    size_t characters, bytes; // of the text, up to the same place
    const char *line_end;
} Layout;

// libyaml counts characters, and not the byte-order mark.
static size_t offset_of(Layout *layout, size_t characters)
{
    const char *text = layout->text->items;
    for (; layout->characters < characters; layout->characters++)
        while ((text[++layout->bytes] & 0xc0) == 0x80)
            continue;
    return layout->bytes;
}

static void add_piece(Layout *layout, const yaml_event_t *event)
{
    Piece piece = {.start = offset_of(layout, event->start_mark.index),
                   .column = event->start_mark.column,
                   .type = event->type};
    piece.end = offset_of(layout, event->end_mark.index);
    piece.is_flow = (event->type == YAML_MAPPING_START_EVENT &&
                     event->data.mapping_start.style == YAML_FLOW_MAPPING_STYLE) ||
                    (event->type == YAML_SEQUENCE_START_EVENT &&
                     event->data.sequence_start.style == YAML_FLOW_SEQUENCE_STYLE);
    piece.next = layout->pieces.count + 1;
    vec_push(&layout->pieces, piece);
}

static int lay_out(Layout *layout, Text *text, Error *error)
{
    const char *string = text_string(text);
    *layout = (Layout){text, .bytes = text_starts_with(string, "\ufeff") ? 3 : 0,
                       .line_end = strstr(string, "\r\n") ? "\r\n" : "\n"};
    yaml_parser_t parser;
    if (!yaml_parser_initialize(&parser))
        memory_exhausted();
    yaml_parser_set_input_string(&parser, (const unsigned char *)string + layout->bytes,
                                 text->count - layout->bytes);
    yaml_parser_set_encoding(&parser, YAML_UTF8_ENCODING);
    VEC(size_t) open = {0};
    size_t last_end = 0;
    yaml_event_t event;
    bool parsed;
    for (; (parsed = yaml_parser_parse(&parser, &event)) && event.type != YAML_STREAM_END_EVENT;
         yaml_event_delete(&event)) {
        if (event.type == YAML_MAPPING_START_EVENT || event.type == YAML_SEQUENCE_START_EVENT) {
            vec_push(&open, layout->pieces.count);
            add_piece(layout, &event);
        } else if (event.type == YAML_SCALAR_EVENT || event.type == YAML_ALIAS_EVENT) {
            add_piece(layout, &event);
            last_end = layout->bytes;
        } else if ((event.type == YAML_MAPPING_END_EVENT || event.type == YAML_SEQUENCE_END_EVENT) &&
                   open.count > 0) {
            Piece *piece = &layout->pieces.items[open.items[--open.count]];
            piece->end = last_end = piece->is_flow ? offset_of(layout, event.end_mark.index) : last_end;
            piece->next = layout->pieces.count;
        }
    }
    yaml_parser_delete(&parser);
    vec_free(&open);
    return parsed ? 0 : error_set(error, ERROR_FAILED, "only plain YAML in UTF-8 can be edited");
}

// The member's key; its value is the next piece. NULL if there is none.
static const Piece *find_key(const Layout *layout, const Piece *map, const char *key)
{
    const Piece *pieces = layout->pieces.items;
    for (const Piece *at = map + 1; map->type == YAML_MAPPING_START_EVENT && at < pieces + map->next;
         at = pieces + at[1].next) {
        const char *text = layout->text->items + at->start;
        size_t quotes = *text == '"' || *text == '\'';
        if (at->end - at->start == strlen(key) + 2 * quotes && text_starts_with(text + quotes, key))
            return at;
    }
    return NULL;
}

static const Piece *find_list(const Layout *layout, const char *list)
{
    const Piece *key = layout->pieces.count ? find_key(layout, layout->pieces.items, list) : NULL;
    return key ? key + 1 : NULL;
}

// SIZE_MAX is the last item.
static const Piece *find_item(const Layout *layout, const Piece *list, size_t item)
{
    const Piece *pieces = layout->pieces.items, *found = NULL;
    if (!list || list->type != YAML_SEQUENCE_START_EVENT)
        return NULL;
    size_t count = 0;
    for (const Piece *at = list + 1; at < pieces + list->next && count <= item;
         at = pieces + at->next, count++)
        found = at;
    return (count > item || item == SIZE_MAX) && found && found->type == YAML_MAPPING_START_EVENT ? found
                                                                                                  : NULL;
}

// It takes `replacement`.
static void splice(Text *text, size_t start, size_t end, char *replacement)
{
    size_t length = strlen(replacement), rest = text->count - end;
    vec_reserve(text, start + length + rest + 1);
    memmove(text->items + start + length, text->items + end, rest);
    memcpy(text->items + start, replacement, length);
    text->count = start + length + rest;
    free(replacement);
}

// Past the comment that may end the line; but a block of text ends with its line end already.
static size_t end_of_line(const Layout *layout, size_t offset)
{
    const char *text = layout->text->items;
    if (offset > 0 && text[offset - 1] == '\n')
        return offset - strlen(layout->line_end);
    return offset + strcspn(text + offset, "\r\n");
}

// Comments inside the old value move to lines of their own, after the new one.
static void replace_value(const Layout *layout, const Piece *key, const char *value)
{
    const Piece *old = key + 1;
    Text new = {0};
    text_add_format(&new, ": %s", value);
    size_t kept = new.count;
    for (const char *at = layout->text->items + key->end; at < layout->text->items + old->end; at++)
        if (*at == '#' && strchr(" \t\n", at[-1]) && old->type != YAML_SCALAR_EVENT) {
            text_add_format(&new, "%s%*s%.*s", layout->line_end, (int)key->column, "",
                            (int)strcspn(at, "\r\n"), at);
            at += strcspn(at, "\r\n");
        }
    if (new.count > kept)
        text_add_format(&new, "%s%*s", layout->line_end, (int)key->column, "");
    text_string(&new);
    if (old->type == YAML_SCALAR_EVENT && old->end > old->start) {
        splice(layout->text, old->start, old->end, text_format("%s", value));
        vec_free(&new);
    } else {
        splice(layout->text, key->end, old->end, new.items);
    }
}

static void add_member(const Layout *layout, const Piece *map, const char *key, const char *value)
{
    const Piece *pieces = layout->pieces.items, *last = map + 1;
    while (last[1].next < map->next)
        last = pieces + last[1].next;
    size_t at = map->is_flow ? last[1].end : end_of_line(layout, last[1].end);
    splice(layout->text, at, at,
           map->is_flow ? text_format(", %s: %s", key, value)
                        : text_format("%s%*s%s: %s", layout->line_end, (int)map[1].column, "", key, value));
}

static int refuse_shape(const char *list, Error *error)
{
    return error_set(error, ERROR_FAILED, "'%s' is written in a way that cannot be edited, such as an alias",
                     list);
}

int yaml_edit_set(Text *document, const char *list, size_t item, const char *key, const char *value,
                  Error *error)
{
    Layout layout;
    int result = lay_out(&layout, document, error);
    const Piece *map = result == 0 ? find_item(&layout, find_list(&layout, list), item) : NULL;
    if (map && find_key(&layout, map, key))
        replace_value(&layout, find_key(&layout, map, key), value);
    else if (map && layout.pieces.items + map->next > map + 1)
        add_member(&layout, map, key, value);
    else if (result == 0)
        result = refuse_shape(list, error);
    vec_free(&layout.pieces);
    return result;
}

// The text goes where the item itself starts, so that lines after its first keep their meaning.
static void add_after(const Layout *layout, const Piece *list, const Piece *item, int length,
                      const char *text)
{
    if (list->is_flow) {
        splice(layout->text, item->end, item->end, text_format(", %.*s", length, text));
        return;
    }
    size_t at = end_of_line(layout, item->end), dash = item->start, line = 0;
    while (layout->text->items[--dash] != '-')
        continue;
    for (line = dash; line > 0 && layout->text->items[line - 1] == ' ';)
        line--;
    splice(layout->text, at, at,
           text_format("%s%.*s%.*s", layout->line_end, (int)(item->start - line), layout->text->items + line,
                       length, text));
}

int yaml_edit_copy_item(Text *document, const char *list, size_t item, Error *error)
{
    Layout layout;
    int result = lay_out(&layout, document, error);
    const Piece *items = result == 0 ? find_list(&layout, list) : NULL,
                *map = find_item(&layout, items, item);
    if (map)
        add_after(&layout, items, map, (int)(map->end - map->start), document->items + map->start);
    else if (result == 0)
        result = refuse_shape(list, error);
    vec_free(&layout.pieces);
    return result;
}

int yaml_edit_add_item(Text *document, const char *list, const char *key, const char *value, Error *error)
{
    Layout layout;
    int result = lay_out(&layout, document, error);
    const Piece *items = result == 0 ? find_list(&layout, list) : NULL,
                *last = find_item(&layout, items, SIZE_MAX);
    char *item = text_format(
        items && (!last || items->is_flow) ? (last ? "{%s: %s}" : "[{%s: %s}]") : "%s: %s", key, value);
    const char *end = layout.line_end;
    if (last)
        add_after(&layout, items, last, (int)strlen(item), item);
    else if (items && items->type != YAML_ALIAS_EVENT && layout.pieces.items + items->next == items + 1)
        replace_value(&layout, items - 1, item);
    else if (result == 0 && !items)
        text_add_format(document, "%s%s:%s  - %s%s",
                        document->count && document->items[document->count - 1] != '\n' ? end : "", list, end,
                        item, end);
    else if (result == 0)
        result = refuse_shape(list, error);
    free(item);
    vec_free(&layout.pieces);
    return result;
}
