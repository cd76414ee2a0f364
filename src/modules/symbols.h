// The functions of a program or library, and how to step out of them, from libdw.
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum {
    SYMBOLS_ABI = 1
};

// The registers that unwinding needs, by their DWARF numbers.
#if defined(__aarch64__)
enum {
    DWARF_FRAME_POINTER = 29,
    DWARF_STACK_POINTER = 31
};
#else
enum {
    DWARF_FRAME_POINTER = 6,
    DWARF_STACK_POINTER = 7
};
#endif

typedef struct ElfFile ElfFile;

typedef struct {
    const char *name;   // as the linker knows it
    const char *source; // only where several functions in the file share the name; otherwise NULL
    uint64_t start;
} Symbol;

// The caller's stack pointer is a register plus `offset`. The other two are relative to that, or 0 if the
// value is still in its register.
typedef struct {
    enum {
        UNWIND_UNKNOWN,
        UNWIND_OUTERMOST,
        UNWIND_FROM_STACK_POINTER,
        UNWIND_FROM_FRAME_POINTER
    } kind;
    int32_t offset, return_at, frame_pointer_at;
} UnwindRule;

// Places are offsets in the file.
typedef struct {
    uint32_t abi;
    ElfFile *(*open)(const char *path); // NULL if it cannot be read
    void (*close)(ElfFile *file);
    bool (*find)(ElfFile *file, uint64_t offset, Symbol *symbol);
    UnwindRule (*unwind_rule)(ElfFile *file, uint64_t offset);
    // A C++ name as it was written, to release with free(); or NULL.
    char *(*demangle)(const char *name);
} Symbols;
