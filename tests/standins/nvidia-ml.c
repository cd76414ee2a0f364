// NVML as far as wattflow uses it. Card N is the folder $STANDIN_GPUS/N, and each of its figures is a file
// there: energy_mj, power_mw, limit_mw, and uses (lines of PID and percent). A missing file is "not
// supported". Its UUID is GPU-0N0N0N0N-..., and MIG-N-S is a slice of S sevenths of it.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "device/nvml.h"

enum {
    MOST_CARDS = 16,
    SLICES = 7
};

static char handles[MOST_CARDS][SLICES + 1]; // a card, and then its slices by size

static int card_of(NvmlDevice device)
{
    return (int)(((char *)device - handles[0]) / (SLICES + 1));
}

static FILE *open_file(int card, const char *name, const char *mode)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%d/%s", getenv("STANDIN_GPUS"), card, name);
    return fopen(path, mode);
}

static int read_number(NvmlDevice device, const char *name, unsigned long long *value)
{
    char line[64] = "";
    FILE *file = open_file(card_of(device), name, "r");
    if (!file)
        return NVML_NOT_SUPPORTED;
    int code = fgets(line, sizeof line, file) ? NVML_SUCCESS : 15; // the GPU is lost
    fclose(file);
    *value = strtoull(line, NULL, 10);
    return code;
}

static int read_unsigned(NvmlDevice device, const char *name, unsigned *value)
{
    unsigned long long wide = 0;
    int code = read_number(device, name, &wide);
    *value = (unsigned)wide;
    return code;
}

int nvmlInit_v2(void)
{
    return NVML_SUCCESS;
}

int nvmlDeviceGetCount_v2(unsigned *count)
{
    FILE *folder;
    for (*count = 0; *count < MOST_CARDS && (folder = open_file((int)*count, ".", "r")); ++*count)
        fclose(folder);
    return NVML_SUCCESS;
}

int nvmlDeviceGetHandleByIndex_v2(unsigned index, NvmlDevice *device)
{
    *device = handles[index];
    return NVML_SUCCESS;
}

int nvmlDeviceGetUUID(NvmlDevice device, char *uuid, unsigned size)
{
    snprintf(uuid, size, "GPU-%08x-0000-0000-0000-000000000000", 0x01010101U * (unsigned)card_of(device));
    return NVML_SUCCESS;
}

int nvmlDeviceGetHandleByUUID(const char *uuid, NvmlDevice *device)
{
    char *rest;
    unsigned long number = strtoul(uuid + strlen("GPU-"), &rest, 16);
    *device = &handles[number % MOST_CARDS][*uuid == 'M' ? strtoul(rest + 1, NULL, 10) % (SLICES + 1) : 0];
    return NVML_SUCCESS;
}

int nvmlDeviceGetDeviceHandleFromMigDeviceHandle(NvmlDevice slice, NvmlDevice *card)
{
    *card = handles[card_of(slice)];
    return NVML_SUCCESS;
}

int nvmlDeviceGetMaxMigDeviceCount(NvmlDevice card, unsigned *count)
{
    (void)card;
    *count = SLICES;
    return NVML_SUCCESS;
}

int nvmlDeviceGetAttributes_v2(NvmlDevice slice, NvmlAttributes *attributes)
{
    *attributes = (NvmlAttributes){.slices = (unsigned)((char *)slice - handles[card_of(slice)])};
    return NVML_SUCCESS;
}

int nvmlDeviceGetTotalEnergyConsumption(NvmlDevice device, unsigned long long *energy)
{
    return read_number(device, "energy_mj", energy);
}

int nvmlDeviceGetPowerUsage(NvmlDevice device, unsigned *power)
{
    return read_unsigned(device, "power_mw", power);
}

int nvmlDeviceGetProcessUtilization(NvmlDevice device, NvmlProcessUse *uses, unsigned *count,
                                    unsigned long long since_us)
{
    FILE *file = open_file(card_of(device), "uses", "r");
    if (!file)
        return NVML_NOT_SUPPORTED;
    unsigned most = *count;
    char line[64], *rest;
    for (*count = 0; *count < most && fgets(line, sizeof line, file); ++*count) {
        uses[*count] = (NvmlProcessUse){.pid = (unsigned)strtoul(line, &rest, 10), .time_us = since_us + 1};
        uses[*count].compute = (unsigned)strtoul(rest, NULL, 10);
    }
    fclose(file);
    return *count ? NVML_SUCCESS : NVML_NOT_FOUND;
}

int nvmlDeviceGetPowerManagementLimit(NvmlDevice device, unsigned *limit)
{
    return read_unsigned(device, "limit_mw", limit);
}

int nvmlDeviceGetPowerManagementLimitConstraints(NvmlDevice device, unsigned *least, unsigned *most)
{
    (void)device;
    *least = 200000;
    *most = 700000;
    return NVML_SUCCESS;
}

int nvmlDeviceSetPowerManagementLimit(NvmlDevice device, unsigned limit)
{
    FILE *file = open_file(card_of(device), "limit_mw", "w");
    if (!file)
        return NVML_NO_PERMISSION;
    fprintf(file, "%u\n", limit);
    fclose(file);
    return NVML_SUCCESS;
}
