// The columns that say which task or node a row is about.
#pragma once

#include "report/export/sheet.h"
#include "report/view.h"

#define TASK_NAME_COLUMNS "task_name kind_name"
#define TASK_COLUMNS "workflow task " TASK_NAME_COLUMNS
#define NODE_COLUMNS "node node_name"

static inline void sheet_task_names(Sheet *sheet, const RunView *view, uint32_t workflow, uint32_t task)
{
    task = view_task(view, workflow, task);
    sheet_text(sheet, task == NO_INDEX ? NULL : view->tasks.items[task].name);
    sheet_text(sheet, task == NO_INDEX ? NULL : names_at(&view->kinds, view->tasks.items[task].kind));
}

static inline void sheet_task(Sheet *sheet, const RunView *view, uint32_t workflow, uint32_t task)
{
    sheet_index(sheet, workflow);
    sheet_index(sheet, task);
    sheet_task_names(sheet, view, workflow, task);
}

static inline void sheet_node(Sheet *sheet, const RunView *view, uint32_t node)
{
    sheet_index(sheet, node);
    sheet_text(sheet, node < view->nodes.count ? view->nodes.items[node].name : NULL);
}
