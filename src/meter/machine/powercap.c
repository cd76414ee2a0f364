// RAPL through /sys/class/powercap.
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "base/system/sysfile.h"
#include "base/text.h"
#include "meter/machine/files.h"
#include "meter/machine/machine.h"

#define FIX                                                                                          \
    "an administrator can allow it for good with this line in /etc/udev/rules.d/70-wattflow.rules: " \
    "SUBSYSTEM==\"powercap\", ACTION==\"add\", RUN+=\"/bin/chmod a+r /sys%p/energy_uj\" "            \
    "(then: udevadm trigger --action=add --subsystem-match=powercap)"

// A child zone is named after its parent's socket, so that two called dram stay apart: dram-1.
static char *channel_name(const char *zone)
{
    SysLine name = sysfile_line("%s/name", zone);
    const char *folder = strrchr(zone, '/'), *last_colon = strrchr(folder, ':');
    if (last_colon == strchr(folder, ':'))
        return text_format("%s", name.text);
    SysLine parent = sysfile_line("%.*s/name", (int)(last_colon - zone), zone);
    return text_format("%s%s", name.text, parent.text + strcspn(parent.text, "-"));
}

static bool add_zone(FileMeter *meter, const char *zone)
{
    char *name = channel_name(zone), *path = text_format("%s/energy_uj", zone);
    const char *die = strstr(name, "-die-");
    char *first_die =
        die && strcmp(die, "-die-0") != 0 ? text_format("%.*s-die-0", (int)(die - name), name) : NULL;
    Channel channel = {name, component_guess(name, COMPONENT_SENSOR), .is_counter = true,
                       .range_j = fmax(sysfile_number("%s/max_energy_range_uj", zone) / 1e6, 0),
                       .mirrors = first_die};
    bool added = *name && file_meter_add(meter, channel, 1e-6, path, NULL);
    free(first_die);
    free(path);
    free(name);
    return added;
}

Meter *powercap_find(Error *error)
{
    // The second is the same energy through other registers.
    static const char *const patterns[] = {"class/powercap/intel-rapl:*", "class/powercap/intel-rapl-mmio:*"};
    FileMeter *meter = file_meter_create("rapl");
    bool found = false;
    for (size_t i = 0; i < COUNT_OF(patterns) && !found; i++) {
        glob_t zones = sysfile_find(patterns[i]);
        for (size_t zone = 0; zone < zones.gl_pathc; zone++)
            found |= add_zone(meter, zones.gl_pathv[zone]);
        globfree(&zones);
    }
    return file_meter_finish(meter,
                             "no zones in /sys/class/powercap, as in most virtual machines; on Intel or AMD "
                             "hardware, try 'modprobe intel_rapl_msr'",
                             FIX, error);
}
