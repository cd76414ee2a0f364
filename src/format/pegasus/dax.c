// Pegasus's DAX 2 and 3, with the runtimes and sizes that its workflow generator adds.
#include <expat.h>
#include <string.h>

#include "format/pegasus/abstract.h"

enum {
    DEEPEST = 100,
    // A tag, a comment, or an element's text. Expat's time grows with the square of a tag's length.
    LONGEST_PART_MIB = 8,
};

// What the current child of <adag> describes.
typedef enum {
    IN_OTHER,
    IN_JOB,
    IN_EXECUTABLE,
    IN_FILE,
    IN_CHILD,
} Section;

typedef struct {
    Abstract abstract;
    XML_Parser parser;
    unsigned depth;
    uint32_t lines_before;
    size_t part_bytes;
    bool failed;
    Section section;
    uint32_t subject; // the task, transformation or file
    uint32_t used_file;
    Text child, space, key;
    Text content; // of the element at `content_depth`, if that is not 0
    unsigned content_depth;
    Words command;
} Reader;

static Place here(const Reader *reader)
{
    return reading_place(reader->abstract.reading,
                         reader->lines_before + (uint32_t)XML_GetCurrentLineNumber(reader->parser));
}

static void stop(Reader *reader, const char *reason)
{
    if (reason && !reader->failed)
        error_set(reader->abstract.reading->error, ERROR_INPUT, "%s:%u: %s", here(reader).file,
                  here(reader).line, reason);
    reader->failed = true;
    XML_StopParser(reader->parser, XML_FALSE);
}

static const char *attribute(const char **attributes, const char *name)
{
    for (; *attributes; attributes += 2)
        if (strcmp(attributes[0], name) == 0)
            return attributes[1];
    return NULL;
}

// DAX 2 says `file` where DAX 3 says `name`.
static const char *file_name(const char **attributes)
{
    const char *name = attribute(attributes, "file");
    return name ? name : attribute(attributes, "name");
}

static const char *without_prefix(const char *element)
{
    const char *colon = strrchr(element, ':');
    return colon ? colon + 1 : element;
}

static void begin_job(Reader *reader, const char *element, const char **attributes)
{
    Abstract *abstract = &reader->abstract;
    bool is_workflow = strcmp(element, "job") != 0;
    const char *name = is_workflow ? element : attribute(attributes, "name");
    reader->subject =
        abstract_add_job(abstract, here(reader).line, attribute(attributes, "id"),
                         attribute(attributes, "namespace"), name, attribute(attributes, "version"));
    if (reader->subject == NO_INDEX)
        return;
    reader->section = IN_JOB;
    words_clear(&reader->command);
    words_add(&reader->command, name);
    if (is_workflow && file_name(attributes))
        words_add(&reader->command, file_name(attributes));
    Profile *profile = &abstract->jobs.items[reader->subject].profile;
    abstract_set_profile(abstract, profile, here(reader), "pegasus", "runtime",
                         attribute(attributes, "runtime"));
    abstract_set_profile(abstract, profile, here(reader), "pegasus", "cores", attribute(attributes, "cores"));
}

static void begin_section(Reader *reader, const char *element, const char **attributes)
{
    static const char *const passed_over[] = {"metadata", "invoke", "transformation", "filename", "profile"};
    Abstract *abstract = &reader->abstract;
    const char *name = attribute(attributes, "name");
    reader->section = IN_OTHER;
    if (!strcmp(element, "job") || !strcmp(element, "dax") || !strcmp(element, "dag")) {
        begin_job(reader, element, attributes);
    } else if (!strcmp(element, "child") && attribute(attributes, "ref")) {
        reader->section = IN_CHILD;
        text_set(&reader->child, attribute(attributes, "ref"));
    } else if (!strcmp(element, "executable") && name) {
        reader->section = IN_EXECUTABLE;
        reader->subject = abstract_transformation(abstract, attribute(attributes, "namespace"), name,
                                                  attribute(attributes, "version"));
    } else if (!strcmp(element, "file") && name) {
        reader->section = IN_FILE;
        reader->subject = builder_file(&abstract->reading->builder, name);
    } else {
        for (size_t i = 0; i < COUNT_OF(passed_over); i++)
            if (strcmp(element, passed_over[i]) == 0)
                return;
        problems_add(abstract->reading->problems, PROBLEM_BROKEN, here(reader),
                     "<%.60s> is no part of a DAX, or lacks its name or ref", element);
    }
}

static void begin_job_part(Reader *reader, const char *element, const char **attributes)
{
    static const char *const streams[] = {"stdin", "stdout", "stderr"};
    Abstract *abstract = &reader->abstract;
    if (strcmp(element, "uses") == 0) {
        const char *link = attribute(attributes, "link");
        reader->used_file =
            abstract_add_use(abstract, reader->subject, here(reader), file_name(attributes), link);
        abstract_set_size(abstract, reader->used_file, attribute(attributes, "size"),
                          link && strcasecmp(link, "output") == 0);
    }
    for (int stream = 0; stream < 3; stream++)
        if (strcmp(element, streams[stream]) == 0)
            abstract_set_stream(abstract, reader->subject, stream, file_name(attributes));
}

static void begin_part(Reader *reader, const char *element, const char **attributes)
{
    if (reader->content_depth) {
        text_add(&reader->content, file_name(attributes) ? file_name(attributes) : "");
    } else if (!strcmp(element, "argument") || !strcmp(element, "profile") || !strcmp(element, "metadata")) {
        const char *space = attribute(attributes, "namespace"), *key = attribute(attributes, "key");
        text_set(&reader->space, space ? space : "");
        text_set(&reader->key, key ? key : "");
        reader->content.count = 0;
        reader->content_depth = reader->depth;
    } else if (reader->section == IN_JOB) {
        begin_job_part(reader, element, attributes);
    } else if (reader->section == IN_CHILD && strcmp(element, "parent") == 0) {
        abstract_add_edge(&reader->abstract, here(reader).line, attribute(attributes, "ref"),
                          reader->child.items);
    } else if (reader->section == IN_EXECUTABLE && strcmp(element, "pfn") == 0) {
        abstract_set_program(&reader->abstract, reader->subject, attribute(attributes, "url"));
    }
}

static void on_start(void *data, const char *name, const char **attributes)
{
    Reader *reader = data;
    Workflow *workflow = reader->abstract.reading->workflow;
    const char *element = without_prefix(name);
    reader->part_bytes = reader->content_depth ? reader->part_bytes : 0;
    if (++reader->depth > DEEPEST)
        stop(reader, "elements are nested deeper than the limit of 100");
    else if (reader->depth == 1 && strcmp(element, "adag") != 0)
        stop(reader, "this XML is not a DAX, as it does not begin with <adag>");
    else if (reader->depth == 1 && attribute(attributes, "name"))
        workflow->name = arena_copy_text(&workflow->arena, attribute(attributes, "name"));
    else if (reader->depth == 2)
        begin_section(reader, element, attributes);
    else if (reader->depth > 2)
        begin_part(reader, element, attributes);
    if (!reader->failed && reading_check_progress(reader->abstract.reading) < 0)
        stop(reader, NULL);
}

// Words part at white space, and quotes of either kind group them.
static void add_arguments(Words *command, const char *at)
{
    for (; *(at += strspn(at, " \t\r\n")); words_end(command))
        for (char quote = 0; *at && (quote || !strchr(" \t\r\n", *at)); at++) {
            if (quote ? *at == quote : (*at == '"' || *at == '\'') && strchr(at + 1, *at))
                quote = quote ? '\0' : *at;
            else
                text_add_char(&command->text, *at);
        }
}

static void end_content(Reader *reader, const char *element)
{
    Abstract *abstract = &reader->abstract;
    const char *content = text_string(&reader->content), *key = reader->key.items;
    bool is_metadata = strcmp(element, "metadata") == 0;
    reader->content_depth = 0;
    if (reader->section == IN_JOB && strcmp(element, "argument") == 0)
        add_arguments(&reader->command, content);
    else if (is_metadata && strcmp(key, "size") == 0 &&
             (reader->section == IN_FILE || (reader->section == IN_JOB && reader->depth > 3)))
        abstract_set_size(abstract, reader->section == IN_FILE ? reader->subject : reader->used_file, content,
                          false);
    else if (reader->section == IN_JOB && reader->depth == 3 && (!is_metadata || strcmp(key, "runtime") == 0))
        abstract_set_profile(abstract, &abstract->jobs.items[reader->subject].profile, here(reader),
                             is_metadata ? "pegasus" : reader->space.items, key, content);
    else if (reader->section == IN_EXECUTABLE)
        abstract_set_profile(abstract, &abstract->transformations.items[reader->subject].profile,
                             here(reader), reader->space.items, key, content);
}

static void on_end(void *data, const char *name)
{
    Reader *reader = data;
    const Words *command = &reader->command;
    if (reader->depth == reader->content_depth)
        end_content(reader, without_prefix(name));
    if (reader->depth-- == 2 && reader->section == IN_JOB)
        builder_set_command(&reader->abstract.reading->builder, reader->subject, command->text.items,
                            command->text.count, command->count);
}

static void on_text(void *data, const char *text, int length)
{
    Reader *reader = data;
    if (reader->content_depth)
        text_add_bytes(&reader->content, text, (size_t)length);
}

// Entities can expand without bound or name other files, and only a document type can declare them.
static void on_doctype(void *data, const char *name, const char *system, const char *public,
                       int has_declarations)
{
    (void)name;
    (void)system;
    (void)public;
    if (has_declarations)
        stop(
            data,
            "a DAX may not declare XML entities or anything else in its DOCTYPE; write the text out in full");
}

static int parse(Reader *reader, Input *input)
{
    Error *error = reader->abstract.reading->error;
    for (; *input->at && strchr(" \t\r\n", *input->at); input->at++)
        reader->lines_before += *input->at == '\n';
    for (int more = 1; more >= 0; more = input_more(input, error)) {
        size_t length = (size_t)(input->end - input->at);
        if ((reader->part_bytes += length) >> 20 >= LONGEST_PART_MIB)
            return error_set(error, ERROR_INPUT,
                             "%s:%u: one part of the XML is longer than the limit of %d MiB", input->path,
                             here(reader).line, LONGEST_PART_MIB);
        if (XML_Parse(reader->parser, input->at, (int)length, more == 0) != XML_STATUS_OK)
            return reader->failed
                       ? -1
                       : error_set(error, ERROR_INPUT, "%s:%u: broken XML: %s", input->path,
                                   here(reader).line, XML_ErrorString(XML_GetErrorCode(reader->parser)));
        if (more == 0)
            return 0;
        input->at = input->end;
    }
    return -1;
}

int dax_read(Reading *reading)
{
    Reader reader = {.parser = memory_checked(XML_ParserCreate(NULL)), .used_file = NO_INDEX};
    abstract_begin(&reader.abstract, reading, "dax");
    XML_SetUserData(reader.parser, &reader);
    XML_SetElementHandler(reader.parser, on_start, on_end);
    XML_SetCharacterDataHandler(reader.parser, on_text);
    XML_SetStartDoctypeDeclHandler(reader.parser, on_doctype);
    int result = parse(&reader, &reading->input);
    XML_ParserFree(reader.parser);
    Text *texts[] = {&reader.child, &reader.space, &reader.key, &reader.content, &reader.command.text};
    for (size_t i = 0; i < COUNT_OF(texts); i++)
        vec_free(texts[i]);
    return abstract_end(&reader.abstract, result);
}
