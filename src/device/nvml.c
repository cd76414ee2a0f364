#include "device/nvml.h"

#include <dlfcn.h>
#include <string.h>

static int not_supported(void)
{
    return NVML_NOT_SUPPORTED;
}

static void bind_function(void *library, const char *name, void *slot)
{
    void *found = dlsym(library, name);
    int (*missing)(void) = not_supported;
    memcpy(slot, found ? (void *)&found : (void *)&missing, sizeof found);
}

const Nvml *nvml_load(Error *error)
{
    static Nvml nvml;
    if (nvml.count)
        return &nvml;
    void *library = dlopen("libnvidia-ml.so.1", RTLD_LAZY);
    if (!library) {
        error_set(error, ERROR_FAILED, "NVIDIA's driver (libnvidia-ml.so.1) is not installed");
        return NULL;
    }
    int (*start)(void);
    bind_function(library, "nvmlInit_v2", &start);
    int code = start();
    if (code != NVML_SUCCESS) {
        error_set(error, ERROR_FAILED, "NVML does not start (error %d); see whether nvidia-smi works", code);
        return NULL;
    }
    bind_function(library, "nvmlDeviceGetCount_v2", &nvml.count);
    bind_function(library, "nvmlDeviceGetHandleByIndex_v2", &nvml.by_index);
    bind_function(library, "nvmlDeviceGetHandleByUUID", &nvml.by_uuid);
    bind_function(library, "nvmlDeviceGetUUID", &nvml.uuid);
    bind_function(library, "nvmlDeviceGetTotalEnergyConsumption", &nvml.energy_mj);
    bind_function(library, "nvmlDeviceGetPowerUsage", &nvml.power_mw);
    bind_function(library, "nvmlDeviceGetProcessUtilization", &nvml.process_use);
    bind_function(library, "nvmlDeviceGetDeviceHandleFromMigDeviceHandle", &nvml.card_of_slice);
    bind_function(library, "nvmlDeviceGetMaxMigDeviceCount", &nvml.most_slices);
    bind_function(library, "nvmlDeviceGetAttributes_v2", &nvml.attributes);
    bind_function(library, "nvmlDeviceGetPowerManagementLimit", &nvml.limit_mw);
    bind_function(library, "nvmlDeviceGetPowerManagementLimitConstraints", &nvml.limit_range_mw);
    bind_function(library, "nvmlDeviceSetPowerManagementLimit", &nvml.set_limit_mw);
    return &nvml;
}
