// Pieces of YAML in flow style, shared by the writer and the updater of settings.
#pragma once

#include "base/text.h"
#include "base/yaml/yaml.h"

void settings_add_quoted(Text *text, const char *string);
void settings_add_tree(Text *text, const Yaml *tree);
