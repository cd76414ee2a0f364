#include "format/dagman/job.h"

#include <ctype.h>
#include <fnmatch.h>
#include <math.h>
#include <string.h>
#include <unistd.h>

typedef struct {
    Job *job;
    Macros *macros;
    const char *name; // of the command that was last read
} Reader;

#define NOTE(reader, level, ...) \
    problems_add((reader)->macros->problems, level, (reader)->macros->place, __VA_ARGS__)

// The expanded value, which may be empty; or NULL.
static char *value_as_set(Reader *reader, Key key)
{
    const Macro *macro = macros_get(reader->macros, key);
    if (!macro)
        return NULL;
    reader->name = names_at(&reader->macros->names, key);
    reader->macros->saw_change |= macro->changes;
    return macros_expand(reader->macros, macro->value, macro->place, &reader->job->values[key]);
}

// The first of the keys from `key` to `last` that has a value; they are spellings of one command.
static char *first_value(Reader *reader, Key key, Key last)
{
    for (; key <= last; key++) {
        char *value = value_as_set(reader, key);
        if (value && *value)
            return value;
    }
    return NULL;
}

static char *value_of(Reader *reader, Key key)
{
    return first_value(reader, key, key);
}

static char *unquoted(char *value)
{
    size_t length = value ? strlen(value) : 0;
    if (length < 2 || value[0] != '"' || value[length - 1] != '"')
        return value;
    value[length - 1] = '\0';
    return value + 1;
}

static bool is_false(const char *value)
{
    return !strcasecmp(value, "false") || !strcasecmp(value, "no") || !strcmp(value, "0");
}

static bool is_true(const char *value)
{
    return value && (!strcasecmp(value, "true") || !strcasecmp(value, "yes") || !strcmp(value, "1"));
}

static double number_of(Reader *reader, const char *value)
{
    double number = value ? macros_arithmetic(value) : NAN;
    if (value && isnan(number) && strcasecmp(value, "undefined") != 0)
        NOTE(reader, PROBLEM_WARNING,
             "%s is an expression that only HTCondor can work out, so it is left out", reader->name);
    return number;
}

// Without a unit it is MiB.
static double memory_of(Reader *reader, char *value)
{
    static const char units[] = "KMGT";
    char *unit = value;
    double amount = value ? strtod(value, &unit) : NAN;
    if (unit == value)
        return number_of(reader, value);
    unit += strspn(unit, " \t");
    const char *letter = *unit ? strchr(units, toupper((unsigned char)*unit)) : NULL;
    if (letter && (!unit[1] || !strcasecmp(unit + 1, "b") || !strcasecmp(unit + 1, "ib")))
        return ldexp(amount, 10 * (int)(letter - units - 1));
    return number_of(reader, value);
}

// Returns whether the job would go to an execute node.
static bool read_universe(Reader *reader)
{
    const char *universe = value_of(reader, KEY_UNIVERSE);
    if (!universe || !strcasecmp(universe, "vanilla") || !strcasecmp(universe, "standard"))
        return true;
    reader->job->runs_elsewhere =
        strcasecmp(universe, "local") != 0 && strcasecmp(universe, "scheduler") != 0;
    if (reader->job->runs_elsewhere)
        NOTE(reader, PROBLEM_UNSUPPORTED,
             "a job of the %s universe does not run on the bare host; run this under HTCondor, or make it a "
             "vanilla job",
             universe);
    return false;
}

static void note_unsupported(Reader *reader)
{
    for (Key key = KEY_CONTAINER_IMAGE; key < KEY_COUNT; key++) {
        const char *value = macros_get(reader->macros, key) ? value_of(reader, key) : NULL;
        reader->job->runs_elsewhere |= value && !is_false(value) && key <= KEY_GRID_RESOURCE;
        if (value && !is_false(value) && key < KEY_GRID_RESOURCE)
            NOTE(reader, PROBLEM_UNSUPPORTED,
                 "a job that asks for a container does not run on the bare host; run this under "
                 "HTCondor, or start the container in the job's own command");
        else if (value && !is_false(value))
            NOTE(reader, PROBLEM_UNSUPPORTED,
                 "only HTCondor honours %s; run this under HTCondor, or take the line out", reader->name);
    }
    const char *value = value_of(reader, KEY_ON_EXIT_REMOVE);
    if (value && !is_true(value))
        NOTE(reader, PROBLEM_UNSUPPORTED,
             "only HTCondor honours on_exit_remove; use RETRY or max_retries, or run this under HTCondor");
    // A rule about held jobs has nothing to act on, as no job is held here.
    for (Key key = KEY_PERIODIC_REMOVE; key <= KEY_PERIODIC_HOLD; key++)
        if ((value = value_of(reader, key)) && !is_false(value) && !strcasestr(value, "JobStatus == 5"))
            NOTE(reader, PROBLEM_WARNING, "%s is not applied, so the job runs to its end", reader->name);
}

static void read_command(Reader *reader)
{
    Job *job = reader->job;
    words_clear(&job->command);
    const char *shell = value_of(reader, KEY_SHELL), *program = value_of(reader, KEY_EXECUTABLE);
    if (shell && !program) {
        words_add(&job->command, "/bin/sh");
        words_add(&job->command, "-c");
        words_add(&job->command, shell);
        job->transfers_program = false;
    }
    if (!program)
        return;
    // HTCondor does not search PATH.
    if (!strchr(program, '/'))
        text_add(&job->command.text, "./");
    words_add(&job->command, program);
    const char *arguments = first_value(reader, KEY_ARGUMENTS, KEY_ARGS);
    const char *fault = arguments ? job_split_arguments(arguments, &job->command) : NULL;
    if (fault)
        NOTE(reader, PROBLEM_CANNOT_RUN, "in the arguments, %s", fault);
}

static bool has_variable(const Words *environment, const char *name, size_t length)
{
    const char *entry = environment->text.items;
    for (uint32_t i = 0; i < environment->count; i++, entry = words_next(entry))
        if (strncmp(entry, name, length) == 0 && (entry[length] == '=' || !entry[length]))
            return true;
    return false;
}

// The list has names and patterns, and ! before those to leave out.
static bool is_listed(const char *list, const char *name)
{
    bool is_wanted = false, has_wishes = false;
    for (size_t length; (length = strcspn(list += strspn(list, ",; \t"), ",; \t")); list += length) {
        char *pattern = memory_checked(strndup(list, length));
        bool excludes = *pattern == '!', matches = fnmatch(pattern + excludes, name, FNM_CASEFOLD) == 0;
        free(pattern);
        if (excludes && matches)
            return false;
        is_wanted |= matches;
        has_wishes |= !excludes;
    }
    return is_wanted || !has_wishes;
}

static void add_inherited(Job *job, const char *list)
{
    if (strcmp(list, text_string(&job->inherit_list)) != 0) {
        text_set(&job->inherit_list, list);
        words_clear(&job->inherited);
        for (char **entry = environ; *entry; entry++) {
            char *name = memory_checked(strndup(*entry, strcspn(*entry, "=")));
            if (is_listed(list, name))
                words_add(&job->inherited, name);
            free(name);
        }
    }
    const char *name = job->inherited.text.items;
    for (uint32_t i = 0; i < job->inherited.count; i++, name = words_next(name))
        if (!has_variable(&job->environment, name, strlen(name)))
            words_add(&job->environment, name);
}

static void read_environment(Reader *reader, bool is_remote)
{
    static const char threads[] = "OMP_NUM_THREADS";
    Job *job = reader->job;
    words_clear(&job->environment);
    const char *given = first_value(reader, KEY_ENVIRONMENT, KEY_ENV);
    const char *fault = given ? job_split_environment(given, &job->environment) : NULL;
    if (fault)
        NOTE(reader, PROBLEM_CANNOT_RUN, "in the environment, %s", fault);
    if (is_remote && !has_variable(&job->environment, threads, strlen(threads))) {
        if (job->cores > 1)
            text_add_format(&job->environment.text, "%s=%.0f", threads, ceil(job->cores));
        words_add(&job->environment, job->cores > 1 ? "" : "OMP_NUM_THREADS=1");
    }
    const char *inherited = value_of(reader, KEY_GETENV);
    job->inherits_environment = is_true(inherited);
    if (inherited && !job->inherits_environment && !is_false(inherited))
        add_inherited(job, inherited);
}

static const char *transfer_list(Reader *reader, Key key)
{
    const char *list = unquoted(value_as_set(reader, key));
    if (list && strstr(list, "://"))
        NOTE(reader, PROBLEM_UNSUPPORTED,
             "%s names a URL, which only HTCondor's plug-ins transfer; copy the file in a PRE or POST script",
             reader->name);
    return list;
}

// A job that names files to transfer is written for a pool with no shared file system.
static void read_transfers(Reader *reader, bool is_remote)
{
    Job *job = reader->job;
    const char *choice = value_of(reader, KEY_SHOULD_TRANSFER);
    job->uses_scratch = false;
    if (!is_remote || (choice && is_false(choice)))
        return;
    job->transfer_inputs = transfer_list(reader, KEY_TRANSFER_INPUTS);
    job->transfer_outputs = transfer_list(reader, KEY_TRANSFER_OUTPUTS);
    job->remaps = transfer_list(reader, KEY_REMAPS);
    job->uses_scratch = is_true(choice) || (job->transfer_inputs && *job->transfer_inputs) ||
                        (job->transfer_outputs && *job->transfer_outputs) || (job->remaps && *job->remaps);
    job->preserves_paths = is_true(value_of(reader, KEY_PRESERVE_PATHS));
    const char *when = value_of(reader, KEY_WHEN_TO_TRANSFER),
               *program = value_of(reader, KEY_TRANSFER_EXECUTABLE);
    job->transfers_only_on_success = when && !strcasecmp(when, "ON_SUCCESS");
    job->transfers_program = !program || !is_false(program);
}

static void read_retries(Reader *reader)
{
    enum {
        DEFAULT_RETRIES = 2
    };
    double status = number_of(reader, value_of(reader, KEY_SUCCESS_EXIT_CODE));
    double retries = number_of(reader, value_of(reader, KEY_MAX_RETRIES));
    reader->job->success_status = status >= 0 && status <= UINT8_MAX ? (int)status : 0;
    reader->job->max_retries = retries >= 0    ? (uint32_t)fmin(retries, UINT16_MAX)
                               : isnan(status) ? 0
                                               : DEFAULT_RETRIES;
}

void job_read(Job *job, Submit *submit)
{
    Reader reader = {job, &submit->macros, NULL};
    job->runs_elsewhere = false;
    bool is_remote = read_universe(&reader);
    note_unsupported(&reader);
    job->cores = number_of(&reader, first_value(&reader, KEY_REQUEST_CPUS, KEY_REQUESTCPUS));
    job->gpus = number_of(&reader, first_value(&reader, KEY_REQUEST_GPUS, KEY_REQUESTGPUS));
    job->memory_mib = memory_of(&reader, first_value(&reader, KEY_REQUEST_MEMORY, KEY_REQUESTMEMORY));
    job->priority = number_of(&reader, value_of(&reader, KEY_PRIORITY));
    job->folder = first_value(&reader, KEY_INITIALDIR, KEY_IWD);
    job->stdin_path = first_value(&reader, KEY_INPUT, KEY_STDIN);
    job->stdout_path = first_value(&reader, KEY_OUTPUT, KEY_STDOUT);
    job->stderr_path = first_value(&reader, KEY_ERROR, KEY_STDERR);
    job->transformation = unquoted(value_of(&reader, KEY_TRANSFORMATION));
    job->requirements = value_of(&reader, KEY_REQUIREMENTS);
    const char *noop = value_of(&reader, KEY_NOOP_JOB);
    job->is_noop = is_true(noop);
    if (noop && !job->is_noop && !is_false(noop))
        NOTE(&reader, PROBLEM_UNSUPPORTED,
             "noop_job is an expression that only HTCondor can work out; use NOOP or PRE_SKIP");
    read_retries(&reader);
    read_transfers(&reader, is_remote);
    read_command(&reader);
    read_environment(&reader, is_remote);
}

void job_free(Job *job)
{
    vec_free(&job->command.text);
    vec_free(&job->environment.text);
    vec_free(&job->inherited.text);
    vec_free(&job->inherit_list);
    for (size_t i = 0; i < COUNT_OF(job->values); i++)
        vec_free(&job->values[i]);
}
