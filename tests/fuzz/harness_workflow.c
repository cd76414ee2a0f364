#include <ctype.h>
#include <string.h>

#include "base/memory.h"
#include "format/workflow_reader.h"
#include "format/workflow_writer.h"
#include "harness.h"

enum {
    MOST_EDGES_CONVERTED = 10000
};

static const char *write_as(void (*write)(const Workflow *, FILE *), const Workflow *workflow)
{
    char *bytes;
    size_t size;
    FILE *file = memory_checked(open_memstream(&bytes, &size));
    write(workflow, file);
    fclose(file);
    const char *path = harness_file("copy", bytes, size);
    free(bytes);
    return path;
}

static void check_round_trip(const Workflow *workflow)
{
    Error error;
    write_as(dot_write, workflow);
    Workflow *copy = workflow_read(write_as(wfformat_write, workflow), &error);
    harness_require(copy, error.message);
    harness_require(workflow_task_count(copy) == workflow_task_count(workflow) &&
                        workflow_edge_count(copy) == workflow_edge_count(workflow),
                    "a round trip keeps the tasks and edges");
    workflow_destroy(copy);
}

// Workflows name files that are then read, and those must all be the fuzzer's own. So a slash must follow a
// letter, as in a/b, in a text with no macro that could cut that letter off.
static bool may_leave_folder(const uint8_t *data, size_t size)
{
    if (size && (*data == '<' || *data == '{')) // no file that XML or JSON names is read
        return false;
    for (size_t i = 0; i < size; i++)
        if (data[i] == '/' && (i == 0 || !isalpha(data[i - 1]) || memchr(data, '$', size)))
            return true;
    return memmem(data, size, "..", 2) != NULL;
}

void harness_read_workflow(const char *name, const uint8_t *data, size_t size)
{
    if (may_leave_folder(data, size))
        return;
    const char *paths[] = {name, "a", "b", "c"};
    for (size_t i = 0, at = 0; i < COUNT_OF(paths); i++) {
        const uint8_t *end = memchr(data + at, '\f', size - at);
        size_t length = end ? (size_t)(end - data) - at : size - at;
        paths[i] = harness_file(paths[i], data + at, length);
        at += length + (end != NULL);
    }
    Error error;
    Workflow *workflow = workflow_read(paths[0], &error);
    if (workflow && workflow_edge_count(workflow) <= MOST_EDGES_CONVERTED)
        check_round_trip(workflow);
    workflow_destroy(workflow);
}
