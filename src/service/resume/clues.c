#include "service/resume/clues.h"

#include <ctype.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/text.h"

enum {
    LARGEST_SCRIPT = 1 << 16,
    END_BYTES = 256,
};

// A note is three stamps.
enum {
    NOTE_PATH,
    NOTE_SIZE,
    NOTE_END,
    NOTE_LENGTH,
};

static char *path_from_working_folder(const Flow *flow, const Task *task, const char *word, size_t length)
{
    const char *root = flow->workflow->folder;
    const char *folder =
        task->setting && task->setting->folder && word[0] != '/' ? task->setting->folder : "";
    char *path = text_format("%s%s%.*s", folder, *folder ? "/" : "", (int)length, word), *from = path,
         *to = path;
    if (text_starts_with(from, root) && from[strlen(root)] == '/')
        from += strlen(root) + 1;
    for (bool starts_part = true; *from;) {
        if (starts_part && from[0] == '.' && from[1] == '/') {
            from += 1 + strspn(from + 1, "/");
        } else {
            starts_part = *from == '/';
            *to++ = *from;
            from += starts_part ? strspn(from, "/") : 1;
        }
    }
    *to = '\0';
    return path;
}

static void add_word(Clues *clues, const Flow *flow, const Task *task, const char *word, size_t length)
{
    if (length == 0)
        return;
    names_intern_bytes(&clues->words, word, length);
    char *path = path_from_working_folder(flow, task, word, length);
    names_intern(&clues->paths, path);
    free(path);
}

static void add_words(Clues *clues, const Flow *flow, const Task *task, const char *text)
{
    add_word(clues, flow, task, text, strlen(text));
    for (size_t length; *text; text += length + (text[length] != '\0')) {
        length = strcspn(text, " \t\n;|&<>()'\"`=,");
        add_word(clues, flow, task, text, length);
    }
}

void clues_gather(Clues *clues, const Flow *flow, uint32_t index)
{
    *clues = (Clues){0};
    const Task *task = &flow->workflow->tasks[index];
    if (!task->command)
        return;
    const char *word = task->command, *end = word + task_command_size(task);
    if (task->word_count) {
        clues->program = path_from_working_folder(flow, task, word, strlen(word));
        word += strlen(word) + 1;
    }
    for (; word < end; word += strlen(word) + 1)
        add_words(clues, flow, task, word);
    const char *const *variable = task->setting ? task->setting->environment : NULL;
    for (; variable && *variable; variable++)
        add_words(clues, flow, task, *variable);
}

void clues_free(Clues *clues)
{
    names_free(&clues->words);
    names_free(&clues->paths);
    vec_free(&clues->scripts);
    free(clues->program);
}

static void add_script(Clues *clues, const Flow *flow, const char *path)
{
    struct stat status;
    int fd = flow_open_regular(flow, path, &status);
    if (fd < 0)
        return;
    Text *scripts = &clues->scripts;
    vec_reserve(scripts, scripts->count + LARGEST_SCRIPT);
    char *start = scripts->items + scripts->count;
    ssize_t length = status.st_size <= LARGEST_SCRIPT ? read(fd, start, LARGEST_SCRIPT) : 0;
    if (length > 0 && !memchr(start, '\0', (size_t)length))
        scripts->count += (size_t)length;
    text_add_char(scripts, '\n');
    close(fd);
}

static bool holds_apart(const char *text, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = text; (at = strstr(at, word)); at++)
        if ((at == text || !isalnum((unsigned char)at[-1])) && !isalnum((unsigned char)at[length]))
            return true;
    return false;
}

uint32_t clues_weigh(Clues *clues, const Flow *flow, const char *path)
{
    if (names_find(&clues->paths, path) != NO_INDEX)
        return CLUE_NAMES_IT;
    if (!clues->has_scripts && clues->program)
        add_script(clues, flow, clues->program);
    for (uint32_t i = 0; !clues->has_scripts && i < clues->paths.list.count; i++)
        add_script(clues, flow, names_at(&clues->paths, i));
    clues->has_scripts = true;

    size_t weight = holds_apart(text_string(&clues->scripts), basename(path)) ? strlen(basename(path)) : 0;
    for (uint32_t i = 0; i < clues->words.list.count; i++) {
        const char *word = names_at(&clues->words, i);
        // A lone "." or "/" is in any path.
        if (word[strspn(word, "./-_*")] && holds_apart(path, word))
            weight += strlen(word);
    }
    return (uint32_t)weight;
}

static uint64_t hash_end(int fd, off_t size)
{
    char end[END_BYTES];
    off_t from = size > END_BYTES ? size - END_BYTES : 0;
    ssize_t length = pread(fd, end, (size_t)(size - from), from);
    return hash_bytes(0, end, length > 0 ? (size_t)length : 0);
}

void clues_note_files(const Flow *flow, uint32_t task, Stamps *notes)
{
    Clues clues;
    clues_gather(&clues, flow, task);
    for (uint32_t i = 0; i < clues.paths.list.count; i++) {
        const char *path = names_at(&clues.paths, i);
        struct stat status = {0};
        int fd = flow_open_regular(flow, path, &status);
        if (S_ISREG(status.st_mode)) {
            vec_push(notes, hash_bytes(0, path, strlen(path)));
            vec_push(notes, (uint64_t)status.st_size);
            vec_push(notes, fd < 0 ? 0 : hash_end(fd, status.st_size));
        }
        if (fd >= 0)
            close(fd);
    }
    clues_free(&clues);
}

FileThen clues_compare(const Flow *flow, const Checkpoint *start, const char *path, off_t *size)
{
    uint64_t key = hash_bytes(0, path, strlen(path));
    const uint64_t *note = NULL;
    for (uint32_t i = 0; i + NOTE_LENGTH <= start->stamp_count; i += NOTE_LENGTH)
        if (start->stamps[i + NOTE_PATH] == key)
            note = &start->stamps[i];
    if (!note)
        return WAS_ABSENT;
    *size = (off_t)note[NOTE_SIZE];
    struct stat status;
    int fd = flow_open_regular(flow, path, &status);
    if (fd < 0)
        return WAS_DIFFERENT;
    bool starts_alike = status.st_size >= *size && hash_end(fd, *size) == note[NOTE_END];
    close(fd);
    return !starts_alike ? WAS_DIFFERENT : status.st_size > *size ? WAS_SHORTER : WAS_AS_NOW;
}
