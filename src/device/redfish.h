// What Redfish's meter and switch share: the way from a BMC's root to the node's system.
#pragma once

#include "device/http.h"

#define REDFISH_KEYS HTTP_KEYS, "system"

// Release it with json_free().
Json *redfish_get_root(Http *http, int stop_fd, Error *error);
// The link to the member of a collection that has this id; NULL if there is none.
const char *redfish_member(Json *collection, const char *id);
// The link to the system with this id, or with NULL to the only one. It never picks among several.
const char *redfish_choose_system(const Http *http, Json *systems, const char *id, Error *error);
