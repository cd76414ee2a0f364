#include <stdio.h>

#include "base/printable.h"
#include "cli/verb.h"
#include "lever/lever.h"

static const Option options[] = {
    {"guard", 0, "JOURNAL", "wait for the owner of that journal to end first (wattflow does this itself)"},
    {0},
};

static void report(const ChangeList *undone, bool as_json)
{
    Json *document = json_new_map(), *list = json_set(document, "restored", json_new_list());
    Text text = {0};
    for (size_t i = undone->count; i-- > 0;) {
        const Change *change = &undone->items[i];
        if (!change->this_boot)
            continue;
        Json *item = json_append(list, json_new_map());
        json_set(item, "target", json_new_text(change->target));
        json_set(item, "value", json_new_text(change->before));
        text_add_printable(&text, change->target);
        text_add(&text, " is back at ");
        text_add_printable(&text, change->before);
        text_add_char(&text, '\n');
    }
    if (as_json) {
        print_json(document);
    } else {
        fputs(text.count ? text_string(&text) : "There is nothing to put back.\n", stdout);
        json_free(document);
    }
    vec_free(&text);
}

static int run(const Arguments *arguments, Error *error)
{
    const char *guarded = arguments_get(arguments, "guard");
    Arena arena = {0};
    ChangeList undone = {0};
    int result =
        changes_recover(guarded ? guarded : LEVER_JOURNAL, guarded, lever_undo, &arena, &undone, error);
    if (result == 0)
        report(&undone, arguments->json);
    vec_free(&undone);
    arena_free(&arena);
    return result;
}

const Verb verb_restore = {
    .name = "restore",
    .summary = "put back what a dead wattflow left changed",
    .operands = "",
    .description =
        "Puts governors, frequencies and power limits back to how wattflow found them. A guardian process\n"
        "does that by itself, even after kill -9, so this is needed only if the guardian was killed too.",
    .example = "sudo wattflow restore",
    .options = {options},
    .run = run,
};
