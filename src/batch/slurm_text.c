// Calling Slurm's tools, and reading what they print.
#include <ctype.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "batch/slurm.h"

enum {
    LONGEST_NAME = 255,
    MOST_NAMES = 100000, // in one list
};

void slurm_begin(Tool *tool, const char *folder)
{
    static const char *const unwanted[] = {
        "SINFO_",       "SQUEUE_",       "SCANCEL_",          "SCONTROL_",
        "SBATCH_WAIT=", "SBATCH_INPUT=", "SBATCH_ARRAY_INX=", "SBATCH_ERROR="};
    tool_add(tool, "env", "-C", folder);
    for (char **entry = environ; *entry; entry++)
        for (size_t i = 0; i < COUNT_OF(unwanted); i++)
            if (strncmp(*entry, unwanted[i], strlen(unwanted[i])) == 0)
                tool_add_format(tool, "--unset=%.*s", (int)strcspn(*entry, "="), *entry);
    tool_add(tool, "SLURM_TIME_FORMAT=%s");
    tool->program = tool->words.count;
}

int slurm_run_words(const char *const *words, Text *output, Error *error)
{
    Tool tool = {0};
    slurm_begin(&tool, "/");
    tool_add_words(&tool, words);
    int result = tool_run(&tool, SLURM_TIMEOUT_S, output, error);
    if (output)
        text_string(output);
    return result;
}

bool slurm_next_row(char **table, const char **fields, size_t count)
{
    for (char *line; (line = strsep(table, "\n"));) {
        for (size_t i = 0; line && i + 1 < count; i++)
            fields[i] = strsep(&line, "|");
        fields[count - 1] = line;
        if (line && *fields[0])
            return true;
    }
    return false;
}

static const char *copy_until(const char *text, const char *stops, Arena *arena)
{
    char *value = memory_checked(strndup(text, strcspn(text, stops)));
    const char *kept = arena_copy_text(arena, strcmp(value, "(null)") == 0 ? "" : value);
    free(value);
    return kept;
}

const char *slurm_value(const char *text, const char *key, Arena *arena)
{
    size_t length = strlen(key);
    for (const char *at = text; (at = strstr(at, key)); at += length)
        if ((at == text || isspace((unsigned char)at[-1])) && at[length] == '=')
            return copy_until(at + length + 1, " \n", arena);
    return "";
}

const char *slurm_setting(const char *config, const char *key, Arena *arena)
{
    size_t length = strlen(key);
    for (const char *at = config; (at = strstr(at, key)); at += length) {
        const char *sign = at + length + strspn(at + length, " ");
        if ((at == config || at[-1] == '\n') && text_starts_with(sign, "= "))
            return copy_until(sign + 2, "\n", arena);
    }
    return "";
}

bool slurm_lists(const char *list, const char *word)
{
    for (size_t length; *list; list += length + strspn(list + length, "+,*")) {
        length = strcspn(list, "+,*");
        if (length == strlen(word) && strncasecmp(list, word, length) == 0)
            return true;
    }
    return false;
}

uint32_t slurm_count_gpus(const char *resources)
{
    // A job's totals give each type of GPU again, after the sum.
    const char *sum = strstr(resources, "gres/gpu=");
    if (sum)
        return (uint32_t)strtoul(sum + strlen("gres/gpu="), NULL, 10);
    uint32_t count = 0;
    for (const char *at = resources; (at = strstr(at, "gpu"));) {
        const char *end = at + strcspn(at, ",( "), *digits = end;
        while (isdigit((unsigned char)digits[-1]))
            digits--;
        bool is_name = (at == resources || strchr(",:/", at[-1])) && strchr(":=,( ", at[strlen("gpu")]);
        if (is_name)
            count += digits < end && strchr(":=", digits[-1]) ? (uint32_t)strtoul(digits, NULL, 10) : 1;
        at = end;
    }
    return count;
}

// Adds the names of one item of a list, such as rack[1-2]n[01-04,07], of which `name` holds the start.
static void expand_item(Text *name, const char *at, Names *names, uint32_t *steps)
{
    size_t plain = strcspn(at, "[,");
    if (name->count + plain > LONGEST_NAME)
        return;
    text_add_bytes(name, at, plain);
    at += plain;
    if (*at != '[' && name->count)
        names_intern(names, text_string(name));
    const char *close = *at == '[' ? strchr(at, ']') : NULL;
    for (size_t stem = name->count; close && at < close; at += strcspn(at, ",]")) {
        char *end;
        unsigned long first = strtoul(++at, &end, 10),
                      last = *end == '-' ? strtoul(end + 1, NULL, 10) : first;
        for (unsigned long number = first; number <= last && *steps < MOST_NAMES; number++) {
            ++*steps;
            name->count = stem;
            text_add_format(name, "%0*lu", (int)(end - at), number);
            expand_item(name, close + 1, names, steps);
        }
        if (*steps == MOST_NAMES)
            return;
    }
}

void slurm_expand(const char *hosts, Names *names)
{
    uint32_t steps = 0;
    Text name = {0};
    for (const char *at = hosts; *at; at += *at == ',') {
        name.count = 0;
        expand_item(&name, at, names, &steps);
        while (*at && *at != ',')
            at = *at == '[' ? strchrnul(at, ']') : at + 1;
    }
    vec_free(&name);
}

bool slurm_hosts_have(const char *hosts, const char *name)
{
    Names names = {0};
    slurm_expand(hosts, &names);
    bool has = names_find(&names, name) != NO_INDEX;
    names_free(&names);
    return has;
}

bool slurm_is_held_back(const char *reason)
{
    static const char *const starts[] = {"JobHeld",
                                         "JobHold",
                                         "Assoc",
                                         "QOS",
                                         "Max",
                                         "Licenses",
                                         "PartitionConfig",
                                         "PartitionDown",
                                         "PartitionInactive",
                                         "PartitionTimeLimit",
                                         "PartitionNodeLimit",
                                         "Invalid",
                                         "Account",
                                         "BadConstraints",
                                         "JobArrayTaskLimit",
                                         "DependencyNever",
                                         "Reservation"};
    for (size_t i = 0; i < COUNT_OF(starts); i++)
        if (*reason == *starts[i] && strncmp(reason, starts[i], strlen(starts[i])) == 0)
            return true;
    // Each kind of failure after which Slurm holds a job has a sentence of its own.
    return strstr(reason, " held");
}

const char *slurm_energy_source(const char *config, Arena *arena)
{
    const char *source = slurm_setting(config, "AcctGatherEnergyType", arena);
    bool is_polled = strtol(slurm_setting(config, "AcctGatherNodeFreq", arena), NULL, 10) > 0;
    return is_polled && *source && !strstr(source, "none") ? source : NULL;
}

bool slurm_saves_power(const char *config, Arena *arena)
{
    return *slurm_setting(config, "SuspendProgram", arena) && *slurm_setting(config, "ResumeProgram", arena);
}
