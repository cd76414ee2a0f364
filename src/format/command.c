#include "format/command.h"

#include <ctype.h>
#include <string.h>

#define SPACE " \t\n\r\f\v"

void words_clear(Words *words)
{
    words->text.count = 0;
    words->count = 0;
}

void words_end(Words *words)
{
    text_add_char(&words->text, '\0');
    words->count++;
}

void words_add(Words *words, const char *word)
{
    text_add(&words->text, word);
    words_end(words);
}

const char *words_next(const char *word)
{
    return word + strlen(word) + 1;
}

static int compare_names(const void *name, const void *entry)
{
    return strcmp(name, *(const char *const *)entry);
}

// echo, printf, test, kill and pwd exist as programs too, but those differ from the shell's own.
static bool is_shell_word(const char *word)
{
    static const char *const sorted[] = {
        ".",       ":",        "[",       "alias", "bg",     "break", "case",  "cd",       "chdir",
        "command", "continue", "do",      "done",  "echo",   "elif",  "else",  "esac",     "eval",
        "exec",    "exit",     "export",  "fc",    "fg",     "fi",    "for",   "getopts",  "hash",
        "if",      "jobs",     "kill",    "local", "printf", "pwd",   "read",  "readonly", "return",
        "set",     "shift",    "source",  "test",  "then",   "time",  "times", "trap",     "type",
        "ulimit",  "umask",    "unalias", "unset", "until",  "wait",  "while"};
    return bsearch(word, sorted, COUNT_OF(sorted), sizeof *sorted, compare_names) != NULL;
}

// Adds one word without its quotes. Returns where it stopped: at its end, or at what needs a shell.
static const char *take_word(const char *at, Text *word)
{
    for (;;) {
        size_t plain = strcspn(at, " \t\n\"'\\#;*?[]&|<>(){}$`^~!");
        text_add_bytes(word, at, plain);
        at += plain;
        if (*at == '\\' && at[1] && at[1] != '\n') {
            text_add_char(word, at[1]);
            at += 2;
            continue;
        }
        if (*at != '\'' && *at != '"')
            return at;
        size_t quoted = strcspn(at + 1, *at == '"' ? "\"\\$`" : "'");
        if (at[1 + quoted] != *at)
            return at;
        text_add_bytes(word, at + 1, quoted);
        at += quoted + 2;
    }
}

// Adds the words of a command that would mean the same without a shell. Otherwise it returns false, and
// what it added is of no use.
static bool command_split_plain(const char *script, Words *words)
{
    size_t first = words->text.count;
    for (const char *at = script + strspn(script, " \t"); *at; at += strspn(at, " \t")) {
        at = take_word(at, &words->text);
        if (*at && *at != ' ' && *at != '\t')
            return false;
        words_end(words);
    }
    if (words->text.count == first)
        return false;
    const char *program = words->text.items + first;
    return *program && !strchr(program, '=') && !is_shell_word(program);
}

// The first word after any assignments.
static bool first_word(const char *script, Text *word)
{
    const char *at = script;
    do {
        word->count = 0;
        at = take_word(at + strspn(at, SPACE "("), word);
        if (!word->count || (*at && !strchr(SPACE ";&|<>)", *at)))
            return false;
    } while (strchr(text_string(word), '=') && isspace((unsigned char)*at));
    bool is_descriptor = (*at == '<' || *at == '>') && isdigit((unsigned char)word->items[0]);
    return !is_descriptor && !strchr(word->items, '=');
}

bool command_first_program(const char *script, Text *program)
{
    return first_word(script, program) && !is_shell_word(program->items) && !strstr(script, "PATH=") &&
           !strstr(script, "()");
}

static bool set_base_name(const char *program, Text *kind)
{
    const char *base = basename(program);
    unsigned char first = (unsigned char)*base;
    if (!(isalnum(first) || first == '_' || first >= 0x80) || strpbrk(program, SPACE))
        return false;
    size_t length = strlen(base);
    vec_reserve(kind, length + 1); // `program` may lie in `kind`, which then has the room already
    memmove(kind->items, base, length + 1);
    kind->count = length;
    return true;
}

// The start of the command after the one that `script` begins with, or NULL.
static const char *next_command(const char *script)
{
    const char *end = script + strcspn(script, ";&\n");
    while (*end == '&' && end[1] != '&')
        end += 1 + strcspn(end + 1, ";&\n");
    end += strspn(end, ";&()" SPACE);
    return *end ? end : NULL;
}

// What a script does after getting ready says more than its first command.
static bool script_kind(const char *script, Text *kind)
{
    static const char *const preparing[] = {"cd", "echo", "export", "mkdir", "rm", "set"};
    for (const char *at = script; at && first_word(at, kind); at = next_command(at))
        if (!bsearch(kind->items, preparing, COUNT_OF(preparing), sizeof *preparing, compare_names))
            return set_base_name(kind->items, kind);
    return first_word(script, kind) && set_base_name(kind->items, kind);
}

// The wrapper's options come first, and most take a value.
static const char *kickstart_program(const char *word, uint32_t words_left)
{
    for (bool is_value = false; words_left > 0; words_left--, word = words_next(word)) {
        if (!is_value && word[0] != '-')
            return word;
        is_value = !is_value && word[1] && !word[2] && strchr("BeIikKlLnNoRsSTwW", word[1]);
    }
    return NULL;
}

bool command_kind(const Task *task, Text *kind)
{
    if (!task->command)
        return false;
    if (!task->word_count)
        return script_kind(task->command, kind);
    const char *program = task->command, *base = basename(program), *next = words_next(program);
    bool is_shell = !strcmp(base, "sh") || !strcmp(base, "bash") || !strcmp(base, "dash");
    if (is_shell && task->word_count >= 3 && next[0] == '-' && next[strlen(next) - 1] == 'c' &&
        script_kind(words_next(next), kind))
        return true;
    const char *wrapped = NULL;
    if (!strcmp(base, "pegasus-kickstart") || !strcmp(base, "kickstart"))
        wrapped = kickstart_program(next, task->word_count - 1);
    return set_base_name(wrapped ? wrapped : program, kind);
}

void command_set_script(WorkflowBuilder *builder, uint32_t task, const char *script, Words *scratch)
{
    words_clear(scratch);
    if (command_split_plain(script, scratch))
        builder_set_command(builder, task, scratch->text.items, scratch->text.count, scratch->count);
    else
        builder_set_command(builder, task, script, strlen(script) + 1, 0);
}

const char **words_to_list(const Words *words, Arena *arena)
{
    const char **list = ARENA_NEW(arena, const char *, (size_t)words->count + 1);
    const char *word = arena_copy_bytes(arena, words->text.items, words->text.count);
    for (uint32_t i = 0; i < words->count; i++, word = words_next(word))
        list[i] = word;
    return list;
}

bool words_equal_list(const Words *words, const char *const *list)
{
    const char *word = words->text.items;
    for (uint32_t i = 0; i < words->count; i++, word = words_next(word))
        if (!list[i] || strcmp(list[i], word) != 0)
            return false;
    return !list[words->count];
}

char *command_text(const Task *task)
{
    Text text = {0};
    const char *word = task->command;
    if (word && task->word_count == 0)
        text_add(&text, word);
    for (uint32_t i = 0; word && i < task->word_count; i++, word = words_next(word)) {
        text_add(&text, i ? " " : "");
        command_add_quoted(&text, word);
    }
    text_add_char(&text, '\0');
    return text.items;
}
