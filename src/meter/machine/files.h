// A meter whose every channel is a number in a file, or the product of two.
#pragma once

#include "meter/meter.h"

typedef struct FileMeter FileMeter;

// `name` is the kind of meter, and outlives it.
FileMeter *file_meter_create(const char *name);
// The value is `scale` times the number in `path`, times that in `other_path` unless it is NULL. A file that
// is missing or may not be read adds no channel.
bool file_meter_add(FileMeter *meter, Channel channel, double scale, const char *path,
                    const char *other_path);
// The meter; or if it has no channels NULL, and as the error `if_absent`, or `if_denied` after the file's
// name.
Meter *file_meter_finish(FileMeter *meter, const char *if_absent, const char *if_denied, Error *error);
