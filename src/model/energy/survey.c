#include "model/energy/survey.h"

ComponentTotals survey_components(const Survey *survey, uint32_t node)
{
    const ComponentTotals *all = &survey->components;
    size_t first = 0, end = all->count;
    while (first < end) {
        size_t middle = (first + end) / 2;
        if (all->items[middle].node < node)
            first = middle + 1;
        else
            end = middle;
    }
    while (end < all->count && all->items[end].node == node)
        end++;
    return (ComponentTotals){end > first ? all->items + first : NULL, end - first, 0};
}
