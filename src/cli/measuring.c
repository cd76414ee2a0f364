#include "cli/measuring.h"

#include "base/printable.h"

void measuring_warn(const char *preface, const Error *error)
{
    if (!error->kind)
        return;
    Text line = {0};
    text_add_printable(&line, error->message);
    fprintf(stderr, "wattflow: %s%s\n", preface, text_string(&line));
    vec_free(&line);
}

int measuring_run(const MeasureRequest *request, const char *path, MeasuredWriter *write, void *context,
                  Error *error)
{
    // Opened first, so that a long command is not run for nothing.
    FILE *file = path ? fopen(path, "we") : stderr;
    if (!file)
        return error_from_errno(error, ERROR_INPUT, "cannot write %s", path);
    Measured measured;
    int status = measure(request, &measured, error);
    measuring_warn("", &measured.mishap);
    if (status == 0) {
        measuring_warn("a meter is out of reach: ", &measured.hint);
        write(context, &measured, file);
    } else if (measured.exit_status) {
        measuring_warn("", error);
    }
    status = measured.exit_status ? measured.exit_status : status;
    measured_free(&measured);
    if (path && (ferror(file) | fclose(file)) && status == 0)
        status = error_from_errno(error, ERROR_FAILED, "cannot write %s", path);
    return status;
}
