// File names as text. Nothing here touches the file system.
#pragma once

#include "base/text.h"

// Leaves in `joined` the path as seen from outside `folder`, which may be NULL. An absolute path stays as it
// is. Neither text may lie in `joined`.
const char *path_join(Text *joined, const char *folder, const char *path);
// Without any "./" at its start.
const char *path_plain(const char *path);
