#include "report/page/page.h"

#include <string.h>

#include "report/page/charts.h"

enum {
    MOST_LISTED = 1000,
    MOST_SENTENCE_BYTES = 400,
};

// CMakeLists.txt gathers the files, and the assembler puts each here with a NUL after it.
#define EMBED(name, file)                                                                   \
    __asm__(".pushsection .rodata\n" #name ": .incbin \"" file "\"\n.byte 0\n.popsection"); \
    extern const char(name)[] __attribute__((visibility("hidden")))

EMBED(page_markup, "page.html");
EMBED(page_style, "page.css");
EMBED(page_library, "library.js");
EMBED(page_script, "script.js");

static Json *lane_to_json(const Digest *digest, size_t number)
{
    const DecisionLane *lane = &digest->decisions.lanes[number];
    Json *json = json_new_map();
    json_set(json, "kind", json_new_text(decision_lane_name(number)));
    json_set(json, "is_action", json_new_bool(number < LANES_OF_ACTIONS));
    json_set(json, "count", json_new_integer((int64_t)lane->count));
    Json *kept = json_set(json, "kept", json_new_list());
    Text sentence = {0};
    for (size_t i = 0; i < lane->kept.count; i++) {
        sentence.count = 0;
        decision_describe(&lane->kept.items[i], digest->view, &sentence);
        if (sentence.count > MOST_SENTENCE_BYTES) {
            sentence.count = MOST_SENTENCE_BYTES;
            text_add(&sentence, "...");
        }
        Json *pair = json_append(kept, json_new_list());
        json_append(pair, json_new_number(us_to_seconds(lane->kept.items[i].time_us)));
        json_append(pair, json_new_text(text_string(&sentence)));
    }
    vec_free(&sentence);
    return json;
}

static Json *decisions_to_json(const Digest *digest)
{
    Json *list = json_new_list();
    for (size_t lane = 0; lane < LANES; lane++)
        if (digest->decisions.lanes[lane].count && decision_lane_name(lane))
            json_append(list, lane_to_json(digest, lane));
    return list;
}

// The page's scripts know this as `report`.
static Json *page_data(const Report *report, Error *error)
{
    const Digest *digest = &report->digest;
    Json *channels = channels_to_json(digest, error);
    if (!channels)
        return NULL;
    Json *json = report_to_json(report, MOST_LISTED);
    json_set(json, "version", json_new_text(WATTFLOW_VERSION));
    json_set(json, "timeline", timeline_to_json(report));
    json_set(json, "channels", channels);
    json_set(json, "node_rows", node_rows_to_json(digest));
    json_set(json, "spans", spans_to_json(digest));
    json_set(json, "decisions", decisions_to_json(digest));
    return json;
}

// In JSON a "<" can only be inside a string, and without one no name can end the element or open a comment.
static void write_data(const char *json, FILE *file)
{
    for (const char *mark; (mark = strchr(json, '<')); json = mark + 1) {
        fwrite(json, 1, (size_t)(mark - json), file);
        fputs("\\u003c", file);
    }
    fputs(json, file);
}

// Writes the markup up to the mark, and returns what follows it.
static const char *write_until(const char *markup, const char *mark, FILE *file)
{
    const char *at = strstr(markup, mark);
    fwrite(markup, 1, (size_t)(at - markup), file);
    return at + strlen(mark);
}

int page_write(const Report *report, FILE *file, Error *error)
{
    Json *data = page_data(report, error);
    if (!data)
        return -1;
    const char *markup = write_until(page_markup, "/* style */", file);
    fputs(page_style, file);
    markup = write_until(markup, "/* data */", file);
    write_data(json_to_text(data, false), file);
    markup = write_until(markup, "/* library */", file);
    fputs(page_library, file);
    markup = write_until(markup, "/* script */", file);
    fputs(page_script, file);
    fputs(markup, file);
    json_free(data);
    return 0;
}
