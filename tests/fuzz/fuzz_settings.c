// Settings with their ranges and units, and the edits that are made to them in place.
#include <math.h>
#include <string.h>

#include "base/units.h"
#include "base/yaml/edit.h"
#include "format/settings/settings.h"
#include "harness.h"

enum {
    MOST_NODES_WRITTEN = 100
};

static void read_quantities(const char *text)
{
    char *line = memory_checked(strndup(text, strcspn(text, "\n")));
    for (Quantity quantity = QUANTITY_NUMBER; quantity <= QUANTITY_BYTES_S; quantity++) {
        Error error;
        double value;
        if (units_parse(line, quantity, &value, &error) == 0)
            harness_require(isfinite(value) && value >= 0 && *units_show(value, quantity).text,
                            "a quantity is finite and not negative");
    }
    free(line);
}

static void check_round_trip(const Settings *settings)
{
    Error error;
    char *written = settings_to_text(settings);
    Settings *copy = settings_parse("the copy", written, &error);
    harness_require(copy, error.message);
    char *again = settings_to_text(copy);
    harness_require(strcmp(written, again) == 0, "written settings read back the same");
    settings_destroy(copy);
    free(again);
    free(written);
}

static void edit(const char *text, size_t item)
{
    Error error;
    Text document = {0};
    text_set(&document, text);
    if (yaml_edit_copy_item(&document, "nodes", item, &error) == 0)
        yaml_edit_set(&document, "nodes", item, "idle_watts", "5", &error);
    text_set(&document, text);
    yaml_edit_add_item(&document, "nodes", "name", "new", &error);
    vec_free(&document);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Error error;
    Text text = {0};
    text_add_bytes(&text, (const char *)data, size);
    read_quantities(text_string(&text));
    Settings *settings = settings_parse("settings", text.items, &error);
    if (settings && settings->cluster.node_count <= MOST_NODES_WRITTEN) {
        check_round_trip(settings);
        edit(text.items, size % 2);
    }
    settings_destroy(settings);
    vec_free(&text);
    return 0;
}
