#include "service/recording.h"

#include <inttypes.h>
#include <stddef.h>

#include "format/settings/settings.h"

typedef enum {
    FIELD_DOUBLE,
    FIELD_COUNT,
    FIELD_BOOL,
} FieldType;

typedef struct {
    const char *name;
    FieldType type;
    size_t offset;
} Field;

#define FIELD(member, type)                              \
    {                                                    \
#member, type, offsetof(ControllerSetup, member) \
    }

// Every member of ControllerSetup but the cluster, the policy and the seed. One that an older record lacks
// reads as NAN, 0 or false.
static const Field fields[] = {
    FIELD(goal.deadline_s, FIELD_DOUBLE),
    FIELD(goal.slowdown, FIELD_DOUBLE),
    FIELD(goal.budget_j, FIELD_DOUBLE),
    FIELD(goal.save, FIELD_DOUBLE),
    FIELD(goal.power_cap_w, FIELD_DOUBLE),
    FIELD(goal.max_nodes, FIELD_DOUBLE),
    FIELD(goal.fastest, FIELD_BOOL),
    FIELD(traits.can_switch, FIELD_BOOL),
    FIELD(traits.can_set_step, FIELD_BOOL),
    FIELD(traits.must_restore, FIELD_BOOL),
    FIELD(traits.real_time, FIELD_BOOL),
    FIELD(retries, FIELD_COUNT),
    FIELD(traits.has_queue, FIELD_BOOL),
    FIELD(idle_timeout_s, FIELD_DOUBLE),
    FIELD(ignored, FIELD_COUNT),
    FIELD(several, FIELD_BOOL),
    FIELD(open_ended, FIELD_BOOL),
    FIELD(traits.wakes_nodes, FIELD_BOOL),
    FIELD(traits.brief_queue, FIELD_COUNT),
};

static double field_get(const ControllerSetup *setup, const Field *field)
{
    const void *place = (const char *)setup + field->offset;
    if (field->type == FIELD_DOUBLE)
        return *(const double *)place;
    return field->type == FIELD_COUNT ? *(const uint32_t *)place : *(const bool *)place;
}

static void field_set(ControllerSetup *setup, const Field *field, double value)
{
    void *place = (char *)setup + field->offset;
    if (field->type == FIELD_DOUBLE)
        *(double *)place = value;
    else if (field->type == FIELD_COUNT)
        *(uint32_t *)place = value > 0 && value <= UINT32_MAX ? (uint32_t)value : 0;
    else
        *(bool *)place = value > 0;
}

void recording_keep_setup(Record *record, const ControllerSetup *setup, const Settings *settings)
{
    char *text = settings_to_text(settings), *seed = text_format("%" PRIu64, setup->seed);
    record_text(record, "settings", text);
    record_text(record, "seed", seed);
    record_text(record, "policy", setup->policy ? setup->policy : controller_policy_name(0));
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        record_number(record, fields[i].name, field_get(setup, &fields[i]));
    free(text);
    free(seed);
}

Settings *recording_load_setup(StoredRun *run, ControllerSetup *setup, Error *error)
{
    const char *text = stored_text(run, "settings"), *seed = stored_text(run, "seed");
    if (!text || !seed) {
        error_set(error, ERROR_INPUT, "the record of run %s lacks its settings", stored_summary(run)->run);
        return NULL;
    }
    Settings *settings = settings_parse("the run's settings", text, error);
    if (!settings)
        return NULL;
    *setup = (ControllerSetup){.cluster = &settings->cluster,
                               .policy = stored_text(run, "policy"),
                               .seed = strtoull(seed, NULL, 10)};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        field_set(setup, &fields[i], stored_number(run, fields[i].name));
    return settings;
}
