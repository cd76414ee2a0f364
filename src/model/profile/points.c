#include "model/profile/points.h"

#include <math.h>

void points_add_row(Points *points)
{
    vec_push(&points->rows, (PointRow){0});
}

void points_set(Points *points, const char *column, PointValue value)
{
    uint32_t at = names_intern(&points->columns, column);
    PointRow *row = &points->rows.items[points->rows.count - 1];
    while (row->count <= at)
        vec_push(row, (PointValue){NULL, NAN});
    row->items[at] =
        (PointValue){value.text ? arena_copy_text(&points->arena, value.text) : NULL, value.number};
}

PointValue points_get(const Points *points, size_t row, uint32_t column)
{
    const PointRow *values = &points->rows.items[row];
    return column < values->count ? values->items[column] : (PointValue){NULL, NAN};
}

void points_free(Points *points)
{
    for (size_t i = 0; i < points->rows.count; i++)
        vec_free(&points->rows.items[i]);
    vec_free(&points->rows);
    names_free(&points->columns);
    names_free(&points->parameters);
    arena_free(&points->arena);
}
