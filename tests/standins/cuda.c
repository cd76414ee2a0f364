// CUDA's driver as far as wattflow uses it: eight cards, numbered in the reverse of NVML's order.
#include <stdlib.h>
#include <string.h>

enum {
    CARDS = 8
};

static int visible[CARDS], visible_count;

int cuInit(unsigned flags)
{
    (void)flags;
    char *at = getenv("CUDA_VISIBLE_DEVICES");
    for (visible_count = 0; at && *at && visible_count < CARDS; at += *at != '\0')
        visible[visible_count++] = CARDS - 1 - (int)strtol(at, &at, 10);
    return 0;
}

int cuDeviceGetCount(int *count)
{
    *count = visible_count;
    return 0;
}

int cuDeviceGet(int *device, int ordinal)
{
    *device = visible[ordinal];
    return 0;
}

int cuDeviceGetUuid(unsigned char *uuid, int device)
{
    memset(uuid, 0, 16);
    memset(uuid, device, 4);
    return 0;
}
