#include "lever/lever.h"

#include <math.h>
#include <string.h>
#include <unistd.h>

#include "base/system/sysfile.h"
#include "base/text.h"
#include "base/yaml/fields.h"
#include "lever/moves.h"

#define FILE_CHANGE "file"

enum {
    SPREAD = 6,
    SETTLE_MS = 20
};

const Lever *const levers[] = {&governor_lever, &frequency_lever, &cpu_power_lever, &gpu_power_lever, NULL};

int lever_is_allowed(const Lever *lever, const Yaml *allowed, Error *error)
{
    const char *names[COUNT_OF(levers)] = {0};
    for (size_t i = 0; levers[i]; i++)
        names[i] = levers[i]->name;
    bool is_list = allowed && allowed->kind == YAML_LIST, found = false;
    for (size_t i = 0; allowed && i < (is_list ? allowed->count : 1); i++) {
        Yaml item = is_list ? allowed->items[i] : *allowed;
        item.key = "a lever";
        uint32_t chosen = 0;
        if (field_choice(&item, names, &chosen, error) < 0)
            return -1;
        found |= levers[chosen] == lever;
    }
    return found;
}

const Lever *lever_choose(const char *name, const Yaml *allowed, Error *error)
{
    const Lever *const *lever = levers;
    while (*lever && strcmp((*lever)->name, name) != 0)
        lever++;
    if (!*lever) {
        error_set(error, ERROR_INPUT,
                  "there is no lever '%s'; the levers are governor, frequency, cpu_power and gpu_power",
                  name);
        return NULL;
    }
    int result = lever_is_allowed(*lever, allowed, error);
    if (result == 0)
        error_set(error, ERROR_INPUT,
                  "this changes the %s for everyone on this machine; to allow that, add 'levers: [%s]' to "
                  "the settings",
                  (*lever)->title, name);
    return result > 0 ? *lever : NULL;
}

// cpufreq takes a new limit in the background, and shows the old one meanwhile. That must not be journalled
// as the next change's old value.
static int write_and_settle(const char *path, const char *value, Error *error)
{
    SysLine old = sysfile_line("%s", path);
    if (sysfile_write(path, value, error) < 0)
        return -1;
    for (int ms = 0; ms < SETTLE_MS && strcmp(old.text, value) != 0 &&
                     strcmp(sysfile_line("%s", path).text, old.text) == 0;
         ms++)
        usleep(1000);
    return 0;
}

// A restart has put everything back already.
int lever_undo(const Change *change, Error *error)
{
    if (!change->this_boot)
        return 0;
    if (strcmp(change->kind, GPU_LIMIT_CHANGE) == 0)
        return gpu_limit_undo(change, error);
    if (strcmp(change->kind, FILE_CHANGE) != 0)
        return error_set(error, ERROR_FAILED, "a change of the kind '%s' is from a newer wattflow",
                         change->kind);
    // A file that still shows its old value may have a change under way, or may have refused it too.
    return write_and_settle(change->target, change->before, error) == 0 ||
                   strcmp(sysfile_line("%s", change->target).text, change->before) == 0
               ? 0
               : -1;
}

// The path is made absolute, since it is put back from another working folder.
int file_note(Changes *changes, const char *folder, const char *name, Error *error)
{
    SysLine before = sysfile_line("%s/%s", folder, name);
    if (!*before.text || *before.text == '<')
        return 0;
    char *real = realpath(folder, NULL), *path = text_format("%s/%s", real ? real : folder, name);
    int result = changes_note(changes, FILE_CHANGE, path, before.text, error);
    free(path);
    free(real);
    return result;
}

int file_move(Changes *changes, const char *folder, const char *name, const char *value, Error *error)
{
    if (!*sysfile_line("%s/%s", folder, name).text)
        return error_from_errno(error, ERROR_FAILED, "cannot read %s/%s, so it could not be put back", folder,
                                name);
    char *path = text_format("%s/%s", folder, name);
    int result = file_note(changes, folder, name, error) < 0 ? -1 : write_and_settle(path, value, error);
    free(path);
    return result;
}

int file_check_writable(const char *folder, const char *name, Error *error)
{
    char *path = text_format("%s/%s", folder, name);
    int result = access(path, W_OK) < 0
                     ? error_set(error, ERROR_INPUT, "%s may not be written; run wattflow as root", path)
                     : 0;
    free(path);
    return result;
}

void positions_add(Arena *arena, Positions *positions, double number, double unit_size, const char *unit)
{
    if (positions->count == 0 || positions->items[positions->count - 1].number != number)
        vec_push(positions, (Position){text_format_in(arena, "%.0f %s", number / unit_size, unit), number});
}

void positions_spread(Arena *arena, Positions *positions, double most, double least, double unit_size,
                      const char *unit)
{
    for (int i = 0; i < SPREAD; i++) {
        double number = round((most - (most - least) * i / (SPREAD - 1)) / unit_size) * unit_size;
        positions_add(arena, positions, fmax(fmin(number, most), least), unit_size, unit);
    }
}
