// Finds a cluster's node by the name that a batch system gives it, as batch_same_host() would, in constant
// time.
#pragma once

#include "base/containers/names.h"
#include "model/pool/cluster.h"

typedef struct {
    Names exact; // numbered as in the cluster
    Names keys;  // in lower case, whole and less the domain
    VEC(uint32_t) key_nodes;
} HostIndex;

void host_index_init(HostIndex *index, const Cluster *cluster);
void host_index_free(HostIndex *index);
// NO_INDEX if there is none.
uint32_t host_index_find(const HostIndex *index, const char *name, size_t length);
