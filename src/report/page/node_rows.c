// What each node did: as a row of cells for a run of any size, and span by span for a small one.
#include "report/page/charts.h"

enum {
    MOST_ROWS = 1000,
    MOST_CELLS = 800000,
    FULL_CELL = 240, // a cell is its share of busy cores out of this, or else this plus a NodeState
    MOST_SPANS = 8000,
    MOST_SPANNED_NODES = 48,
};

typedef struct {
    uint32_t every; // only every such node has a row
    uint32_t count, bins;
    Curve *busy;
    uint8_t *cells;
} Rows;

static void paint_load(Rows *rows, const Digest *digest)
{
    const RunView *view = digest->view;
    for (size_t i = 0; i < digest->attempts.count; i++) {
        const ViewAttempt *attempt = &digest->attempts.items[i];
        if (attempt->node != NO_INDEX && attempt->node % rows->every == 0)
            curve_add(&rows->busy[attempt->node / rows->every], attempt->start_us, attempt->end_us,
                      view->tasks.items[attempt->task].cores /
                          fmax(view->nodes.items[attempt->node].cores, 1));
    }
    for (uint32_t row = 0; row < rows->count; row++) {
        curve_finish(&rows->busy[row]);
        for (uint32_t bin = 0; bin < rows->bins; bin++)
            rows->cells[row * rows->bins + bin] =
                (uint8_t)lround(fmin(fmax(rows->busy[row].values[bin], 0), 1) * FULL_CELL);
    }
}

// A boot gets a cell however short it is.
static void paint_states(Rows *rows, const Schedule *rests)
{
    for (const Span *rest = rests->items; rest < rests->items + rests->count; rest++) {
        if (rest->code == NODE_ON || rest->node % rows->every != 0)
            continue;
        uint32_t row = rest->node / rows->every;
        long first = lround(curve_place(&rows->busy[row], rest->start_us));
        long end = lround(curve_place(&rows->busy[row], rest->end_us));
        for (long bin = first - (rest->code == NODE_BOOTING && first == end && first > 0); bin < end; bin++)
            rows->cells[row * rows->bins + bin] = (uint8_t)(FULL_CELL + rest->code);
    }
}

static Json *row_to_json(const ViewNode *node, const uint8_t *cells, uint32_t bins)
{
    char *hex = NEW(char, 2 * bins + 1);
    for (uint32_t i = 0; i < bins; i++) {
        hex[2 * i] = "0123456789abcdef"[cells[i] / 16];
        hex[2 * i + 1] = "0123456789abcdef"[cells[i] % 16];
    }
    Json *json = json_new_map();
    json_set(json, "node", json_new_text(node->name));
    json_set(json, "cores", json_new_integer(node->cores));
    json_set(json, "cells", json_new_text(hex));
    free(hex);
    return json;
}

Json *node_rows_to_json(const Digest *digest)
{
    Json *list = json_new_list();
    uint32_t nodes = (uint32_t)digest->view->nodes.count;
    if (nodes == 0)
        return list;
    Rows rows = {.every = (nodes - 1) / MOST_ROWS + 1};
    rows.count = (nodes - 1) / rows.every + 1;
    rows.bins = (uint32_t)fmin(TIMELINE_BINS, (double)MOST_CELLS / rows.count);
    rows.busy = NEW(Curve, rows.count);
    rows.cells = NEW(uint8_t, rows.count * rows.bins);
    for (uint32_t row = 0; row < rows.count; row++)
        rows.busy[row] = curve_create(rows.bins, digest->length_us);
    paint_load(&rows, digest);
    paint_states(&rows, &digest->rests);
    for (uint32_t row = 0; row < rows.count; row++) {
        json_append(list, row_to_json(&digest->view->nodes.items[row * rows.every],
                                      &rows.cells[row * rows.bins], rows.bins));
        curve_free(&rows.busy[row]);
    }
    free(rows.busy);
    free(rows.cells);
    return list;
}

static Json *span_begin(Json *list, uint32_t node, int64_t start_us, int64_t end_us)
{
    Json *span = json_append(list, json_new_list());
    json_append(span, json_new_integer(node));
    json_append(span, json_new_number(us_to_seconds(start_us)));
    json_append(span, json_new_number(us_to_seconds(end_us)));
    return span;
}

static void add_attempt(Json *list, const RunView *view, const ViewAttempt *attempt, uint8_t colour)
{
    const ViewTask *task = &view->tasks.items[attempt->task];
    Json *span = span_begin(list, attempt->node, attempt->start_us, attempt->end_us);
    json_append(span, json_new_text(task->name));
    json_append(span, json_new_integer(colour));
    json_append(span, json_new_integer(task->cores));
    json_append(span, json_new_text(attempt_outcome_name(attempt)));
    json_append(span, json_new_number(round(attempt->energy_j * 1e4) / 1e4));
}

Json *spans_to_json(const Digest *digest)
{
    const RunView *view = digest->view;
    if (digest->attempts.count > MOST_SPANS || digest->rests.count > 2 * MOST_SPANS ||
        view->nodes.count > MOST_SPANNED_NODES)
        return NULL;
    Json *json = json_new_map(), *list = json_set(json, "attempts", json_new_list());
    uint8_t *colours = kind_colours(digest);
    for (size_t i = 0; i < digest->attempts.count; i++) {
        const ViewAttempt *attempt = &digest->attempts.items[i];
        if (attempt->node != NO_INDEX)
            add_attempt(list, view, attempt, colours[view->tasks.items[attempt->task].kind]);
    }
    free(colours);
    list = json_set(json, "states", json_new_list());
    for (size_t i = 0; i < digest->rests.count; i++) {
        const Span *rest = &digest->rests.items[i];
        if (rest->code != NODE_ON)
            json_append(span_begin(list, rest->node, rest->start_us, rest->end_us),
                        json_new_text(node_state_name(rest->code)));
    }
    return json;
}
