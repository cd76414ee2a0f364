#include "modules/symbols.h"

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    uint64_t address, size;
    Symbol symbol;
} Entry;

struct ElfFile {
    Dwfl *session;
    Dwfl_Module *module;
    Elf *elf;
    GElf_Addr bias;
    Entry *entries; // by address
    size_t count;
};

// Separate debug files are looked for on this machine alone.
static const Dwfl_Callbacks callbacks = {.find_debuginfo = dwfl_build_id_find_debuginfo};

// Of several names for one address, the plainest comes last.
static int by_address(const void *left, const void *right)
{
    const Entry *a = left, *b = right;
    if (a->address != b->address)
        return a->address < b->address ? -1 : 1;
    int plainer = (int)strspn(b->symbol.name, "_") - (int)strspn(a->symbol.name, "_");
    return plainer ? plainer : strcmp(b->symbol.name, a->symbol.name);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(((const Entry *)left)->symbol.name, ((const Entry *)right)->symbol.name);
}

static void keep_only_telling_sources(ElfFile *file)
{
    qsort(file->entries, file->count, sizeof(Entry), by_name);
    for (size_t i = 0; i < file->count; i++) {
        Entry *entry = &file->entries[i];
        if ((i == 0 || by_name(entry - 1, entry) != 0) &&
            (i + 1 == file->count || by_name(entry, entry + 1) != 0))
            entry->symbol.source = NULL;
    }
}

// libdw's own look-up goes through the whole table each time.
static bool list_functions(ElfFile *file)
{
    int count = dwfl_module_getsymtab(file->module);
    file->entries = calloc(count > 0 ? (size_t)count : 1, sizeof(Entry));
    if (!file->entries)
        return false;
    const char *source = NULL;
    for (int i = 1; i < count; i++) {
        GElf_Sym symbol;
        GElf_Addr address;
        const char *name = dwfl_module_getsym_info(file->module, i, &symbol, &address, NULL, NULL, NULL);
        if (name && GELF_ST_TYPE(symbol.st_info) == STT_FILE)
            source = *name ? name : NULL;
        else if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_value)
            file->entries[file->count++] =
                (Entry){address,
                        symbol.st_size,
                        {name, GELF_ST_BIND(symbol.st_info) == STB_LOCAL ? source : NULL, 0}};
    }
    keep_only_telling_sources(file);
    qsort(file->entries, file->count, sizeof(Entry), by_address);
    return true;
}

static void close_file(ElfFile *file)
{
    if (!file)
        return;
    dwfl_end(file->session);
    free(file->entries);
    free(file);
}

static ElfFile *open_file(const char *path)
{
    ElfFile *file = calloc(1, sizeof *file);
    if (file && (file->session = dwfl_begin(&callbacks)) &&
        (file->module = dwfl_report_elf(file->session, "", path, -1, 0, true)) &&
        dwfl_report_end(file->session, NULL, NULL) == 0 &&
        (file->elf = dwfl_module_getelf(file->module, &file->bias)) && list_functions(file))
        return file;
    close_file(file);
    return NULL;
}

static uint64_t address_of(const ElfFile *file, uint64_t offset)
{
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && offset - segment.p_offset < segment.p_filesz)
            return offset - segment.p_offset + segment.p_vaddr + file->bias;
    return 0;
}

static bool find(ElfFile *file, uint64_t offset, Symbol *symbol)
{
    uint64_t address = address_of(file, offset);
    size_t after = 0;
    for (size_t end = file->count; after < end;) {
        size_t middle = (after + end) / 2;
        if (file->entries[middle].address <= address)
            after = middle + 1;
        else
            end = middle;
    }
    const Entry *entry = after ? &file->entries[after - 1] : NULL;
    if (!entry || (address != entry->address && address - entry->address >= entry->size))
        return false;
    *symbol = entry->symbol;
    symbol->start = offset - (address - entry->address);
    return true;
}

// Where a register was saved, relative to the caller's stack pointer. Returns false if it has no value.
static bool saved_at(Dwarf_Frame *frame, int number, int32_t *offset)
{
    Dwarf_Op memory[3], *steps;
    size_t count;
    if (dwarf_frame_register(frame, number, memory, &steps, &count) < 0)
        return true;
    if (count == 2 && steps[0].atom == DW_OP_call_frame_cfa && steps[1].atom == DW_OP_plus_uconst)
        *offset = (int32_t)steps[1].number;
    return count > 0 || !steps;
}

static UnwindRule unwind_rule(ElfFile *file, uint64_t offset)
{
    UnwindRule rule = {0};
    Dwarf_Addr bias;
    Dwarf_CFI *table = dwfl_module_eh_cfi(file->module, &bias);
    Dwarf_Frame *frame;
    if (!table || dwarf_cfi_addrframe(table, address_of(file, offset) - bias, &frame) < 0)
        return rule;
    Dwarf_Op *steps;
    size_t count;
    if (dwarf_frame_cfa(frame, &steps, &count) == 0 && count == 1 && steps->atom == DW_OP_bregx) {
        rule.offset = (int32_t)steps->number2;
        if (steps->number == DWARF_STACK_POINTER || steps->number == DWARF_FRAME_POINTER)
            rule.kind =
                steps->number == DWARF_STACK_POINTER ? UNWIND_FROM_STACK_POINTER : UNWIND_FROM_FRAME_POINTER;
    }
    saved_at(frame, DWARF_FRAME_POINTER, &rule.frame_pointer_at);
    if (!saved_at(frame, dwarf_frame_info(frame, NULL, NULL, NULL), &rule.return_at))
        rule.kind = UNWIND_OUTERMOST;
    free(frame);
    return rule;
}

// The C++ library is there wherever C++ programs run, and nothing else needs it.
static char *demangle(const char *name)
{
    static union {
        void *address;
        char *(*call)(const char *, char *, size_t *, int *);
    } demangler;
    void *library = demangler.address ? NULL : dlopen("libstdc++.so.6", RTLD_LAZY);
    if (library)
        demangler.address = dlsym(library, "__cxa_demangle");
    return demangler.address ? demangler.call(name, NULL, NULL, NULL) : NULL;
}

const Symbols wattflow_symbols = {SYMBOLS_ABI, open_file, close_file, find, unwind_rule, demangle};
