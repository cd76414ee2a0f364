#include "record/database.h"

#include <endian.h>
#include <sys/stat.h>

#include "base/hash.h"
#include "base/text.h"
#include "record/inserts.h"

enum {
    SEAL_AT = 68, // SQLite's application_id
    SEAL_BLOCK_BYTES = 1 << 16,
};

static const struct {
    const char *name, *columns;
    const char *key; // of a table whose rows are looked up by two columns
} tables[TABLE_COUNT] = {
    [TABLE_FACTS] = {.name = "facts", .columns = "name PRIMARY KEY, value"},
    [TABLE_TOTALS] = {.name = "totals",
                      .columns = "verb, name, state, began_unix_us, tasks, done, skipped, failed, elapsed_s, "
                                 "goal_met, tasks_j, idle_j, boots_j, others_j, own_j, energy_j, basis, "
                                 "restore_j, energy_note"},
    [TABLE_NODES] = {.name = "nodes",
                     .columns = "node INTEGER PRIMARY KEY, name, type, cores, memory_mib, may_switch"},
    [TABLE_NODE_ENERGY] = {.name = "node_energy",
                           .columns = "node INTEGER PRIMARY KEY, tasks_j, idle_j, boots_j, others_j, "
                                      "own_j, energy_j, basis"},
    [TABLE_WORKFLOWS] = {.name = "workflows",
                         .columns = "workflow INTEGER PRIMARY KEY, first_step, name, format, folder, tasks, "
                                    "throttle_limits, has_task_priors, has_kind_priors, type_speeds, "
                                    "deadline_s, slowdown, budget_j, save, "
                                    "power_cap_w, max_nodes, fastest"},
    [TABLE_KINDS] = {.name = "kinds", .columns = "workflow, kind, name, prior_s", .key = "workflow, kind"},
    [TABLE_FILES] = {.name = "files", .columns = "workflow, file, name, bytes"},
    [TABLE_TASKS] = {.name = "tasks",
                     .columns =
                         "workflow, task, name, kind, role, cores, gpus, memory_mib, priority, retries, "
                         "throttle, is_final, prior_s, parents, inputs, outputs, words, command",
                     .key = "workflow, task"},
    [TABLE_STEPS] = {.name = "steps", .columns = "step INTEGER PRIMARY KEY, time_us, encoded"},
    [TABLE_ATTEMPTS] = {.name = "attempts",
                        .columns = "workflow, task, attempt, node, start_us, end_us, outcome, exit_status, "
                                   "cpu_s, peak_memory_bytes, read_bytes, written_bytes, input_bytes, "
                                   "energy_j, submit_us, ready_us, released_us, user, account"},
    [TABLE_OUTPUTS] = {.name = "outputs", .columns = "workflow, task, attempt, stream, start, length"},
    [TABLE_SAMPLES] = {.name = "samples",
                       .columns = "node, channel, unit, first_us, last_us, count, encoded"},
    [TABLE_COMPONENTS] = {.name = "components",
                          .columns = "node, name, meter, covers, counted, energy_j, modelled_j, peak_w, "
                                     "readings, outages, outage_s, fault"},
};

const char *database_table_name(size_t table)
{
    return tables[table].name;
}

// 0 if the query fails.
static int64_t ask_integer(sqlite3 *database, const char *sql)
{
    sqlite3_stmt *query = NULL;
    sqlite3_prepare_v2(database, sql, -1, &query, NULL);
    int64_t answer = query && sqlite3_step(query) == SQLITE_ROW ? sqlite3_column_int64(query, 0) : 0;
    sqlite3_finalize(query);
    return answer;
}

// SQLite's own words for these do not name the cause.
static const char *describe(sqlite3 *database, int status)
{
    int cause = status == SQLITE_CANTOPEN || status == SQLITE_IOERR ? sqlite3_system_errno(database) : 0;
    if (!cause && status == SQLITE_IOERR)
        sqlite3_file_control(database, "main", SQLITE_FCNTL_LAST_ERRNO, &cause);
    return cause ? strerror(cause) : sqlite3_errstr(status);
}

sqlite3 *database_open(const char *path, int flags, Error *error)
{
    // SQLite would make the file readable by all.
    if ((flags & SQLITE_OPEN_CREATE) && *path)
        mknod(path, S_IFREG | 0600, 0);
    sqlite3 *database;
    if (sqlite3_open_v2(path, &database, flags | SQLITE_OPEN_NOMUTEX, NULL) != SQLITE_OK) {
        error_set(error, ERROR_FAILED, "cannot open the record %s: %s", path,
                  describe(database, sqlite3_errcode(database)));
    } else {
        // A record may come from anyone, and reading it runs nothing.
        sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_VIEW, 0, NULL);
        sqlite3_db_config(database, SQLITE_DBCONFIG_ENABLE_TRIGGER, 0, NULL);
        sqlite3_db_config(database, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, NULL);
        sqlite3_busy_timeout(database, 500);
        int64_t version = ask_integer(database, "PRAGMA user_version");
        if (version <= RECORD_VERSION)
            return database;
        journal_refuse_version(path, (uint32_t)version, error);
    }
    sqlite3_close(database);
    return NULL;
}

uint64_t database_filled_to(sqlite3 *database)
{
    return (uint64_t)ask_integer(database, "SELECT bytes FROM filled");
}

bool database_is_sound(sqlite3 *database)
{
    return ask_integer(database, "SELECT quick_check = 'ok' FROM pragma_quick_check(1)");
}

static int execute(sqlite3 *database, char *sql)
{
    int status = sqlite3_exec(database, sql, NULL, NULL, NULL);
    free(sql);
    return status;
}

static int make_tables(sqlite3 *database)
{
    Text sql = {0};
    text_add_format(&sql,
                    "PRAGMA user_version = %d; CREATE TABLE filled(bytes); INSERT INTO filled VALUES(0);",
                    RECORD_VERSION);
    for (size_t i = 0; i < TABLE_COUNT; i++)
        if (tables[i].key)
            text_add_format(&sql, "CREATE TABLE %s(%s, PRIMARY KEY(%s)) WITHOUT ROWID;", tables[i].name,
                            tables[i].columns, tables[i].key);
        else
            text_add_format(&sql, "CREATE TABLE %s(%s);", tables[i].name, tables[i].columns);
    text_string(&sql);
    return execute(database, sql.items);
}

// Its statement comes after the tables' own, and the attempt must be in its table first.
static int change_joules(Inserts *inserts, Decoder *frame)
{
    int status = inserts_flush(&inserts[TABLE_ATTEMPTS]);
    status = status == SQLITE_OK ? inserts_add(&inserts[TABLE_COUNT], frame) : status;
    return status == SQLITE_OK ? inserts_flush(&inserts[TABLE_COUNT]) : status;
}

static int insert_frame(Inserts *inserts, Decoder *frame)
{
    int status = SQLITE_OK;
    while (status == SQLITE_OK && frame->at < frame->end) {
        uint64_t table = get_unsigned(frame);
        if (table == TABLE_ATTEMPT_JOULES)
            status = change_joules(inserts, frame);
        else
            status = table < TABLE_COUNT ? inserts_add(&inserts[table], frame) : SQLITE_CORRUPT;
    }
    for (size_t table = 0; status == SQLITE_OK && table < TABLE_COUNT; table++)
        status = inserts_flush(&inserts[table]);
    return status;
}

// An error of the journal's is left in `error`.
static int fill(sqlite3 *database, Journal *journal, Inserts *inserts, Error *error)
{
    // The journal is what survives a crash, and this file can be made again from it.
    int status = sqlite3_exec(database, "PRAGMA synchronous = OFF; BEGIN EXCLUSIVE", NULL, NULL, NULL);
    if (status != SQLITE_OK)
        return status;
    uint64_t filled_to = database_filled_to(database);
    if (filled_to)
        journal->offset = filled_to;
    else
        status = make_tables(database);
    int found = 0;
    for (Decoder frame; status == SQLITE_OK && (found = journal_read(journal, &frame, error)) > 0;)
        status = insert_frame(inserts, &frame);
    if (status != SQLITE_OK || found < 0)
        return found < 0 ? SQLITE_IOERR : status;
    return execute(database,
                   text_format("UPDATE filled SET bytes = %ju; COMMIT", (uintmax_t)journal->offset));
}

int database_fill(sqlite3 *database, Journal *journal, Error *error)
{
    Inserts inserts[] = {[TABLE_COUNT] = {.database = database,
                                          .columns = "rowid, energy_j",
                                          .change = "UPDATE attempts SET energy_j = ?2 WHERE rowid = ?1"}};
    for (size_t i = 0; i < TABLE_COUNT; i++)
        inserts[i] = (Inserts){.database = database, .table = tables[i].name, .columns = tables[i].columns};
    uint64_t offset = journal->offset;
    Error cause = {0};
    int status = fill(database, journal, inserts, &cause);
    if (cause.kind)
        *error = cause;
    else if (status != SQLITE_OK)
        error_set(error, ERROR_FAILED, "cannot write the record %s: %s",
                  sqlite3_db_filename(database, "main"), describe(database, status));
    for (size_t i = 0; i < COUNT_OF(inserts); i++)
        inserts_free(&inserts[i]);
    if (status == SQLITE_OK)
        return 0;
    sqlite3_exec(database, "ROLLBACK", NULL, NULL, NULL);
    journal->offset = offset;
    return status == SQLITE_BUSY ? 1 : -1;
}

// SQLite's own descriptor, since closing another would drop its locks.
static sqlite3_file *file_of(sqlite3 *database)
{
    sqlite3_file *file = NULL;
    sqlite3_file_control(database, "main", SQLITE_FCNTL_FILE_POINTER, &file);
    return file;
}

// Never 0, which stands for no seal.
static uint32_t checksum(sqlite3_file *file)
{
    uint8_t *block = NEW(uint8_t, SEAL_BLOCK_BYTES);
    sqlite3_int64 size = 0;
    file->pMethods->xFileSize(file, &size);
    uint64_t hash = 0;
    for (sqlite3_int64 at = 0; at < size; at += SEAL_BLOCK_BYTES) {
        int length = size - at < SEAL_BLOCK_BYTES ? (int)(size - at) : SEAL_BLOCK_BYTES;
        file->pMethods->xRead(file, block, length, at);
        if (at == 0)
            memset(block + SEAL_AT, 0, sizeof(uint32_t));
        hash = hash_bytes(hash, block, (size_t)length);
    }
    free(block);
    return htobe32((uint32_t)hash | 1);
}

void database_seal(sqlite3 *database)
{
    sqlite3_file *file = file_of(database);
    uint32_t seal = checksum(file);
    file->pMethods->xWrite(file, &seal, sizeof seal, SEAL_AT);
}

Seal database_check_seal(sqlite3 *database)
{
    sqlite3_file *file = file_of(database);
    uint32_t seal = 0;
    file->pMethods->xRead(file, &seal, sizeof seal, SEAL_AT);
    return seal == 0 ? SEAL_NONE : seal == checksum(file) ? SEAL_INTACT : SEAL_BROKEN;
}

void database_save(sqlite3 *database, const char *path)
{
    Error ignored;
    sqlite3 *file = database_open(path, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, &ignored);
    if (!file)
        return;
    sqlite3_exec(file, "PRAGMA synchronous = OFF", NULL, NULL, NULL);
    sqlite3_backup *backup = sqlite3_backup_init(file, "main", database, "main");
    bool is_whole = backup && sqlite3_backup_step(backup, -1) == SQLITE_DONE;
    if (sqlite3_backup_finish(backup) == SQLITE_OK && is_whole)
        database_seal(file);
    sqlite3_close(file);
}
