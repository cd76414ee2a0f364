#include "base/boot.h"

#include <stdio.h>

BootId boot_id(void)
{
    BootId id = {0};
    FILE *file = fopen("/proc/sys/kernel/random/boot_id", "re");
    if (file && fscanf(file, "%39s", id.text) != 1)
        id.text[0] = '\0';
    if (file)
        fclose(file);
    return id;
}
