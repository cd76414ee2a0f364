#include "model/workflow/problems.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/printable.h"
#include "base/text.h"

enum {
    MOST_KEPT = 1000,
    LONGEST_MESSAGE = 700,
    ROOM_FOR_THE_COUNT = 80
};

static const char *keep_printable(Arena *arena, const char *text)
{
    Text printable = {0};
    text_add_printable(&printable, text);
    return text_keep(&printable, arena);
}

int problems_add(Problems *problems, ProblemLevel level, Place place, const char *format, ...)
{
    if (problems->counts[level] >= MOST_KEPT) {
        problems->counts[level]++;
        return -1;
    }
    char message[LONGEST_MESSAGE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    Problem problem = {level, place, message};
    char *whole = problem_describe(&problem);
    if (names_intern(&problems->seen, whole) == problems->list.count) {
        problem.message = keep_printable(&problems->arena, message);
        problem.place.file = place.file ? keep_printable(&problems->arena, place.file) : NULL;
        vec_push(&problems->list, problem);
        problems->counts[level]++;
    }
    free(whole);
    return -1;
}

size_t problems_count(const Problems *problems, ProblemLevel level)
{
    size_t count = 0;
    for (unsigned graver = 0; graver <= level; graver++)
        count += problems->counts[graver];
    return count;
}

char *problem_describe(const Problem *problem)
{
    Place place = problem->place;
    if (!place.file)
        return text_format("%s", problem->message);
    return place.line ? text_format("%s:%u: %s", place.file, place.line, problem->message)
                      : text_format("%s: %s", place.file, problem->message);
}

int problems_refuse(const Problems *problems, ProblemLevel level, Error *error)
{
    size_t count = problems_count(problems, level), shown = 0;
    if (count == 0)
        return 0;
    Text text = {0};
    if (count > 1)
        text_add_format(&text, "the workflow has %zu problems:", count);
    for (size_t i = 0, room = sizeof error->message - ROOM_FOR_THE_COUNT; i < problems->list.count; i++) {
        if (problems->list.items[i].level > level)
            continue;
        char *line = problem_describe(&problems->list.items[i]);
        if (shown == 0 || text.count + strlen(line) < room) {
            text_add_format(&text, "%s%s", count > 1 ? "\n  " : "", line);
            shown++;
        }
        free(line);
    }
    if (shown < count)
        text_add_format(&text, "\n  and %zu more, which 'wattflow check' lists", count - shown);
    error_set(error, ERROR_INPUT, "%s", text_string(&text));
    vec_free(&text);
    return -1;
}

void problems_free(Problems *problems)
{
    vec_free(&problems->list);
    names_free(&problems->seen);
    arena_free(&problems->arena);
    *problems = (Problems){0};
}
