// Pegasus's abstract workflows, in YAML or as a DAX. They name transformations and logical files, so they can
// be checked, converted and simulated, but only the DAG that Pegasus plans from them can be run.
#pragma once

#include "format/mentions.h"

// Whether a file that begins with this block is Pegasus's YAML.
bool pegasus_yaml_recognise(const char *start);
int pegasus_yaml_read(Reading *reading);
int dax_read(Reading *reading);

// What follows is shared by the two readers.

typedef enum {
    PROFILE_CORES = NEED_CORES,
    PROFILE_GPUS = NEED_GPUS,
    PROFILE_MEMORY_MIB = NEED_MEMORY_MIB,
    PROFILE_RETRIES = NEED_RETRIES,
    PROFILE_PRIORITY,
    PROFILE_RUNTIME_S,
    PROFILE_KEYS,
} ProfileKey;

typedef struct {
    double values[PROFILE_KEYS]; // NAN where not given
} Profile;

typedef struct {
    Profile profile;
    const char *program; // the first place that the catalog gives, or NULL
} Transformation;

typedef struct {
    uint32_t transformation;
    Profile profile;
} AbstractJob;

typedef struct {
    Reading *reading;
    Mentions mentions;
    Profile workflow_profile;
    VEC(AbstractJob) jobs;
    Names transformation_names;
    VEC(Transformation) transformations;
    Text text;
    bool has_edges, has_negative_runtime;
} Abstract;

void abstract_begin(Abstract *abstract, Reading *reading, const char *format);
// Applies the catalog and the profiles if `result` is 0, releases everything, and returns `result`.
int abstract_end(Abstract *abstract, int result);

// Keys that say nothing of a job's needs are passed over.
void abstract_set_profile(Abstract *abstract, Profile *profile, Place place, const char *space,
                          const char *key, const char *value);
// Its number; `space` and `version` may be NULL.
uint32_t abstract_transformation(Abstract *abstract, const char *space, const char *name,
                                 const char *version);
void abstract_set_program(Abstract *abstract, uint32_t transformation, const char *url);
// Returns the task, or NO_INDEX after noting a problem.
uint32_t abstract_add_job(Abstract *abstract, uint32_t line, const char *id, const char *space,
                          const char *name, const char *version);
// `link` is input, output, inout, checkpoint or none. Returns the file.
uint32_t abstract_add_use(Abstract *abstract, uint32_t task, Place place, const char *name, const char *link);
// A later size replaces an earlier one only if it `overrides`.
void abstract_set_size(Abstract *abstract, uint32_t file, const char *size, bool overrides);
// `stream` is 0, 1 or 2.
void abstract_set_stream(Abstract *abstract, uint32_t task, int stream, const char *name);
void abstract_add_edge(Abstract *abstract, uint32_t line, const char *parent, const char *child);
