#include "report/digest/component_sums.h"

#include "record/stored.h"

static int read_sum(void *context, sqlite3_stmt *row, Error *error)
{
    (void)error;
    ComponentSums *sums = context;
    vec_push(&sums->list,
             (ComponentSum){arena_copy_text(&sums->arena, column_text(row, 0)),
                            arena_copy_text(&sums->arena, column_text(row, 1)), sqlite3_column_int(row, 2),
                            column_index(row, 3), column_real(row, 4), column_real(row, 5)});
    return 0;
}

int component_sums_read(ComponentSums *sums, StoredRun *run, Error *error)
{
    if (!stored_has_table(run, "components"))
        return 0;
    return stored_rows(
        run, read_sum, sums, error,
        "SELECT name, covers, counted, count(*), sum(energy_j), sum(modelled_j) FROM components "
        "WHERE EXISTS (SELECT 1 FROM components WHERE meter != 'model') "
        "GROUP BY 1, 2, 3 ORDER BY 3 DESC, 5 DESC");
}

void component_sums_free(ComponentSums *sums)
{
    vec_free(&sums->list);
    arena_free(&sums->arena);
}

Json *component_sum_to_json(const ComponentSum *sum)
{
    Json *json = json_new_map();
    json_set(json, "name", json_new_text(sum->name));
    json_set(json, "covers", json_new_text(sum->covers));
    json_set(json, "counted", json_new_bool(sum->counted));
    json_set(json, "nodes", json_new_integer(sum->nodes));
    json_set(json, "energy_j", json_new_number(sum->joules));
    json_set(json, "modelled_j", json_new_number(sum->modelled_j));
    return json;
}
