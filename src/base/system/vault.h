// Environment variables that hold secrets. Tasks inherit the environment, and ps and batch systems show it,
// so these are moved out of it and kept in memory for good.
#pragma once

// Moves the variable if it is still in the environment. Returns its value, or NULL if it was never set.
const char *vault_take(const char *name);
// An unnamed file with all that has been taken, for another wattflow; or -1, with errno set.
int vault_export(void);
// Takes in such a file.
void vault_import(int fd);
