#include "base/system/boot.h"

#include <stdio.h>
#include <unistd.h>

#include "base/system/sysfile.h"

BootId boot_id(void)
{
    BootId id = {0};
    snprintf(id.text, sizeof id.text, "%.39s", sysfile_line("/proc/sys/kernel/random/boot_id").text);
    return id;
}

HostName host_name(void)
{
    HostName name = {0};
    gethostname(name.text, sizeof name.text);
    return name;
}
