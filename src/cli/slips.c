#include "cli/slips.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/text.h"
#include "base/units.h"

enum {
    MOST_FILES = 10000 // of a folder, among which to look for the one that was meant
};

typedef VEC(const char *) Words;

// Other tools' words for ours.
typedef struct {
    const char *typed, *meant;
} Synonym;

static const Synonym verb_synonyms[] = {
    {"list", "runs"},
    {"ls", "runs"},
    {"history", "runs"},
    {"show", "report"},
    {"plot", "report --html"},
    {"log", "explain"},
    {"logs", "explain"},
    {"diff", "compare"},
    {"resume", "run --resume"},
    {"submit", "run"},
    {"start", "run"},
    {"kill", "stop"},
    {"cancel", "stop"},
    {"validate", "check"},
    {"lint", "check"},
    {"sim", "simulate"},
    {"time", "measure"},
    {"top", "status --watch"},
    {"watch", "status --watch"},
    {0},
};

static const Synonym option_synonyms[] = {
    {"cores", "jobs"},
    {"cpus", "jobs"},
    {"threads", "jobs"},
    {"config", "cluster"},
    {"settings", "cluster"},
    {"force", "fresh"},
    {"continue", "resume"},
    {"runs", "repeat"},
    {"co2", "carbon"},
    {"cost", "price"},
    {"follow", "watch"},
    {"format", "to"},
    {0},
};

static const Synonym option_values[] = {
    {"csv", "--format"},        {"jsonl", "--format"},
    {"wfformat", "--format"},   {"perfetto", "--format"},
    {"nextflow", "--requests"}, {"snakemake", "--requests"},
    {"condor", "--requests"},   {"user", "--by"},
    {"account", "--by"},        {0},
};

static const char *meaning_of(const Synonym *synonym, const char *typed)
{
    while (synonym->typed && strcasecmp(synonym->typed, typed) != 0)
        synonym++;
    return synonym->meant;
}

int slips_refuse_verb(const char *word, Error *error)
{
    if (*word == '-')
        return error_set(error, ERROR_INPUT, "the verb comes first, and %s after it; see 'wattflow --help'",
                         word);
    struct stat file;
    if (stat(word, &file) == 0 && S_ISREG(file.st_mode))
        return error_set(error, ERROR_INPUT,
                         "a verb comes first, as in 'wattflow run %s'; see 'wattflow --help'", word);
    Words names = {0};
    for (const Verb *const *verb = verbs; *verb; verb++)
        vec_push(&names, (*verb)->name);
    const char *meant = meaning_of(verb_synonyms, word);
    meant = meant ? meant : text_nearest(word, names.items, names.count);
    vec_free(&names);
    if (meant)
        return error_set(error, ERROR_INPUT, "unknown verb '%s'; did you mean '%s'?", word, meant);
    return error_set(error, ERROR_INPUT, "unknown verb '%s'; see 'wattflow --help'", word);
}

static void add_advice_on_option(const Verb *verb, const char *name, Text *advice)
{
    Words names = {0};
    const Option *option;
    for (size_t i = 0; (option = verb_option_at(verb, i)); i++) {
        vec_push(&names, option->name);
        if (*name && text_starts_with(option->name, name))
            text_add_format(advice, "%s --%s", advice->count ? " or" : "did you mean", option->name);
    }
    const char *meant = meaning_of(option_synonyms, name);
    meant = meant && verb_option(verb, meant) ? meant : NULL;
    const Verb *const *owner = verbs;
    while (*owner && !verb_option(*owner, name))
        owner++;
    const char *nearest = *owner ? NULL : text_nearest(name, names.items, names.count);
    vec_free(&names);

    if (advice->count)
        text_add_char(advice, '?');
    else if (strcmp(name, "dry-run") == 0 && verb_option(verb, "fresh"))
        text_add(advice, "'wattflow check' and 'wattflow simulate' run nothing");
    else if (fnmatch("@(partition|account|qos|constraint)", name, FNM_EXTMATCH) == 0 &&
             verb_option(verb, "files"))
        text_add_format(advice, "put 'slurm: {%s: ...}' in wattflow.yml", name);
    else if (strcmp(name, "engine") == 0 && verb_option(verb, "fresh"))
        text_add(advice, "steer is for HTCondor's DAGMan, and 'wattflow run' takes any engine");
    else if (meant || nearest)
        text_add_format(advice, "did you mean --%s?", meant ? meant : nearest);
    else if (*owner)
        text_add_format(advice, "'wattflow %s' has it, but not 'wattflow %s'", (*owner)->name, verb->name);
    else
        text_add_format(advice, "see 'wattflow %s --help'", verb->name);
}

int slips_refuse_option(const Verb *verb, const char *name, Error *error)
{
    Text advice = {0};
    add_advice_on_option(verb, name, &advice);
    error_set(error, ERROR_INPUT, "unknown option --%s; %s", name, text_string(&advice));
    vec_free(&advice);
    return -1;
}

static int compare_words(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

static Words list_files(const char *path, Arena *arena)
{
    Words names = {0};
    DIR *folder = opendir(path);
    if (!folder)
        return names;
    for (const struct dirent *entry; names.count < MOST_FILES && (entry = readdir(folder));)
        if (entry->d_name[0] != '.' && entry->d_type != DT_DIR)
            vec_push(&names, arena_copy_text(arena, entry->d_name));
    closedir(folder);
    if (names.count)
        qsort(names.items, names.count, sizeof *names.items, compare_words);
    return names;
}

static const char *workflow_among(const Words *names)
{
    for (size_t i = 0; i < names->count; i++)
        if (fnmatch("@(*.dag|*.makeflow|*.mf|[Mm]akefile|Makeflow)", names->items[i], FNM_EXTMATCH) == 0)
            return names->items[i];
    return NULL;
}

// One that only lacks its ending comes first.
static const char *nearest_among(const Words *names, const char *typed)
{
    size_t length = strlen(typed);
    for (size_t i = 0; i < names->count; i++)
        if (strncmp(names->items[i], typed, length) == 0 && names->items[i][length] == '.')
            return names->items[i];
    return text_nearest(typed, names->items, names->count);
}

static bool says_cannot_read(const Error *error, const char *path, int cause)
{
    Error expected;
    errno = cause;
    error_from_errno(&expected, ERROR_INPUT, "cannot read %s", path);
    return strcmp(error->message, expected.message) == 0;
}

static void suggest_for(const char *path, bool is_operand, Error *error)
{
    bool is_folder = is_operand && says_cannot_read(error, path, EISDIR);
    if (!is_folder && !says_cannot_read(error, path, ENOENT))
        return;
    const char *name = basename(path);
    char *folder = is_folder ? text_format("%s%s", path, *name ? "/" : "")
                             : text_format("%.*s", (int)(name - path), path);
    Arena arena = {0};
    Words names = list_files(*folder ? folder : ".", &arena);
    const char *meant = is_folder ? workflow_among(&names) : nearest_among(&names, name);
    Error said = *error;
    if (meant && strcmp(meant, name) != 0)
        error_set(error, said.kind, "%s; did you mean %s%s?", said.message, folder, meant);
    vec_free(&names);
    arena_free(&arena);
    free(folder);
}

static bool is_unit(const char *word)
{
    static const Quantity quantities[] = {QUANTITY_SECONDS, QUANTITY_JOULES, QUANTITY_WATTS,
                                          QUANTITY_FRACTION};
    char *amount = text_format("1%s", word);
    bool is = false;
    for (size_t i = 0; i < COUNT_OF(quantities); i++)
        is |= units_parse(amount, quantities[i], &(double){0}, &(Error){0}) == 0;
    free(amount);
    return is && !strpbrk(word, "0123456789") && *word && access(word, F_OK) != 0;
}

// A word that stands where a run should may lack its option.
static void suggest_option(const Verb *verb, const char *word, Error *error)
{
    const Option *output = verb_option(verb, "output");
    const char *option = verb_option(verb, "task") ? "--task" : NULL;
    if (output && output->value)
        option = strchr(word, '.') && access(word, F_OK) != 0 ? "-o" : NULL;
    const char *owner = meaning_of(option_values, word);
    option = owner && verb_option(verb, owner + strlen("--")) ? owner : option;
    Error said = *error;
    if (option && text_starts_with(said.message, "there is no run '"))
        error_set(error, said.kind, "%s, or did you mean %s %s?", said.message, option, word);
}

// Their users reach for the pipeline or its log, where wattflow needs the record of its tasks.
static void point_to_import(const char *path, Error *error)
{
    if (error->kind != ERROR_INPUT || access(path, F_OK) != 0 || !strstr(error->message, path))
        return;
    if (fnmatch("@(*.nf|nextflow.config|.nextflow.log*)", basename(path), FNM_EXTMATCH) == 0)
        error_set(error, ERROR_INPUT,
                  "%s is Nextflow's own; add -with-trace to 'nextflow run', and give the trace to 'wattflow "
                  "import'",
                  path);
    else if (fnmatch("@(Snakefile|*.smk|*.snakemake.log)", basename(path), FNM_EXTMATCH) == 0)
        error_set(
            error, ERROR_INPUT,
            "%s is Snakemake's own; after Snakemake has run, give its working folder to 'wattflow import'",
            path);
}

void slips_amend(const Verb *verb, const Arguments *arguments, Error *error)
{
    if (arguments->operand_count == 1)
        suggest_option(verb, arguments->operands[0], error);
    const char *last = arguments->operand_count > 1 ? arguments->operands[arguments->operand_count - 1] : "";
    if (error->kind == ERROR_INPUT && arguments->options.count && is_unit(last))
        error_set(error, ERROR_INPUT, "a unit goes with its number, as in 2%s", last);
    for (size_t i = 0; i < arguments->operand_count; i++) {
        suggest_for(arguments->operands[i], true, error);
        point_to_import(arguments->operands[i], error);
    }
    for (size_t i = 0; i < arguments->options.count; i++)
        suggest_for(arguments->options.items[i].value, false, error);
}
