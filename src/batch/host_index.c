#include "batch/host_index.h"

#include <ctype.h>
#include <string.h>

enum {
    LONGEST_HOST = 255
};

// Returns the length of what comes before the domain.
static size_t fold(char *key, const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++)
        key[i] = (char)tolower((unsigned char)name[i]);
    key[length] = '\0';
    return strcspn(key, ".");
}

void host_index_init(HostIndex *index, const Cluster *cluster)
{
    *index = (HostIndex){0};
    char key[LONGEST_HOST + 1];
    for (int is_short = 0; is_short < 2; is_short++)
        for (uint32_t node = 0; node < cluster->node_count; node++) {
            const char *name = cluster->nodes[node].name;
            size_t length = strnlen(name, LONGEST_HOST), short_length = fold(key, name, length);
            names_intern(&index->exact, name);
            if (names_intern_bytes(&index->keys, key, is_short ? short_length : length) ==
                index->key_nodes.count)
                vec_push(&index->key_nodes, node);
        }
}

void host_index_free(HostIndex *index)
{
    names_free(&index->exact);
    names_free(&index->keys);
    vec_free(&index->key_nodes);
}

uint32_t host_index_find(const HostIndex *index, const char *name, size_t length)
{
    char key[LONGEST_HOST + 1];
    if (length > LONGEST_HOST)
        return NO_INDEX;
    size_t short_length = fold(key, name, length);
    uint32_t found = names_find(&index->keys, key);
    if (found != NO_INDEX)
        return index->key_nodes.items[found];
    found = names_find_bytes(&index->keys, key, short_length);
    // Two different domains are two machines.
    bool is_same = found != NO_INDEX && !strchr(names_at(&index->exact, index->key_nodes.items[found]), '.');
    return is_same ? index->key_nodes.items[found] : NO_INDEX;
}
