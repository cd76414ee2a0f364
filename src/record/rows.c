#include "record/rows.h"

void row_begin(Bytes *rows, Table table)
{
    put_unsigned(rows, table);
}

void row_integer(Bytes *rows, int64_t integer)
{
    put_unsigned(rows, VALUE_INTEGER);
    put_signed(rows, integer);
}

void row_index(Bytes *rows, uint32_t index)
{
    if (index == NO_INDEX)
        put_unsigned(rows, VALUE_NULL);
    else
        row_integer(rows, index);
}

void row_real(Bytes *rows, double real)
{
    put_unsigned(rows, isnan(real) ? VALUE_NULL : VALUE_REAL);
    if (!isnan(real))
        put_double(rows, real);
}

void row_text(Bytes *rows, const char *text)
{
    put_unsigned(rows, text ? VALUE_TEXT : VALUE_NULL);
    if (text)
        put_bytes(rows, text, strlen(text));
}

void row_blob(Bytes *rows, const void *data, size_t length)
{
    put_unsigned(rows, data ? VALUE_BLOB : VALUE_NULL);
    if (data)
        put_bytes(rows, data, length);
}

void row_end(Bytes *rows)
{
    put_unsigned(rows, VALUE_END);
}

Value row_next_value(Decoder *from)
{
    uint64_t type = get_unsigned(from);
    from->broken |= type > VALUE_BLOB;
    Value value = {.type = from->broken ? VALUE_END : (ValueType)type, .real = NAN};
    if (value.type == VALUE_INTEGER)
        value.integer = get_signed(from);
    else if (value.type == VALUE_REAL)
        value.real = get_double(from);
    else if (value.type == VALUE_TEXT || value.type == VALUE_BLOB)
        value.bytes = get_bytes(from, &value.length);
    return value;
}

static void row_account(Bytes *rows, const Account *account)
{
    row_real(rows, account->tasks_j);
    row_real(rows, account->idle_j);
    row_real(rows, account->boots_j);
    row_real(rows, account->others_j);
    row_real(rows, account->own_j);
    row_real(rows, account->total_j);
    row_integer(rows, account->basis);
}

void row_of_attempt(Bytes *rows, const Observation *end, uint32_t attempt, int64_t start_us,
                    double input_bytes, double energy_j)
{
    row_begin(rows, TABLE_ATTEMPTS);
    row_integer(rows, end->workflow);
    row_integer(rows, end->task);
    row_integer(rows, attempt);
    row_index(rows, end->node);
    row_integer(rows, start_us);
    row_integer(rows, end->time_us);
    row_integer(rows, end->code);
    row_integer(rows, end->exit_status);
    row_real(rows, end->usage.cpu_s);
    row_real(rows, end->usage.peak_memory_bytes);
    row_real(rows, end->usage.read_bytes);
    row_real(rows, end->usage.written_bytes);
    row_real(rows, input_bytes);
    row_real(rows, energy_j);
}

void row_of_node_energy(Bytes *rows, uint32_t node, const Account *account)
{
    row_begin(rows, TABLE_NODE_ENERGY);
    row_integer(rows, node);
    row_account(rows, account);
    row_end(rows);
}

void row_of_component(Bytes *rows, const ComponentTotal *total)
{
    row_begin(rows, TABLE_COMPONENTS);
    row_integer(rows, total->node);
    row_text(rows, total->name);
    row_text(rows, total->meter);
    row_text(rows, total->covers);
    row_integer(rows, total->counted);
    row_real(rows, total->joules);
    row_real(rows, total->modelled_j);
    row_real(rows, total->peak_watts);
    row_integer(rows, (int64_t)total->readings);
    row_integer(rows, total->outages);
    row_real(rows, total->outage_s);
    row_text(rows, total->fault);
    row_end(rows);
}

void row_of_summary(Bytes *rows, const Summary *summary)
{
    row_begin(rows, TABLE_TOTALS);
    row_text(rows, summary->verb);
    row_text(rows, summary->name);
    row_integer(rows, summary->state);
    row_integer(rows, summary->began_unix_us);
    row_integer(rows, summary->tasks);
    row_integer(rows, summary->done);
    row_integer(rows, summary->skipped);
    row_integer(rows, summary->failed);
    row_real(rows, summary->makespan_s);
    row_integer(rows, summary->goal_met);
    row_account(rows, &summary->energy);
    row_real(rows, summary->restore_j);
    row_text(rows, summary->energy_note);
    row_end(rows);
}

static const char *next_text(Decoder *from, Arena *arena)
{
    Value value = row_next_value(from);
    return value.type == VALUE_TEXT ? arena_copy_bytes(arena, value.bytes, value.length) : NULL;
}

static uint32_t next_number(Decoder *from, uint32_t most)
{
    int64_t number = row_next_value(from).integer;
    from->broken |= number < 0 || number > most;
    return from->broken ? 0 : (uint32_t)number;
}

void row_to_summary(Decoder *from, Arena *arena, Summary *summary)
{
    from->broken |= get_unsigned(from) != TABLE_TOTALS;
    summary->verb = next_text(from, arena);
    summary->name = next_text(from, arena);
    summary->state = next_number(from, RUN_DIED);
    summary->began_unix_us = row_next_value(from).integer;
    summary->tasks = next_number(from, UINT32_MAX);
    summary->done = next_number(from, UINT32_MAX);
    summary->skipped = next_number(from, UINT32_MAX);
    summary->failed = next_number(from, UINT32_MAX);
    summary->makespan_s = row_next_value(from).real;
    summary->goal_met = next_number(from, 1);
    summary->energy.tasks_j = row_next_value(from).real;
    summary->energy.idle_j = row_next_value(from).real;
    summary->energy.boots_j = row_next_value(from).real;
    summary->energy.others_j = row_next_value(from).real;
    summary->energy.own_j = row_next_value(from).real;
    summary->energy.total_j = row_next_value(from).real;
    summary->energy.basis = next_number(from, BASIS_MIXED);
    summary->restore_j = row_next_value(from).real;
    summary->energy_note = next_text(from, arena);
    from->broken |= !summary->verb || !summary->name;
}
