#include "service/setup/secrets.h"

#include <sys/stat.h>

#include "base/containers/names.h"
#include "base/text.h"
#include "device/secret.h"

typedef struct {
    Diagnosis *diagnosis;
    Names told; // paths
} Audit;

static void tell_once(Audit *audit, const char *path, const char *detail)
{
    size_t known = audit->told.list.count;
    if (names_intern(&audit->told, path) == known)
        diagnosis_add(audit->diagnosis, "Secrets", path, CHECK_FIXABLE, text_format("%s", detail));
}

static bool is_barred(Audit *audit, const Yaml *device)
{
    const char *path = secret_kept_from_us(&audit->diagnosis->arena, device);
    if (path)
        tell_once(audit, path,
                  "this account may not read it, so the meters and switches that need it are left out");
    return path;
}

// Only for a switch: a meter's secret may well be meant for every user.
static void check_modes(Audit *audit, const Yaml *device)
{
    for (size_t i = 0; device && device->kind == YAML_MAP && i < device->count; i++) {
        if (!secret_is_in_file(&device->items[i]))
            continue;
        const char *path = path_from_settings(&audit->diagnosis->arena, &device->items[i]);
        struct stat file;
        if (stat(path, &file) == 0 && file.st_mode & S_IROTH)
            tell_once(audit, path, "its mode lets anyone read it, and so switch nodes; 'chmod 600' it");
    }
}

void secrets_examine(Settings *settings, Diagnosis *diagnosis)
{
    Audit audit = {.diagnosis = diagnosis};
    for (uint32_t i = 0; i < settings->cluster.node_count; i++) {
        Node *node = &settings->cluster.nodes[i];
        if (is_barred(&audit, node->meter))
            node->meter = NULL;
        check_modes(&audit, node->power_switch);
        if (is_barred(&audit, node->power_switch)) {
            node->power_switch = NULL;
            node->may_switch = false;
        }
    }
    names_free(&audit.told);
}
