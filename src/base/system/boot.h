// Which machine this is, and which boot of it.
#pragma once

typedef struct {
    char text[40]; // empty if the kernel does not say
} BootId;

BootId boot_id(void);

typedef struct {
    char text[65];
} HostName;

HostName host_name(void);
