#include "service/setup/secrets.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers/names.h"
#include "base/text.h"
#include "device/secret.h"

typedef struct {
    Diagnosis *diagnosis;
    Names told; // paths
} Audit;

static void tell_once(Audit *audit, const char *path, CheckResult result, const char *detail)
{
    size_t known = audit->told.list.count;
    if (names_intern(&audit->told, path) == known)
        diagnosis_add(audit->diagnosis, "Secrets", path, result, text_format("%s", detail));
}

static bool names_a_secret(const Yaml *member)
{
    return member->kind == YAML_TEXT &&
           (text_ends_with(member->key, "password_file") || text_ends_with(member->key, "community_file"));
}

// Returns whether one is kept from this account. A meter's may well be meant for every user.
static bool examine_device(Audit *audit, const Yaml *device, bool is_switch)
{
    bool is_barred = false;
    Arena arena = {0};
    for (size_t i = 0; device && device->kind == YAML_MAP && i < device->count; i++) {
        if (!names_a_secret(&device->items[i]))
            continue;
        const char *path = path_from_settings(&arena, &device->items[i]);
        struct stat file;
        if (eaccess(path, R_OK) < 0 && errno == EACCES) {
            is_barred = true;
            tell_once(audit, path, CHECK_FIXABLE,
                      "this account may not read it, so the meters and switches that need it are left out");
        } else if (is_switch && stat(path, &file) == 0 && file.st_mode & S_IROTH) {
            tell_once(audit, path, CHECK_FIXABLE,
                      "its mode lets anyone read it, and so switch nodes; 'chmod 600' it");
        }
    }
    arena_free(&arena);
    return is_barred;
}

void secrets_examine(Settings *settings, Diagnosis *diagnosis)
{
    Audit audit = {.diagnosis = diagnosis};
    for (uint32_t i = 0; i < settings->cluster.node_count; i++) {
        Node *node = &settings->cluster.nodes[i];
        if (examine_device(&audit, node->meter, false))
            node->meter = NULL;
        if (examine_device(&audit, node->power_switch, true)) {
            node->power_switch = NULL;
            node->may_switch = false;
        }
    }
    names_free(&audit.told);
}
