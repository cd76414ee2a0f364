// Makeflow and GNU make share a look but not a meaning: make builds only its first goal, and the two treat
// quotes, backslashes and dollars differently. A first look at the file decides which it is.
#include <ctype.h>
#include <string.h>

#include "base/text.h"
#include "format/make/makefile.h"
#include "format/make/makeflow.h"

typedef struct {
    bool make_only, make_likely, makeflow_only, makeflow_likely;
    size_t rule_count, command_count;
    unsigned commands_in_rule;
    bool first_rule_is_bare;
    Names exports;
} Survey;

static bool starts_with_any(const char *line, const char *const *starts)
{
    for (; *starts; starts++)
        if (line[0] == (*starts)[0] && strncmp(line, *starts, strlen(*starts)) == 0)
            return true;
    return false;
}

static bool has_make_dollar(const char *line)
{
    for (const char *at = strchr(line, '$'); at; at = strchr(at + 1, '$')) {
        if (at > line && at[-1] == '\\')
            continue;
        if (at[1] && strchr("$@<^", at[1]))
            return true;
        if (at[1] == '(' && at[2 + strcspn(at + 2, " :)")] != ')')
            return true;
    }
    return false;
}

// In a Makeflow, an export also reaches the rules above it.
static void note_exports(Survey *survey, const char *at)
{
    for (size_t length; (length = strcspn(at += strspn(at, " \t"), " \t=+#")) > 0; at += length)
        names_intern_bytes(&survey->exports, at, length);
}

static void survey_statement(Survey *survey, const char *line)
{
    static const char *const make_targets[] = {".PHONY",    ".DELETE_ON_ERROR", ".SUFFIXES", ".DEFAULT_GOAL",
                                               ".ONESHELL", ".SECONDARY",       NULL};
    static const char *const make_words[] = {"include ", "-include ", "ifeq",  "ifneq", "ifdef ",
                                             "ifndef ",  "define ",   "SHELL", "%",     NULL};
    static const char *const makeflow_words[] = {".MAKEFLOW", ".SIZE", "MAKEFLOW_", "@", NULL};
    static const char *const resources[] = {"CATEGORY", "CORES", "MEMORY", "GPUS", NULL};
    const char *mark = line + strcspn(line, ":=");
    survey->make_only |=
        starts_with_any(line, make_targets) || (*mark == ':' && mark > line && mark[-1] == '&');
    survey->make_likely |= starts_with_any(line, make_words) || (*mark == ':' && mark[1] == '=') ||
                           (*mark == '=' && mark > line && mark[-1] == '?');
    survey->makeflow_only |= starts_with_any(line, makeflow_words);
    survey->makeflow_likely |= *mark == '=' && starts_with_any(line, resources);
    if (text_starts_with(line, "export") && isblank((unsigned char)line[6]))
        note_exports(survey, line + 6);
    if (*mark != ':' || mark[1] == '=')
        return;
    survey->first_rule_is_bare |= survey->rule_count == 1 && survey->command_count == 0;
    survey->make_likely |= survey->rule_count > 0 && survey->commands_in_rule == 0;
    survey->rule_count++;
    survey->commands_in_rule = 0;
}

static void survey_command(Survey *survey, const char *command)
{
    static const char *const modifiers[] = {"LOCAL ", "MAKEFLOW ", NULL};
    survey->makeflow_only |= starts_with_any(command, modifiers);
    survey->commands_in_rule++;
    survey->command_count += survey->commands_in_rule == 1;
    survey->make_likely |= *command == '@' || *command == '-' || survey->commands_in_rule > 1;
}

static int survey_file(Reading *reading, Survey *survey)
{
    char *line;
    int more;
    for (bool continued = false; (more = input_line(&reading->input, &line, reading->error)) > 0;) {
        const char *content = text_trim(line);
        bool is_new = !continued && *content && *content != '#';
        continued = *content && *content != '#' && content[strlen(content) - 1] == '\\';
        if (!is_new)
            continue;
        survey->make_likely |= has_make_dollar(content);
        if (content == line)
            survey_statement(survey, line);
        else
            survey_command(survey, content);
        if (survey->command_count > MOST_TASKS)
            return error_set(reading->error, ERROR_INPUT,
                             "%s:%u: the workflow has more than %d tasks, which is the limit",
                             reading->input.path, reading->input.line, MOST_TASKS);
    }
    return more;
}

static bool is_makefile(const Reading *reading, const Survey *survey)
{
    bool named_makeflow = reading_name_matches(reading, "@(*makeflow*|*.mf?(.gz))");
    bool named_make =
        !named_makeflow && reading_name_matches(reading, "@(*makefile*|*.mk?(.gz)|*.make?(.gz))");
    bool make_only = survey->make_only || (survey->first_rule_is_bare && !named_makeflow);
    if (make_only != survey->makeflow_only)
        return make_only;
    if (named_make || named_makeflow)
        return named_make;
    return survey->make_likely && !survey->makeflow_only && !survey->makeflow_likely;
}

int rules_read(Reading *reading)
{
    Survey survey = {0};
    int result = survey_file(reading, &survey);
    if (result == 0 && survey.rule_count == 0)
        result =
            error_set(reading->error, ERROR_INPUT,
                      "%s is not a workflow: it is not WfFormat, DAGMan, Pegasus YAML or DAX, and it has "
                      "no Makeflow or make rule",
                      reading->input.path);
    if (result == 0)
        result = input_rewind(&reading->input, reading->error);
    if (result == 0)
        result =
            is_makefile(reading, &survey) ? makefile_read(reading) : makeflow_read(reading, &survey.exports);
    names_free(&survey.exports);
    return result;
}
