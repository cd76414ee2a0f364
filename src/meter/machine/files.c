#include "meter/machine/files.h"

#include <errno.h>
#include <math.h>
#include <unistd.h>

#include "base/system/sysfile.h"

typedef struct {
    SysFile file, other;
    double scale;
} Source;

struct FileMeter {
    Meter meter;
    MeterOps ops;
    VEC(Source) sources;
    const char *denied_path;
};

static int read_files(Meter *meter, int stop_fd, Error *error)
{
    (void)stop_fd;
    FileMeter *files = (FileMeter *)meter;
    for (uint32_t i = 0; i < files->sources.count; i++) {
        Source *source = &files->sources.items[i];
        double value = sysfile_read_number(&source->file) * source->scale;
        if (source->other.path)
            value *= sysfile_read_number(&source->other);
        if (isnan(value))
            error_from_errno(error, ERROR_FAILED, "no number in %s", source->file.path);
        meter_report(meter, i, value);
    }
    return 0;
}

static void close_files(Meter *meter)
{
    FileMeter *files = (FileMeter *)meter;
    for (size_t i = 0; i < files->sources.count; i++) {
        sysfile_close(&files->sources.items[i].file);
        sysfile_close(&files->sources.items[i].other);
    }
    vec_free(&files->sources);
}

FileMeter *file_meter_create(const char *name)
{
    MeterOps ops = {name, read_files, close_files, .on_machine = true};
    FileMeter *files = meter_create(&ops, sizeof *files);
    files->ops = ops;
    files->meter.ops = &files->ops;
    return files;
}

bool file_meter_add(FileMeter *meter, Channel channel, double scale, const char *path, const char *other_path)
{
    Arena *arena = &meter->meter.arena;
    if (access(path, R_OK) < 0 || (other_path && access(other_path, R_OK) < 0)) {
        if (errno == EACCES && !meter->denied_path)
            meter->denied_path = arena_copy_text(arena, path);
        return false;
    }
    vec_push(&meter->sources, (Source){.file.path = arena_copy_text(arena, path),
                                       .other.path = other_path ? arena_copy_text(arena, other_path) : NULL,
                                       .scale = scale});
    meter_add_channel(&meter->meter, channel);
    return true;
}

Meter *file_meter_finish(FileMeter *meter, const char *if_absent, const char *if_denied, Error *error)
{
    if (meter->sources.count > 0)
        return &meter->meter;
    if (meter->denied_path)
        error_set(error, ERROR_INPUT, "%s may not be read; %s", meter->denied_path, if_denied);
    else
        error_set(error, ERROR_FAILED, "%s", if_absent);
    meter_destroy(&meter->meter);
    return NULL;
}
