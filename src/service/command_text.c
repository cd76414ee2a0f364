#include "service/command_text.h"

#include "format/command.h"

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
