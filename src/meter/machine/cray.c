// The counters of a Cray node, in /sys/cray/pm_counters.
#include <string.h>

#include "base/system/sysfile.h"
#include "base/text.h"
#include "meter/machine/files.h"
#include "meter/machine/machine.h"

static Channel channel_for(const char *file, char **name)
{
    size_t length = strcspn(file, "_");
    *name = file[length] ? text_format("%.*s", (int)length, file) : text_format("node");
    Component component = COMPONENT_SENSOR;
    if (!file[length])
        component = COMPONENT_NODE;
    else if (strcmp(*name, "cpu") == 0)
        component = COMPONENT_PACKAGE;
    else if (strcmp(*name, "memory") == 0)
        component = COMPONENT_DRAM;
    return (Channel){*name, component, .is_counter = true};
}

Meter *cray_find(Error *error)
{
    FileMeter *meter = file_meter_create("cray");
    glob_t files = sysfile_find("cray/pm_counters/*energy");
    for (size_t i = 0; i < files.gl_pathc; i++) {
        char *name;
        file_meter_add(meter, channel_for(strrchr(files.gl_pathv[i], '/') + 1, &name), 1, files.gl_pathv[i],
                       NULL);
        free(name);
    }
    globfree(&files);
    return file_meter_finish(meter, "no /sys/cray/pm_counters", "ask the site to make it readable", error);
}
