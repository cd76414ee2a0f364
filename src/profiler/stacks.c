#include "profiler/stacks.h"

#include <string.h>

#define ADDRESS_BITS ((UINT64_C(1) << 48) - 1) // Arm may sign a return address in the others

enum {
    MOST_FRAMES = 256,
    MOST_PATHS = 1 << 19, // beyond this, a new path is known by its last function alone
};

typedef struct CodeSite {
    UnwindRule rule;
    uint32_t routine;
} CodeSite;

static const CodeMap *map_at(const CodeMaps *maps, uint64_t address)
{
    for (size_t i = maps->count; i-- > 0;)
        if (address >= maps->items[i].start && address < maps->items[i].end)
            return &maps->items[i];
    return NULL;
}

static CodeSite site_at(Unwinder *unwinder, const CodeMap *map, uint64_t address)
{
    uint64_t offset = address - map->start + map->offset;
    uint32_t number = pairs_intern(&unwinder->site_keys, map->object, offset);
    if (number < unwinder->sites.count)
        return unwinder->sites.items[number];
    const Symbols *symbols = unwinder->objects->symbols;
    ElfFile *file = objects_file(unwinder->objects, map->object);
    Symbol symbol;
    CodeSite site = {
        file ? symbols->unwind_rule(file, offset) : (UnwindRule){0},
        sightings_function(unwinder->sightings, names_at(&unwinder->objects->paths, map->object),
                           file && symbols->find(file, offset, &symbol) ? symbol.start : UNKNOWN_OFFSET)};
    vec_push(&unwinder->sites, site);
    return site;
}

// 0 if the copy does not reach that far.
static uint64_t word_at(const StackCopy *stack, uint64_t address)
{
    uint64_t word = 0, at = address - stack->stack_pointer;
    if (stack->size >= sizeof word && at <= stack->size - sizeof word)
        memcpy(&word, stack->bytes + at, sizeof word);
    return word;
}

// Code without a table is a stub that has just been called, or else is taken to keep a frame pointer.
static UnwindRule guess_rule(const CodeMaps *maps, const StackCopy *stack, bool is_innermost)
{
    if (is_innermost && stack->link)
        return (UnwindRule){UNWIND_FROM_STACK_POINTER, 0, 0, 0};
    if (is_innermost && map_at(maps, word_at(stack, stack->stack_pointer)))
        return (UnwindRule){UNWIND_FROM_STACK_POINTER, 8, -8, 0};
    return (UnwindRule){UNWIND_FROM_FRAME_POINTER, 16, -8, -16};
}

// Lists the routines from the innermost on. Returns whether it got to the outermost.
static bool unwind(Unwinder *unwinder, const CodeMaps *maps, const StackCopy *stack)
{
    StackCopy frame = *stack;
    unwinder->routines.count = 0;
    for (const CodeMap *map;
         unwinder->routines.count < MOST_FRAMES && (map = map_at(maps, frame.instruction));) {
        bool is_innermost = unwinder->routines.count == 0;
        CodeSite site = site_at(unwinder, map, frame.instruction);
        vec_push(&unwinder->routines, site.routine);
        if (site.rule.kind == UNWIND_OUTERMOST)
            return true;
        UnwindRule rule =
            site.rule.kind == UNWIND_UNKNOWN ? guess_rule(maps, stack, is_innermost) : site.rule;
        uint64_t caller =
            (rule.kind == UNWIND_FROM_STACK_POINTER ? frame.stack_pointer : frame.frame_pointer) +
            (uint64_t)rule.offset;
        if (caller < frame.stack_pointer + !is_innermost)
            break;
        uint64_t return_address = rule.return_at ? word_at(stack, caller + (uint64_t)rule.return_at)
                                  : is_innermost ? stack->link
                                                 : 0;
        // The call itself lies just before.
        frame.instruction = (return_address & ADDRESS_BITS) - 1;
        frame.stack_pointer = caller;
        if (rule.frame_pointer_at)
            frame.frame_pointer = word_at(stack, caller + (uint64_t)rule.frame_pointer_at);
    }
    return false;
}

uint32_t unwinder_path(Unwinder *unwinder, const CodeMaps *maps, const StackCopy *stack, int32_t rank)
{
    CallTree *tree = &unwinder->sightings->tree;
    bool is_whole = unwind(unwinder, maps, stack), is_full = tree->paths.count >= MOST_PATHS;
    if (unwinder->routines.count == 0)
        vec_push(&unwinder->routines, sightings_function(unwinder->sightings, "", UNKNOWN_OFFSET));
    uint32_t path = is_whole && !is_full
                        ? NO_INDEX
                        : tree_path(tree, NO_INDEX, tree_routine(tree, "(unknown callers)", ""), rank);
    for (size_t i = is_full ? 1 : unwinder->routines.count; i-- > 0;)
        path = tree_path(tree, path, unwinder->routines.items[i], rank);
    return path;
}

void unwinder_free(Unwinder *unwinder)
{
    pairs_free(&unwinder->site_keys);
    vec_free(&unwinder->sites);
    vec_free(&unwinder->routines);
}
