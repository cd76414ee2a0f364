#include "device/redfish.h"

#include <string.h>

#include "base/json/find.h"

// A service may answer to either spelling with a redirect to the other.
Json *redfish_get_root(Http *http, int stop_fd, Error *error)
{
    Json *root = http_get_json(http, "/redfish/v1/", stop_fd, error);
    return !root && (http->status / 100 == 3 || http->status == 404)
               ? http_get_json(http, "/redfish/v1", stop_fd, error)
               : root;
}

static bool ends_with_id(const char *link, const char *id)
{
    size_t end = strlen(link), length = strlen(id);
    end -= end > 0 && link[end - 1] == '/';
    return end > length && link[end - length - 1] == '/' && strncmp(link + end - length, id, length) == 0;
}

const char *redfish_member(Json *collection, const char *id)
{
    Json *member;
    for (size_t i = 0; (member = json_item(json_find(collection, "/Members"), i)); i++) {
        const char *link = json_find_text(member, "/@odata.id");
        if (link && ends_with_id(link, id))
            return link;
    }
    return NULL;
}

// A collection may come a page at a time.
static bool has_several(Json *collection)
{
    return json_find(collection, "/Members/1") || json_find(collection, "/Members@odata.nextLink") ||
           json_find_number(collection, "/Members@odata.count") > 1;
}

const char *redfish_choose_system(const Http *http, Json *systems, const char *id, Error *error)
{
    if (!id && has_several(systems)) {
        error_set(error, ERROR_FAILED, "%s has several systems; name the node's with 'system'", http->origin);
        return NULL;
    }
    const char *link = id ? redfish_member(systems, id) : json_find_text(systems, "/Members/0/@odata.id");
    if (!link)
        error_set(error, ERROR_FAILED, "%s lists no %ssystem", http->origin, id ? "such " : "");
    return link;
}
