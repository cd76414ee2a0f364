// queue [COUNT] [NAME, ... in LIST | from FILE | from (LINES) | matching [files | dirs] PATTERNS]
#include <ctype.h>
#include <glob.h>
#include <math.h>
#include <string.h>

#include "base/paths.h"
#include "format/dagman/submit.h"

#define SEPARATORS ", \t\n"

typedef enum {
    ITEMS_IN,
    ITEMS_FROM,
    ITEMS_MATCHING,
    ITEMS_NONE,
} ItemSource;

// Cuts the text at its keyword, and leaves `*items` at what follows.
static ItemSource find_source(char *text, char **items)
{
    static const char *const keywords[] = {"in", "from", "matching"};
    for (char *at = text; *at; at += strspn(at, " \t(")) {
        size_t length = strcspn(at, " \t(");
        for (ItemSource source = ITEMS_IN; source < ITEMS_NONE; source++)
            if (length == strlen(keywords[source]) && strncasecmp(at, keywords[source], length) == 0) {
                *at = '\0';
                *items = text_trim(at + length);
                return source;
            }
        at += length;
    }
    return ITEMS_NONE;
}

static void add_items(Queue *queue, char *text, const char *separators)
{
    while (text && queue->items.count <= MOST_JOBS_A_NODE) {
        const char *item = text_trim(strsep(&text, separators));
        if (*item)
            words_add(&queue->items, item);
    }
}

static void add_file_items(Submit *submit, const char *name, Place place)
{
    Text path = {0};
    Input input;
    Error error;
    int more = lines_open_named(&input, path_join(&path, submit->node->folder, name), &error);
    Words *items = &submit->queue.items;
    for (char *line;
         more >= 0 && items->count <= MOST_JOBS_A_NODE && (more = input_line(&input, &line, &error)) > 0;)
        if (*text_trim(line) != '#')
            add_items(&submit->queue, line, "\n");
    if (more < 0)
        problems_add(submit->macros.problems,
                     submit->node->may_lack_files ? PROBLEM_WARNING : PROBLEM_CANNOT_RUN, place, "%s",
                     error.message);
    input_close(&input);
    vec_free(&path);
}

// The folder's own name is no pattern. Returns how much of each match is that folder.
static size_t find_matches(const char *folder, const char *pattern, glob_t *found)
{
    Text whole = {0};
    size_t length = *pattern == '/' ? 0 : strlen(folder);
    for (size_t i = 0; i < length; i++) {
        text_add(&whole, strchr("*?[\\", folder[i]) ? "\\" : "");
        text_add_char(&whole, folder[i]);
    }
    bool needs_slash = length > 0 && folder[length - 1] != '/';
    text_add(&whole, needs_slash ? "/" : "");
    text_add(&whole, pattern);
    glob(text_string(&whole), GLOB_MARK, NULL, found);
    vec_free(&whole);
    return length + needs_slash;
}

// A file that several patterns match is one item.
static void add_matches(Submit *submit, char *patterns, bool wants_files, bool wants_folders)
{
    Names seen = {0};
    for (char *pattern; (pattern = strsep(&patterns, SEPARATORS));) {
        glob_t found = {0};
        size_t skipped = *pattern ? find_matches(submit->node->folder, path_plain(pattern), &found) : 0;
        for (size_t i = 0; i < found.gl_pathc; i++) {
            char *match = found.gl_pathv[i], *last = match + strlen(match) - 1;
            bool is_folder = *last == '/';
            *last = is_folder ? '\0' : *last;
            if ((is_folder ? wants_folders : wants_files) && skipped < strlen(match) &&
                names_intern(&seen, match + skipped) == submit->queue.items.count)
                words_add(&submit->queue.items, match + skipped);
        }
        globfree(&found);
    }
    names_free(&seen);
}

static void read_items(Submit *submit, ItemSource source, char *items, Place place)
{
    bool only_files = source == ITEMS_MATCHING && lines_take(&items, "files");
    bool only_folders = source == ITEMS_MATCHING && lines_take(&items, "dirs");
    char *last = items + strlen(items) - (*items != '\0');
    bool is_listed = *items == '(' && *last == ')';
    if (*items == '[' || *last == '|') {
        problems_add(submit->macros.problems, PROBLEM_UNSUPPORTED, place,
                     "items that are sliced or come from a command are not supported; list them in a file, "
                     "and write 'queue ... from FILE'");
        return;
    }
    if (is_listed)
        *last = '\0';
    items += is_listed;
    // Files may be made by earlier nodes, so the items are read again when the node starts.
    submit->macros.saw_change |= source == ITEMS_MATCHING || (source == ITEMS_FROM && !is_listed);
    if (source == ITEMS_MATCHING)
        add_matches(submit, items, !only_folders, !only_files);
    else if (source == ITEMS_IN || is_listed)
        add_items(&submit->queue, items, source == ITEMS_IN ? SEPARATORS : "\n");
    else
        add_file_items(submit, items, place);
}

static void read_names(Submit *submit, char *names)
{
    for (char *name; (name = strsep(&names, SEPARATORS));)
        if (*name)
            vec_push(&submit->queue.keys, macros_key(&submit->macros, name, strlen(name)));
    if (!submit->queue.keys.count)
        vec_push(&submit->queue.keys, KEY_ITEM);
}

uint32_t queue_read(Submit *submit, const Statement *statement)
{
    Queue *queue = &submit->queue;
    words_clear(&queue->items);
    queue->keys.count = 0;
    queue->item = NULL;
    queue->count = 1;
    if (!statement || !*statement->text)
        return 1;
    char *items, *head = macros_expand(&submit->macros, statement->text, statement->place, &submit->text);
    ItemSource source = find_source(head, &items);
    char *names = head + (source == ITEMS_NONE ? strlen(head) : strspn(head, "0123456789+-*/() \t"));
    char *written = memory_checked(strndup(head, (size_t)(names - head)));
    double count = *written ? macros_arithmetic(written) : 1;
    free(written);
    if (source != ITEMS_NONE) {
        read_names(submit, names);
        read_items(submit, source, items, statement->place);
    }
    double jobs = count * (source == ITEMS_NONE ? 1 : queue->items.count);
    if (!(count >= 0 && count <= MOST_JOBS_A_NODE && jobs <= MOST_JOBS_A_NODE)) {
        problems_add(submit->macros.problems, PROBLEM_BROKEN, statement->place,
                     "queue needs a number of jobs from 0 to the limit of %d", MOST_JOBS_A_NODE);
        return 1;
    }
    queue->count = (uint32_t)count;
    return queue->count * (source == ITEMS_NONE ? 1 : queue->items.count);
}

// The item is split at commas and spaces, and the last name takes all that is left.
void queue_select_item(Submit *submit, uint32_t index)
{
    Queue *queue = &submit->queue;
    if (!queue->item) {
        queue->item = queue->items.text.items;
        queue->item_index = 0;
    }
    for (; queue->item_index < index; queue->item_index++)
        queue->item = words_next(queue->item);
    const char *at = queue->item;
    for (size_t i = 0; i < queue->keys.count; i++) {
        size_t length = i + 1 == queue->keys.count ? strlen(at) : strcspn(at, SEPARATORS);
        submit->text.count = 0;
        text_add_bytes(&submit->text, at, length);
        macros_set_copy(&submit->macros, queue->keys.items[i], text_string(&submit->text), false);
        at += length + strspn(at + length, " \t");
        at += *at == ',' ? 1 + strspn(at + 1, " \t") : 0;
    }
}
