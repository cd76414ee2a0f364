#include "device/visible_gpus.h"

#include <ctype.h>
#include <dlfcn.h>
#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"

// The card whose UUID starts so; NULL unless there is just one.
static GpuCard *card_by_uuid(const GpuCards *cards, const char *start, size_t length)
{
    GpuCard *found = NULL;
    for (GpuCard *card = cards->items; card < cards->items + cards->count; card++)
        if (strncasecmp(card->uuid, start, length) == 0) {
            if (found)
                return NULL;
            found = card;
        }
    return found;
}

static bool bind_function(void *library, const char *name, void *slot)
{
    void *found = library ? dlsym(library, name) : NULL;
    memcpy(slot, &found, sizeof found);
    return found != NULL;
}

// CUDA numbers the fastest card first and NVML by bus, so CUDA is asked which cards it sees.
static bool ask_cuda(const GpuCards *cards)
{
    void *library = dlopen("libcuda.so.1", RTLD_LAZY);
    int (*start)(unsigned), (*count_devices)(int *), (*get_device)(int *, int),
        (*get_uuid)(unsigned char *, int), count = 0;
    if (!bind_function(library, "cuInit", &start) ||
        !bind_function(library, "cuDeviceGetCount", &count_devices) ||
        !bind_function(library, "cuDeviceGet", &get_device) ||
        !bind_function(library, "cuDeviceGetUuid", &get_uuid) || start(0) != 0 || count_devices(&count) != 0)
        return false;
    for (int i = 0, device; i < count; i++) {
        unsigned char bytes[16];
        if (get_device(&device, i) != 0 || get_uuid(bytes, device) != 0)
            continue;
        char uuid[NVML_UUID_BYTES] = "GPU";
        for (size_t byte = 0; byte < sizeof bytes; byte++)
            sprintf(strchr(uuid, '\0'), "%s%02x",
                    byte == 0 || (byte >= 4 && byte <= 10 && byte % 2 == 0) ? "-" : "", bytes[byte]);
        GpuCard *card = card_by_uuid(cards, uuid, strlen(uuid));
        if (card)
            card->visible = 1;
    }
    return true;
}

static bool mark_slice(const Nvml *nvml, const GpuCards *cards, const char *name)
{
    NvmlDevice slice, device;
    NvmlAttributes attributes;
    unsigned most = 0;
    char uuid[NVML_UUID_BYTES];
    if (nvml->by_uuid(name, &slice) || nvml->card_of_slice(slice, &device) ||
        nvml->uuid(device, uuid, sizeof uuid) || nvml->attributes(slice, &attributes) ||
        nvml->most_slices(device, &most) || most == 0)
        return false;
    GpuCard *card = card_by_uuid(cards, uuid, strlen(uuid));
    if (card)
        card->visible = fmin(card->visible + (double)attributes.slices / most, 1);
    return card != NULL;
}

static bool mark_entry(const Nvml *nvml, const GpuCards *cards, const char *entry)
{
    if (text_starts_with(entry, "MIG-"))
        return mark_slice(nvml, cards, entry);
    GpuCard *card = text_starts_with(entry, "GPU-") ? card_by_uuid(cards, entry, strlen(entry)) : NULL;
    if (isdigit((unsigned char)*entry) && strtoul(entry, NULL, 10) < cards->count)
        card = &cards->items[strtoul(entry, NULL, 10)];
    if (card)
        card->visible = 1;
    return card != NULL;
}

GpuCards gpu_cards(const Nvml *nvml)
{
    const char *list = getenv("CUDA_VISIBLE_DEVICES"), *order = getenv("CUDA_DEVICE_ORDER");
    GpuCards cards = {0};
    unsigned count = 0;
    nvml->count(&count);
    for (unsigned i = 0; i < count; i++) {
        GpuCard card = {.visible = list ? 0 : 1};
        if (nvml->by_index(i, &card.device) == NVML_SUCCESS &&
            nvml->uuid(card.device, card.uuid, sizeof card.uuid) == NVML_SUCCESS)
            vec_push(&cards, card);
    }
    bool by_bus = cards.count < 2 || (order && strcmp(order, "PCI_BUS_ID") == 0);
    if (!list || cards.count == 0 || (isdigit((unsigned char)*list) && !by_bus && ask_cuda(&cards)))
        return cards;
    // As in CUDA, the list ends at its first entry that names nothing.
    char *copy = memory_copy(list, strlen(list) + 1, 1), *rest = copy, *entry;
    while ((entry = strsep(&rest, ",")) && mark_entry(nvml, &cards, entry + strspn(entry, " ")))
        continue;
    free(copy);
    return cards;
}
