#include "service/setup/init.h"

#include <stdio.h>

#include "base/printable.h"
#include "cli/verb.h"

static const Option options[] = {
    {"output", 'o', "FILE", "where to write (default: ./wattflow.yml)"},
    {"force", 0, NULL, "replace a file that is there"},
    {"engine", 0, "NAME", "the batch system (default: the one that is installed)"},
    {0},
};

static int run(const Arguments *arguments, Error *error)
{
    const char *path = arguments_get(arguments, "output");
    InitRequest request = {path ? path : "wattflow.yml", arguments_get(arguments, "engine"),
                           arguments_get(arguments, "force")};
    InitResult result;
    if (init_settings(&request, &result, error) < 0)
        return -1;
    if (arguments->json) {
        Json *document = json_new_map();
        json_set(document, "written", json_new_text(request.path));
        json_set(document, "engine", json_new_text(result.system));
        json_set(document, "nodes", json_new_integer(result.nodes));
        json_set(document, "types", json_new_integer(result.types));
        print_json(document);
        return 0;
    }
    Text shown = {0};
    text_add_printable(&shown, request.path);
    printf("%s now lists %u node%s of %u type%s. Add their watts and switches, then run 'wattflow doctor'.\n",
           text_string(&shown), result.nodes, result.nodes == 1 ? "" : "s", result.types,
           result.types == 1 ? "" : "s");
    vec_free(&shown);
    return 0;
}

const Verb verb_init = {
    .name = "init",
    .summary = "write a settings file from what the pool reports",
    .operands = "",
    .description =
        "Lists the nodes that are up, with one type for each kind of hardware, and comments that show how\n"
        "to add watts, meters and switches. As written, the file switches nothing.",
    .example = "wattflow init -o pool.yml",
    .options = {options},
    .run = run,
};
