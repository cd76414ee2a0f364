#include "record/points.h"

#include "base/json/find.h"

#define POINTS_FACT "points"

void record_points(Record *record, const Points *points)
{
    Json *json = json_new_map(), *columns = json_set(json, "columns", json_new_list()),
         *rows = json_set(json, "rows", json_new_list());
    for (uint32_t i = 0; i < points->columns.list.count; i++)
        json_append(columns, json_new_text(names_at(&points->columns, i)));
    for (size_t i = 0; i < points->rows.count; i++) {
        Json *row = json_append(rows, json_new_list());
        for (uint32_t column = 0; column < points->columns.list.count; column++) {
            PointValue value = points_get(points, i, column);
            json_append(row, value.text ? json_new_text(value.text) : json_new_number(value.number));
        }
    }
    record_text(record, POINTS_FACT, json_to_text(json, false));
    json_free(json);
}

// Only parameters are stored as text.
bool stored_points(StoredRun *run, Points *points)
{
    const char *text = stored_text(run, POINTS_FACT);
    Json *json = text ? json_parse(text) : NULL, *columns = json_find(json, "/columns"),
         *rows = json_find(json, "/rows");
    size_t count = 0;
    for (Json *row; (row = json_item(rows, count)); count++) {
        points_add_row(points);
        const char *name;
        for (size_t i = 0; (name = json_find_text(json_item(columns, i), "")); i++) {
            PointValue value = {json_find_text(json_item(row, i), ""),
                                json_find_number(json_item(row, i), "")};
            points_set(points, name, value);
            if (value.text)
                names_intern(&points->parameters, name);
        }
    }
    json_free(json);
    return count > 0;
}
