// The files through which a profiled process and wattflow talk. Both sides map them, and neither waits for
// the other. They live in the folder that $WATTFLOW_PROFILE names.
#pragma once

#include <stdatomic.h>
#include <stdint.h>

#define FOLDER_VARIABLE "WATTFLOW_PROFILE"
#define NO_HOOKS_VARIABLE "WATTFLOW_PROFILE_NO_HOOKS" // set if only regions are wanted

// wattflow keeps one double here: the joules so far.
#define JOULES_FILE "joules"
// Each process image makes one file of cells, whose name starts with this once it is ready. The mapping holds
// a flock on it, so the lock goes at an exit, a kill or an exec.
#define CELLS_PREFIX "cells."

enum {
    CELLS_VERSION = 1,
    MOST_CELLS = 1 << 22,
    NO_RANK = -1,
};

typedef enum {
    CELL_UNFINISHED,
    CELL_THREAD,
    CELL_TEXT,   // the next `cell_count` cells hold a string
    CELL_CALL,   // one call path of one thread
    CELL_SPARE,  // stands for a thread's new paths once the file is full
    CELL_REGION, // one path of regions of one thread
} CellKind;

// A cell fills a cache line, so threads never share one. Cells refer to earlier ones by index, and 0 is none.
typedef struct Cell {
    _Alignas(64) _Atomic uint32_t kind; // set last
    uint32_t parent;
    union {
        struct {
            uint32_t text;   // a region's name, or the file that holds a function
            uint32_t repeat; // the function or region is also further up its path
            uint64_t offset; // of a function in its file
            uintptr_t key;   // a function's address, or a hash of a region's name
            uint64_t calls;
            double flops, bytes;
        } path;
        struct {
            uint32_t next;
            _Atomic int32_t id; // 0 while no thread uses this cell
            // Addresses in the process, which spares the hooks a subtraction.
            struct Cell *_Atomic call, *_Atomic region;
        } thread;
        struct {
            uint32_t version;
            int32_t pid, rank;
            _Atomic uint32_t used, first_thread;
            uintptr_t address; // of this cell in the process
        } header;              // cell 0
        uint32_t cell_count;
    };
} Cell;

static inline const char *cells_text(const Cell *all, uint32_t index)
{
    return index ? (const char *)&all[index + 1] : "";
}

// Where MPI launchers put a process's rank, in order of trust.
#define RANK_VARIABLES "OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK"
