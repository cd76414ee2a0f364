#include "base/paths.h"

#include <string.h>

const char *path_join(Text *joined, const char *folder, const char *path)
{
    joined->count = 0;
    if (path[0] != '/' && folder && *folder && strcmp(folder, ".") != 0) {
        text_add(joined, folder);
        path = path_plain(path);
        if (!*path || strcmp(path, ".") == 0)
            return text_string(joined);
        if (joined->items[joined->count - 1] != '/')
            text_add_char(joined, '/');
    }
    text_add(joined, path);
    return text_string(joined);
}

const char *path_plain(const char *path)
{
    while (path[0] == '.' && path[1] == '/' && path[1 + strspn(path + 1, "/")])
        path += 1 + strspn(path + 1, "/");
    return path;
}
