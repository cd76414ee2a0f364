// Numbers as bytes, the same on every machine. Whole numbers take seven bits a byte, lowest first.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#include "base/containers/vec.h"

typedef VEC(uint8_t) Bytes;

// Reading past the end gives zeros and sets `broken`, so that one check can follow many reads.
typedef struct {
    const uint8_t *at, *end;
    bool broken;
} Decoder;

static inline void put_unsigned(Bytes *bytes, uint64_t value)
{
    vec_reserve(bytes, bytes->count + 10);
    for (; value >= 0x80; value >>= 7)
        bytes->items[bytes->count++] = (uint8_t)(value | 0x80);
    bytes->items[bytes->count++] = (uint8_t)value;
}

static inline uint64_t get_unsigned(Decoder *from)
{
    uint64_t value = 0;
    for (unsigned shift = 0; from->at < from->end && shift < 64; shift += 7) {
        value |= (uint64_t)(*from->at & 0x7f) << shift;
        if (*from->at++ < 0x80)
            return value;
    }
    from->broken = true;
    return 0;
}

static inline void put_signed(Bytes *bytes, int64_t value)
{
    put_unsigned(bytes, value < 0 ? ~((uint64_t)value << 1) : (uint64_t)value << 1);
}

static inline int64_t get_signed(Decoder *from)
{
    uint64_t value = get_unsigned(from);
    return (int64_t)(value & 1 ? ~(value >> 1) : value >> 1);
}

// Shifted by one, so that NO_INDEX takes a single byte.
static inline void put_index(Bytes *bytes, uint32_t index)
{
    put_unsigned(bytes, (uint32_t)(index + 1));
}

static inline uint32_t get_index(Decoder *from)
{
    return (uint32_t)get_unsigned(from) - 1;
}

// Every bit is kept. With its bytes reversed, a round number is short.
static inline void put_double(Bytes *bytes, double value)
{
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    put_unsigned(bytes, __builtin_bswap64(bits));
}

static inline double get_double(Decoder *from)
{
    uint64_t bits = __builtin_bswap64(get_unsigned(from));
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline void put_bytes(Bytes *bytes, const void *data, size_t length)
{
    put_unsigned(bytes, length);
    vec_reserve(bytes, bytes->count + length);
    if (length)
        memcpy(bytes->items + bytes->count, data, length);
    bytes->count += length;
}

// A count of things that take at least a byte each, so a damaged one cannot ask for much memory.
static inline size_t get_count(Decoder *from)
{
    uint64_t count = get_unsigned(from);
    from->broken |= count > (uint64_t)(from->end - from->at);
    return from->broken ? 0 : (size_t)count;
}

static inline const void *get_bytes(Decoder *from, size_t *length)
{
    *length = get_count(from);
    from->at += *length;
    return from->at - *length;
}
