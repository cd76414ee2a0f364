// The part of doctor that is about a pool: whether it answers, this account's rights, and each node's switch.
#pragma once

#include "model/cluster.h"
#include "service/doctor.h"

// It fails only for bad settings.
int checkup_pool(const DoctorRequest *request, const Cluster *cluster, Diagnosis *diagnosis, Error *error);
