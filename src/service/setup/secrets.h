// Who may read the passwords and communities that the settings name.
#pragma once

#include "model/settings.h"
#include "service/setup/doctor.h"

// Also takes out of the settings each meter and switch whose secret is kept from this account, as an
// administrator's are from the pool's users.
void secrets_examine(Settings *settings, Diagnosis *diagnosis);
