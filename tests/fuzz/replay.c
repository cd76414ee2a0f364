// Stands in for libFuzzer where there is none: it tries each file that it is given, and seeded changes to it.
// The input that was tried last is left in PROGRAM.last if the program dies.
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/random.h"
#include "base/text.h"
#include "harness.h"

enum {
    LONGEST = 1 << 14,
    TRIES = 2000, // in all
    LONGEST_PIECE = 24,
};

typedef struct {
    uint8_t bytes[LONGEST];
    uint32_t size;
} Sample;

// Replaces a few bytes with a piece of the seed, or with one that parsers tend to care about.
static void change(Sample *sample, const Sample *seed, Random *random)
{
    static const uint8_t marks[] = "\n\r\t \\\"'$(){}[]<>:=,;.-+#*&09e\xff";
    bool is_mark = random_below(random, 2);
    const uint8_t *source = is_mark ? marks : seed->bytes;
    uint32_t available = is_mark ? sizeof marks : seed->size, from = random_below(random, available);
    uint32_t added =
        is_mark ? random_below(random, 2) : random_below(random, available - from) % LONGEST_PIECE;
    uint32_t at = random_below(random, sample->size + 1);
    uint32_t cut = random_below(random, sample->size - at + 1) % (is_mark ? 3 : LONGEST_PIECE);
    if (sample->size + added > LONGEST)
        return;
    memmove(sample->bytes + at + added, sample->bytes + at + cut, sample->size - at - cut);
    memcpy(sample->bytes + at, source + from, added);
    sample->size += added - cut;
}

// The copy is of the exact size, so that ASan sees a read past its end.
static void try_sample(const Sample *sample, int last)
{
    harness_require(pwrite(last, sample->bytes, sample->size, 0) >= 0 && ftruncate(last, sample->size) == 0,
                    "the input can be kept");
    uint8_t *copy = memory_copy(sample->bytes, sample->size, 1);
    LLVMFuzzerTestOneInput(copy, sample->size);
    free(copy);
}

int main(int argc, char **argv)
{
    static Sample seed, sample;
    char *last_path = text_format("%s.last", argv[0]);
    int last = open(last_path, O_WRONLY | O_CREAT | O_CLOEXEC, 0666);
    harness_require(argc > 1, "there are seeds");
    for (int i = 1; i < argc; i++) {
        FILE *file = fopen(argv[i], "rbe");
        harness_require(file, "a seed can be read");
        seed.size = (uint32_t)fread(seed.bytes, 1, LONGEST, file);
        fclose(file);
        try_sample(&seed, last);
        Random random = random_stream(1, seed.size);
        for (int try = 0; try < TRIES / (argc - 1); try++) {
            sample = seed;
            for (uint32_t changes = 1 + random_below(&random, 4); changes > 0; changes--)
                change(&sample, &seed, &random);
            try_sample(&sample, last);
        }
    }
    close(last);
    unlink(last_path);
    free(last_path);
    return 0;
}
