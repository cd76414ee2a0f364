#include "format/make/variables.h"

Variable *variables_add(Variables *variables, const char *name)
{
    uint32_t number = names_intern(&variables->names, name);
    if (number == variables->list.count)
        vec_push(&variables->list, (Variable){0});
    return &variables->list.items[number];
}

Variable *variables_find(const Variables *variables, const char *name, size_t length)
{
    uint32_t number = names_find_bytes(&variables->names, name, length);
    return number != NO_INDEX && variables->list.items[number].is_set ? &variables->list.items[number] : NULL;
}

bool variables_assign(Variables *variables, Variable *variable, const char *value, bool append)
{
    variables->bytes -= variable->value.count;
    if (!append || !variable->is_set)
        variable->value.count = 0;
    if (variable->value.count)
        text_add_char(&variable->value, ' ');
    text_add(&variable->value, value);
    text_string(&variable->value);
    variable->is_set = true;
    variables->bytes += variable->value.count;
    return variables->bytes >> 20 < LONGEST_EXPANSION_MIB;
}

void variables_free(Variables *variables)
{
    for (size_t i = 0; i < variables->list.count; i++)
        vec_free(&variables->list.items[i].value);
    vec_free(&variables->list);
    names_free(&variables->names);
    *variables = (Variables){0};
}

const TaskSetting *setting_with_environment(Workflow *workflow, const Words *environment)
{
    TaskSetting *setting = ARENA_NEW(&workflow->arena, TaskSetting, 1);
    setting->environment = words_to_list(environment, &workflow->arena);
    return setting;
}
