// RAPL straight from the processor's registers, for kernels that offer it no other way.
#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/system/places.h"
#include "base/system/sysfile.h"
#include "base/text.h"
#include "meter/machine/machine.h"

#define INTEL_UNITS 0x606
#define INTEL_PACKAGE 0x611
#define INTEL_DRAM 0x619
#define AMD_UNITS 0xC0010299
#define AMD_PACKAGE 0xC001029B

typedef struct {
    int fd; // shared by a package's registers
    off_t address;
    double joules_a_count;
} Register;

typedef struct {
    Meter meter;
    VEC(Register) registers;
    VEC(int) fds, packages;
    bool denied;
} Msr;

static uint64_t read_register(int fd, off_t address)
{
    uint64_t value;
    return pread(fd, &value, sizeof value, address) == sizeof value ? value : 0;
}

static int read_registers(Meter *meter, int stop_fd, Error *error)
{
    (void)stop_fd;
    Msr *msr = (Msr *)meter;
    for (uint32_t i = 0; i < msr->registers.count; i++) {
        const Register *source = &msr->registers.items[i];
        uint64_t value;
        if (pread(source->fd, &value, sizeof value, source->address) != sizeof value)
            return error_from_errno(error, ERROR_FAILED, "cannot read a register");
        meter_report(meter, i, (uint32_t)value * source->joules_a_count);
    }
    return 0;
}

static void close_registers(Meter *meter)
{
    Msr *msr = (Msr *)meter;
    for (size_t i = 0; i < msr->fds.count; i++)
        close(msr->fds.items[i]);
    vec_free(&msr->fds);
    vec_free(&msr->packages);
    vec_free(&msr->registers);
}

// `models` are those of Intel's family 6, as the kernel spells them.
static bool is_intel_model(const char *models)
{
    SysLine alias = sysfile_line("%s/devices/system/cpu/modalias", place_of_sysfs());
    static const char family[] = "ven0000fam0006mod";
    const char *found = strstr(alias.text, family);
    char model[5];
    snprintf(model, sizeof model, "%.4s", found ? found + strlen(family) : "none");
    return strstr(models, model) != NULL;
}

static void add_register(Msr *msr, const char *zone, int package, Register source)
{
    if (read_register(source.fd, source.address) == 0)
        return;
    char name[32];
    snprintf(name, sizeof name, "%s-%d", zone, package);
    vec_push(&msr->registers, source);
    meter_add_channel(&msr->meter, (Channel){name, component_guess(name, COMPONENT_SENSOR),
                                             .is_counter = true, .range_j = 0x1p32 * source.joules_a_count});
}

static void add_package(Msr *msr, const char *cpu, int package)
{
    // Beside the root of sysfs, so that it moves with it.
    char *path = text_format("%s/../dev/cpu/%s/msr", place_of_sysfs(), cpu);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    msr->denied |= fd < 0 && (errno == EACCES || errno == EPERM);
    free(path);
    if (fd < 0)
        return;
    vec_push(&msr->fds, fd);
    uint64_t intel = read_register(fd, INTEL_UNITS), units = intel ? intel : read_register(fd, AMD_UNITS);
    int exponent = (int)(units >> 8 & 0x1f);
    // These Atoms count in microjoules, and these Xeons count DRAM in a unit of its own.
    double unit_j = is_intel_model("0037 004A 004C 005A") ? ldexp(1e-6, exponent) : ldexp(1, -exponent);
    double dram_unit_j = is_intel_model("003F 004F 0055 0056 0057 006A 006C 0085") ? 0x1p-16 : unit_j;
    if (units)
        add_register(msr, "package", package, (Register){fd, intel ? INTEL_PACKAGE : AMD_PACKAGE, unit_j});
    if (intel)
        add_register(msr, "dram", package, (Register){fd, INTEL_DRAM, dram_unit_j});
}

static void add_cpu(Msr *msr, const char *folder)
{
    double package = sysfile_number("%s/topology/physical_package_id", folder);
    for (size_t i = 0; i < msr->packages.count; i++)
        if (msr->packages.items[i] == package)
            return;
    if (package >= 0 && package <= INT16_MAX) {
        vec_push(&msr->packages, (int)package);
        add_package(msr, strrchr(folder, '/') + strlen("/cpu"), (int)package);
    }
}

Meter *msr_find(Error *error)
{
    static const MeterOps ops = {"msr", read_registers, close_registers, .on_machine = true};
    Msr *msr = meter_create(&ops, sizeof *msr);
    char *devices = text_format("%s/../dev/cpu", place_of_sysfs());
    glob_t cpus = access(devices, F_OK) == 0 ? sysfile_find("devices/system/cpu/cpu[0-9]*") : (glob_t){0};
    for (size_t i = 0; i < cpus.gl_pathc && !msr->denied; i++)
        add_cpu(msr, cpus.gl_pathv[i]);
    globfree(&cpus);
    free(devices);
    if (msr->registers.count > 0)
        return &msr->meter;
    error_set(error, ERROR_FAILED,
              msr->denied ? "/dev/cpu/*/msr is for root alone"
                          : "no energy registers in /dev/cpu/*/msr, which needs 'modprobe msr'");
    meter_destroy(&msr->meter);
    return NULL;
}
