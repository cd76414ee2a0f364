#include "record/inserts.h"

#include "base/text.h"

static int prepare(const Inserts *inserts, size_t rows, sqlite3_stmt **statement)
{
    if (inserts->change)
        return sqlite3_prepare_v2(inserts->database, inserts->change, -1, statement, NULL);
    Text sql = {0};
    text_add_format(&sql, "INSERT OR REPLACE INTO %s VALUES", inserts->table);
    for (size_t i = 0; i < rows * inserts->width; i++)
        text_add(&sql, i == 0 ? "(?" : i % inserts->width ? ",?" : "),(?");
    text_add_char(&sql, ')');
    int status = sqlite3_prepare_v2(inserts->database, text_string(&sql), -1, statement, NULL);
    vec_free(&sql);
    return status;
}

static void bind_value(sqlite3_stmt *statement, int place, const Value *value)
{
    if (value->type == VALUE_INTEGER)
        sqlite3_bind_int64(statement, place, value->integer);
    else if (value->type == VALUE_REAL)
        sqlite3_bind_double(statement, place, value->real);
    else if (value->type == VALUE_TEXT)
        sqlite3_bind_text64(statement, place, value->bytes, value->length, SQLITE_STATIC, SQLITE_UTF8);
    else if (value->type == VALUE_BLOB)
        sqlite3_bind_blob64(statement, place, value->bytes, value->length, SQLITE_STATIC);
    else
        sqlite3_bind_null(statement, place);
}

static int insert(Inserts *inserts, sqlite3_stmt **statement, size_t first, size_t rows)
{
    int status = *statement ? SQLITE_OK : prepare(inserts, rows, statement);
    if (status != SQLITE_OK)
        return status;
    for (size_t i = 0; i < rows * inserts->width; i++)
        bind_value(*statement, (int)i + 1, &inserts->values[first * inserts->width + i]);
    sqlite3_step(*statement);
    return sqlite3_reset(*statement);
}

int inserts_add(Inserts *inserts, Decoder *row)
{
    if (!inserts->values) {
        for (const char *comma = inserts->columns; comma; comma = strchr(comma + 1, ','))
            inserts->width++;
        inserts->values = NEW(Value, BATCH_ROWS * inserts->width);
    }
    Value *values = inserts->values + inserts->count * inserts->width;
    size_t column = 0;
    for (Value value; (value = row_next_value(row)).type != VALUE_END;)
        if (column < inserts->width)
            values[column++] = value;
    for (; column < inserts->width; column++)
        values[column].type = VALUE_NULL;
    if (++inserts->count < BATCH_ROWS)
        return SQLITE_OK;
    inserts->count = 0;
    return insert(inserts, &inserts->batch, 0, BATCH_ROWS);
}

int inserts_flush(Inserts *inserts)
{
    int status = SQLITE_OK;
    for (size_t row = 0; status == SQLITE_OK && row < inserts->count; row++)
        status = insert(inserts, &inserts->one, row, 1);
    inserts->count = 0;
    return status;
}

void inserts_free(Inserts *inserts)
{
    sqlite3_finalize(inserts->one);
    sqlite3_finalize(inserts->batch);
    free(inserts->values);
}
