#include "profiler/objects.h"

#include <string.h>

#include "base/system/module.h"
#include "base/text.h"

typedef struct Object {
    ElfFile *file;
    bool is_tried;
} Object;

int objects_open(Objects *objects, Error *error)
{
    *objects = (Objects){.symbols = module_load("symbols", SYMBOLS_ABI, "libdw1", "libdw-dev", error)};
    return objects->symbols ? 0 : -1;
}

void objects_close(Objects *objects)
{
    for (size_t i = 0; i < objects->list.count; i++)
        objects->symbols->close(objects->list.items[i].file);
    vec_free(&objects->list);
    names_free(&objects->paths);
}

uint32_t objects_number(Objects *objects, const char *path)
{
    uint32_t number = names_intern(&objects->paths, path);
    if (number == objects->list.count)
        vec_push(&objects->list, (Object){0});
    return number;
}

ElfFile *objects_file(Objects *objects, uint32_t number)
{
    Object *object = &objects->list.items[number];
    const char *path = names_at(&objects->paths, number);
    if (!object->is_tried && *path == '/')
        object->file = objects->symbols->open(path);
    object->is_tried = true;
    return object->file;
}

// A compiler's copies and pieces of a function (f.cold, f.isra.0, f._omp_fn.1) count as the function, and so
// do a library's versions of it.
static void add_source_name(const Symbols *symbols, const char *linked, Text *name)
{
    char *stem = text_format("%.*s", (int)(1 + strcspn(linked + 1, ".@")), linked);
    char *demangled = text_starts_with(stem, "_Z") ? symbols->demangle(stem) : NULL;
    const char *module_end =
        text_starts_with(stem, "__") ? strstr(stem, "_MOD_") : NULL; // as gfortran has it
    if (module_end)
        text_add_format(name, "%.*s::%s", (int)(module_end - stem - 2), stem + 2,
                        module_end + strlen("_MOD_"));
    else
        text_add(name, demangled ? demangled : stem);
    free(demangled);
    free(stem);
}

uint32_t objects_name_routine(Objects *objects, const Routine *sighted, CallTree *named)
{
    if (!*sighted->file)
        return tree_routine(named, sighted->name, "");
    ElfFile *file = *sighted->name ? objects_file(objects, objects_number(objects, sighted->file)) : NULL;
    Symbol symbol = {0};
    Text name = {0};
    if (file && objects->symbols->find(file, strtoull(sighted->name, NULL, 16), &symbol) && *symbol.name)
        add_source_name(objects->symbols, symbol.name, &name);
    else if (*sighted->name)
        text_add_format(&name, "%s+0x%s", basename(sighted->file), sighted->name);
    else
        text_add_format(&name, *sighted->file == '[' ? "%s" : "[%s]", basename(sighted->file));
    if (symbol.source)
        text_add_format(&name, " [%s]", symbol.source);
    uint32_t routine = tree_routine(named, text_string(&name), sighted->file);
    vec_free(&name);
    return routine;
}
