#include "report/live/progress.h"

#include "base/units.h"

void progress_to_text(const Progress *progress, Text *text)
{
    const Summary *summary = progress->summary;
    text_add_format(text, "%u/%u done, %u running", summary->done, summary->tasks, progress->running);
    if (summary->failed)
        text_add_format(text, ", %u failed", summary->failed);
    if (summary->energy.basis != BASIS_UNKNOWN)
        text_add_format(text, " | %s, %s %s", units_show(progress->watts, QUANTITY_WATTS).text,
                        units_show(summary->energy.total_j, QUANTITY_JOULES).text,
                        energy_basis_name(summary->energy.basis));
    if (isfinite(progress->left_s))
        text_add_format(text, " | about %s left", units_show(ceil(progress->left_s), QUANTITY_SECONDS).text);
}
