#include "switch/notebook.h"

#include <inttypes.h>
#include <libgen.h>
#include <string.h>

#include "base/hash.h"
#include "base/output.h"
#include "base/system/clock.h"
#include "base/system/places.h"

#define HOUR_US (3600 * SECOND_US)

// A node that moves to another port starts afresh.
static char *path_of(const Switch *power)
{
    Error ignored;
    char *name = text_format("nodes/%s@%016" PRIx64, power->node,
                             hash_bytes(0, power->address, strlen(power->address)));
    char *path = place_in_state(name, &ignored);
    free(name);
    return path;
}

void notebook_read(const Switch *power, Notebook *notebook)
{
    *notebook = (Notebook){.boot_s = NAN};
    char *path = path_of(power), key[16], value[sizeof notebook->proven_boot];
    FILE *file = path ? fopen(path, "re") : NULL;
    free(path);
    if (!file)
        return;
    while (fscanf(file, "%15s %39s", key, value) == 2) {
        double number = strtod(value, NULL);
        if (strcmp(key, "boot_s") == 0 && number > 0 && isfinite(number))
            notebook->boot_s = number;
        else if (strcmp(key, "proven_boot") == 0)
            memcpy(notebook->proven_boot, value, sizeof value);
        else if (strcmp(key, "halted_boot") == 0)
            memcpy(notebook->halted_boot, value, sizeof value);
        else if (strcmp(key, "halt_unix_us") == 0)
            vec_push(&notebook->halts_unix_us, strtoll(value, NULL, 10));
    }
    fclose(file);
}

void notebook_write(const Switch *power, const Notebook *notebook)
{
    Error ignored;
    Output output;
    char *path = path_of(power), *folder = path ? text_format("%s", path) : NULL;
    if (path && place_make_folder(dirname(folder), &ignored) == 0 &&
        output_open_private(&output, path, &ignored) == 0) {
        if (!isnan(notebook->boot_s))
            fprintf(output.file, "boot_s %.3f\n", notebook->boot_s);
        if (*notebook->proven_boot)
            fprintf(output.file, "proven_boot %s\n", notebook->proven_boot);
        if (*notebook->halted_boot)
            fprintf(output.file, "halted_boot %s\n", notebook->halted_boot);
        for (size_t i = 0; i < notebook->halts_unix_us.count; i++)
            fprintf(output.file, "halt_unix_us %" PRId64 "\n", notebook->halts_unix_us.items[i]);
        output_close(&output, 0, &ignored);
    }
    free(folder);
    free(path);
}

void notebook_add_boot(Notebook *notebook, double seconds)
{
    notebook->boot_s = isnan(notebook->boot_s) ? seconds : (notebook->boot_s + seconds) / 2;
}

size_t notebook_halts_this_hour(Notebook *notebook)
{
    int64_t now_us = clock_unix_us(), *halts = notebook->halts_unix_us.items;
    size_t kept = 0;
    for (size_t i = 0; i < notebook->halts_unix_us.count; i++)
        if (halts[i] > now_us - HOUR_US && halts[i] < now_us + HOUR_US)
            halts[kept++] = halts[i];
    return notebook->halts_unix_us.count = kept;
}
