// A few short files that splice each other many times stand for a vast DAG. Measuring each file once finds
// that out, and any loop, before memory is spent on it.
#include <string.h>
#include <sys/stat.h>

#include "base/paths.h"
#include "format/dagman/dag.h"

enum {
    DEEPEST = 100,
    MOST_READINGS = 200000,
    MOST_NESTED_MIB = 1024,
};

typedef struct {
    double nodes, readings, bytes;
    unsigned height;
    bool is_open;
} Size;

typedef struct {
    Error *error;
    Names seen; // each file with the folder that it is read from
    VEC(Size) sizes;
} Survey;

static int measure(Survey *survey, Input *input, const char *folder, unsigned depth, Size *size);

static uint32_t identify(Survey *survey, const char *path, const char *folder)
{
    struct stat file, place;
    if (stat(path, &file) != 0 || stat(folder, &place) != 0)
        return NO_INDEX;
    char *key = text_format("%jx %jx %jx %jx", (uintmax_t)file.st_dev, (uintmax_t)file.st_ino,
                            (uintmax_t)place.st_dev, (uintmax_t)place.st_ino);
    uint32_t number = names_intern(&survey->seen, key);
    free(key);
    if (number == survey->sizes.count)
        vec_push(&survey->sizes, (Size){0});
    return number;
}

// A file that cannot be read counts as empty; the reader itself reports it.
static int add_nested(Survey *survey, Place from, const char *path, const char *folder, unsigned depth,
                      Size *total)
{
    uint32_t number = identify(survey, path, folder);
    if (number == NO_INDEX)
        return 0;
    Size size = survey->sizes.items[number];
    if (size.is_open)
        return error_set(survey->error, ERROR_INPUT, "%s:%u: %s includes or splices itself, in a loop",
                         from.file, from.line, path);
    if (depth + size.height >= DEEPEST)
        return error_set(survey->error, ERROR_INPUT,
                         "%s:%u: includes and splices are nested deeper than the limit of %d", from.file,
                         from.line, DEEPEST);
    if (size.readings == 0) {
        Input input;
        Error unopened;
        survey->sizes.items[number].is_open = true;
        size.readings = 1;
        int result = lines_open_named(&input, path, &unopened) < 0
                         ? 0
                         : measure(survey, &input, folder, depth + 1, &size);
        input_close(&input);
        survey->sizes.items[number] = size;
        if (result < 0)
            return -1;
    }
    total->nodes += size.nodes;
    total->readings += size.readings;
    total->bytes += size.bytes;
    total->height = size.height >= total->height ? size.height + 1 : total->height;
    return 0;
}

static int measure_line(Survey *survey, Place place, char *rest, const char *folder, unsigned depth,
                        Size *size)
{
    const char *keyword = lines_word(&rest);
    if (!keyword || !strchr("JjNnSsIi", *keyword))
        return 0;
    size->nodes +=
        !strcasecmp(keyword, "JOB") || !strcasecmp(keyword, "NODE") || !strcasecmp(keyword, "SUBDAG");
    bool is_splice = !strcasecmp(keyword, "SPLICE") && lines_word(&rest);
    const char *name = is_splice || !strcasecmp(keyword, "INCLUDE") ? lines_path(&rest) : NULL;
    if (!name)
        return 0;
    const char *inner = is_splice && lines_take(&rest, "DIR") ? lines_path(&rest) : NULL;
    Text place_text = {0}, path = {0};
    folder = inner ? path_join(&place_text, folder, inner) : folder;
    int result = add_nested(survey, place, path_join(&path, folder, name), folder, depth, size);
    vec_free(&place_text);
    vec_free(&path);
    return result;
}

static int check_limits(const Survey *survey, Place place, const Size *size)
{
    if (size->nodes > MOST_TASKS)
        return error_set(survey->error, ERROR_INPUT,
                         "%s:%u: the workflow has more than %d tasks, which is the limit", place.file,
                         place.line, MOST_TASKS);
    if (size->readings > MOST_READINGS || size->bytes > (double)MOST_NESTED_MIB * (1 << 20))
        return error_set(survey->error, ERROR_INPUT,
                         "%s:%u: includes and splices add up to more than the limit of %d files or %d MiB",
                         place.file, place.line, MOST_READINGS, MOST_NESTED_MIB);
    return 0;
}

static int measure(Survey *survey, Input *input, const char *folder, unsigned depth, Size *size)
{
    Lines lines = {.input = input, .place.file = input->path};
    int more;
    for (char *line; (more = lines_next(&lines, &line, survey->error)) > 0;)
        if (measure_line(survey, lines.place, line, folder, depth, size) < 0 ||
            check_limits(survey, lines.place, size) < 0) {
            more = -1;
            break;
        }
    size->bytes += (double)input_bytes_read(input);
    vec_free(&lines.joined);
    return more;
}

int dag_check_size(Reading *reading)
{
    Survey survey = {.error = reading->error};
    Size size = {0};
    uint32_t top = identify(&survey, reading->input.path, reading->folder);
    if (top != NO_INDEX)
        survey.sizes.items[top].is_open = true;
    int result = measure(&survey, &reading->input, reading->folder, 0, &size);
    names_free(&survey.seen);
    vec_free(&survey.sizes);
    return result;
}
