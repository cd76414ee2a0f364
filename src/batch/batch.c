#include "batch/batch.h"

#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "base/text.h"
#include "batch/tool.h"

static const BatchSystem *const systems[] = {&batch_htcondor, &batch_slurm};

static void list_systems(Text *text, bool with_tools)
{
    for (size_t i = 0; i < COUNT_OF(systems); i++) {
        text_add_format(text, "%s%s", i ? ", " : "", systems[i]->name);
        if (with_tools)
            text_add_format(text, " (%s)", systems[i]->tool);
    }
}

const BatchSystem *batch_find(const char *name, Error *error)
{
    for (size_t i = 0; i < COUNT_OF(systems); i++)
        if (strcasecmp(systems[i]->name, name) == 0)
            return systems[i];
    Text known = {0};
    list_systems(&known, false);
    error_set(error, ERROR_INPUT, "unknown batch system '%s'; wattflow knows %s", name, text_string(&known));
    vec_free(&known);
    return NULL;
}

// The system whose tools are installed here; fails if there is none.
static const BatchSystem *batch_detect(Error *error)
{
    for (size_t i = 0; i < COUNT_OF(systems); i++)
        if (tool_is_installed(systems[i]->tool) && (!systems[i]->is_set_up || systems[i]->is_set_up()))
            return systems[i];
    Text known = {0};
    list_systems(&known, true);
    error_set(error, ERROR_INPUT, "no batch system's tools are on the PATH; wattflow knows %s",
              text_string(&known));
    vec_free(&known);
    return NULL;
}

const BatchSystem *batch_choose(const char *name, Error *error)
{
    return name ? batch_find(name, error) : batch_detect(error);
}

void batch_survey_free(BatchSurvey *survey)
{
    vec_free(&survey->nodes);
    vec_free(&survey->sleepers);
    vec_free(&survey->barred);
    vec_free(&survey->managers);
    arena_free(&survey->arena);
}

bool batch_same_host(const char *one, const char *other)
{
    size_t length = strlen(one) < strlen(other) ? strlen(one) : strlen(other);
    int rest = one[length] ? one[length] : other[length];
    return strncasecmp(one, other, length) == 0 && (rest == '\0' || rest == '.');
}

const BatchNode *batch_survey_find(const BatchSurvey *survey, const char *name)
{
    for (size_t i = 0; i < survey->nodes.count; i++)
        if (batch_same_host(survey->nodes.items[i].name, name))
            return &survey->nodes.items[i];
    return NULL;
}

const BatchNode *batch_survey_find_sleeper(const BatchSurvey *survey, const char *name)
{
    return batch_survey_find(&(BatchSurvey){.nodes = {survey->sleepers.items, survey->sleepers.count, 0}},
                             name);
}

bool batch_is_manager(const BatchSurvey *survey, const char *name)
{
    for (size_t i = 0; i < survey->managers.count; i++)
        if (batch_same_host(survey->managers.items[i], name))
            return true;
    return false;
}

const char *batch_this_user(Arena *arena)
{
    struct passwd entry, *found = NULL;
    char strings[16384];
    getpwuid_r(geteuid(), &entry, strings, sizeof strings, &found);
    return arena_copy_text(arena, found ? found->pw_name : "");
}
