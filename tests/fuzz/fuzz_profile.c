// A profile's file. The bytes get a true checksum, so that they reach the reader behind it.
#include "base/hash.h"
#include "harness.h"
#include "record/profile.h"
#include "record/stored.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    Bytes file = {0};
    put_unsigned(&file, RECORD_VERSION);
    put_unsigned(&file, hash_bytes(0, data, size));
    for (size_t i = 0; i < size; i++)
        vec_push(&file, data[i]);
    Error error;
    Profile profile, sum = {0};
    if (profile_load(&profile, harness_file("profile", file.items, file.count), &error) == 0)
        profile_add(&sum, &profile);
    profile_free(&sum);
    profile_free(&profile);
    vec_free(&file);
    return 0;
}
