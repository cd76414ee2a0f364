// The part of doctor that is about a pool: whether it answers, this account's rights, and each node's switch.
#pragma once

#include "model/energy/survey.h"
#include "model/pool/cluster.h"
#include "service/setup/doctor.h"

// Marks in `statuses` the nodes that are off. It fails only for bad settings.
int checkup_pool(const DoctorRequest *request, const Cluster *cluster, NodeStatus *statuses,
                 Diagnosis *diagnosis, Error *error);
