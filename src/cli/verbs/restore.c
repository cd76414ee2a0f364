#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/printable.h"
#include "base/system/vault.h"
#include "cli/verb.h"
#include "engine/slurm/pin_journal.h"
#include "lever/lever.h"
#include "switch/recovery.h"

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
        text_add(&text, strcmp(change->kind, "node") == 0 ? " is back " : " is back at ");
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

static int recover(const char *name, bool is_guardian, Arena *arena, ChangeList *undone, Error *error)
{
    if (text_starts_with(name, PIN_JOURNAL))
        return is_guardian || changes_are_left(name)
                   ? changes_recover(name, is_guardian, pin_journal_undo, arena, undone, error)
                   : 0;
    return recovery_is_for(name) ? recovery_run(name, is_guardian, arena, undone, error)
                                 : changes_recover(name, is_guardian, lever_undo, arena, undone, error);
}

static int run(const Arguments *arguments, Error *error)
{
    const char *guarded = arguments_get(arguments, "guard");
    Arena arena = {0};
    ChangeList undone = {0};
    JournalNames names = {0};
    vec_push(&names, guarded ? guarded : LEVER_JOURNAL);
    if (guarded) {
        vault_import(STDIN_FILENO);
    } else {
        recovery_find(&arena, &names);
        changes_find(PIN_JOURNAL, &arena, &names);
    }
    int result = 0;
    for (size_t i = 0; i < names.count; i++)
        if (recover(names.items[i], guarded, &arena, &undone, result == 0 ? error : &(Error){0}) < 0)
            result = -1;
    vec_free(&names);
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
        "Puts nodes, drains, governors, frequencies and power limits back to how wattflow found them. A\n"
        "guardian process does that by itself, even after kill -9, so this is needed only if the guardian\n"
        "was killed too, or could not reach a switch.",
    .example = "wattflow restore",
    .options = {options},
    .run = run,
};
