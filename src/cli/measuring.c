#include "cli/measuring.h"

#include <string.h>
#include <unistd.h>

#include "cli/print.h"
#include "report/draft.h"

#define NOT_FOUND_STATUS 127

void measuring_warn(const char *preface, const Error *error)
{
    if (error->kind)
        print_notice("%s%s", preface, error->message);
}

static void suggest_this_folder(const char *program, Error *error)
{
    Error said = *error;
    if (!strchr(program, '/') && access(program, X_OK) == 0)
        error_set(error, said.kind, "%s; did you mean ./%s?", said.message, program);
}

int measuring_run(const MeasureRequest *request, const char *path, MeasuredWriter *write, void *context,
                  Error *error)
{
    // Opened first, so that a long command is not run for nothing.
    Output output = {.file = stderr};
    if (path && draft_open(&output, path, error) < 0)
        return -1;
    Measured measured;
    int status = measure(request, &measured, error), exit_status = measured.exit_status;
    measuring_warn("", &measured.mishap);
    if (status == 0) {
        measuring_warn("a meter is out of reach: ", &measured.hint);
        write(context, &measured, output.file);
    }
    measured_free(&measured);
    if (path)
        status = output_close(&output, status, error);
    if (status < 0 && exit_status == NOT_FOUND_STATUS && request->argv)
        suggest_this_folder(*request->argv, error);
    if (status < 0 && exit_status)
        measuring_warn("", error);
    return exit_status ? exit_status : status;
}
