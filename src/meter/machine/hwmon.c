// Power sensors in /sys/class/hwmon: the ACPI meter, GPUs, and INA2xx and INA3221 chips.
#include <string.h>
#include <unistd.h>

#include "base/system/sysfile.h"
#include "base/text.h"
#include "meter/machine/files.h"
#include "meter/machine/machine.h"

enum {
    MOST_SENSORS = 8, // on one chip
    INA3221_RAILS = 3
};

typedef struct {
    FileMeter *meter;
    const char *folder;
    SysLine name;
    const char *number; // of its hwmon folder, which tells chips of one name apart
    bool has_sensor;
} Chip;

static Component component_of(const Chip *chip, const char *label)
{
    const char *name = chip->name.text;
    // Jetson boards name their whole input so.
    if (strcmp(name, "power_meter") == 0 || strcmp(label, "VDD_IN") == 0 || strcmp(label, "POM_5V_IN") == 0)
        return COMPONENT_NODE;
    // Only an APU has a north bridge, and its figure includes the CPU.
    bool is_apu = strcmp(sysfile_line("%s/in1_label", chip->folder).text, "vddnb") == 0;
    bool is_gpu = strcmp(name, "amdgpu") == 0 || strcmp(name, "i915") == 0 || strcmp(name, "xe") == 0;
    return is_gpu && !is_apu ? COMPONENT_GPU : COMPONENT_SENSOR;
}

// Adds QUANTITY<sensor>_<ending>, times the current of that number if `times_current`.
static bool add_sensor(Chip *chip, const char *quantity, int sensor, const char *ending, bool times_current)
{
    char *path = text_format("%s/%s%d_%s", chip->folder, quantity, sensor, ending);
    if (access(path, F_OK) < 0) {
        free(path);
        return false;
    }
    SysLine label = sysfile_line("%s/%s%d_label", chip->folder, quantity, sensor);
    const char *chip_name = *chip->name.text ? chip->name.text : "hwmon";
    char *current = text_format("%s/curr%d_input", chip->folder, sensor);
    char *name = *label.text ? text_format("%s-%s/%s", chip_name, chip->number, label.text)
                             : text_format("%s-%s/%s%d", chip_name, chip->number, quantity, sensor);
    Channel channel = {name, component_of(chip, label.text), .is_counter = strcmp(quantity, "energy") == 0};
    // A card's later sensors are parts of its first, which on some Intel cards is number 2.
    if (channel.component == COMPONENT_GPU && chip->has_sensor)
        channel.component = COMPONENT_SENSOR;
    bool added = file_meter_add(chip->meter, channel, 1e-6, path, times_current ? current : NULL);
    chip->has_sensor |= added;
    free(name);
    free(current);
    free(path);
    return added;
}

static void add_chip(Chip *chip)
{
    bool is_ina3221 = strcmp(chip->name.text, "ina3221") == 0;
    for (int sensor = 1; sensor <= (is_ina3221 ? INA3221_RAILS : MOST_SENSORS); sensor++) {
        if (is_ina3221 && sysfile_number("%s/in%d_enable", chip->folder, sensor) != 0)
            add_sensor(chip, "in", sensor, "input", true);
        else if (!is_ina3221 && !add_sensor(chip, "energy", sensor, "input", false) &&
                 !add_sensor(chip, "power", sensor, "average", false))
            add_sensor(chip, "power", sensor, "input", false);
    }
}

Meter *hwmon_find(Error *error)
{
    FileMeter *meter = file_meter_create("hwmon");
    glob_t folders = sysfile_find("class/hwmon/hwmon*");
    for (size_t i = 0; i < folders.gl_pathc; i++) {
        const char *folder = folders.gl_pathv[i];
        Chip chip = {meter, folder, sysfile_line("%s/name", folder), strrchr(folder, '/') + strlen("/hwmon"),
                     false};
        char *device = text_format("%s/device", folder);
        if (!*chip.name.text)
            chip.name = sysfile_line("%s/name", device);
        add_chip(&chip);
        // The ACPI meter's files hang on its device.
        if (!chip.has_sensor && strcmp(chip.name.text, "power_meter") == 0) {
            chip.folder = device;
            add_chip(&chip);
        }
        free(device);
    }
    globfree(&folders);
    return file_meter_finish(
        meter, "no power sensor in /sys/class/hwmon; on a server, try 'modprobe acpi_power_meter'",
        "an administrator can allow it with chmod a+r, from a udev rule for SUBSYSTEM==\"hwmon\"", error);
}
