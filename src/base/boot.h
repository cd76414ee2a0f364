// Tells one boot of one machine from every other.
#pragma once

typedef struct {
    char text[40]; // empty if the kernel does not say
} BootId;

BootId boot_id(void);
