// What each kind of task asked for, what it used, and what its failures cost.

const MOST_LISTED_KINDS = 200;

/** @param {Figure} used @param {Figure} requested @param {(value: Figure) => string} show */
function usedOf(used, requested, show) {
  if (requested === null) return used === null ? UNKNOWN : `${show(used)}, none requested`;
  if (used === null) return `${show(requested)} requested`;
  const level = element("i");
  level.style.width = `${Math.min((100 * used) / requested, 100)}%`;
  if (used > requested * 1.1) level.style.background = "var(--kind5)";
  return element("span", `${show(used)} of ${show(requested)}`, element("span.gauge", level));
}

addSection({
  id: "requests",
  link: "Requests",
  title: "Requested against used",
  when: () => report.kinds.length,
  build(section) {
    const kinds = report.kinds.slice(0, MOST_LISTED_KINDS);
    const isMeasured = kinds.some(kind => kind.cores_used !== null || kind.peak_memory_bytes !== null);
    const some =
      kinds.length < report.kind_count
        ? ` These are the ${kinds.length} costliest of ${showNumber(report.kind_count)} kinds.`
        : "";
    /** @type {[string, (kind: Kind) => Content, "words"?][]} */
    const columns = [
      ["Kind", kind => Object.assign(withSwatch(colourOfKind(kind.kind), kind.label), {title: kind.kind}), "words"],
      ["Tasks", kind => showNumber(kind.tasks)],
      ["Each takes", kind => showSeconds(kind.mean_s)],
      ["Energy", kind => showJoules(kind.energy_j)],
      [
        "Cores",
        kind => usedOf(kind.cores_used && Math.round(kind.cores_used * 100) / 100, kind.cores_requested, showNumber),
      ],
    ];
    if (kinds.some(kind => kind.peak_memory_bytes !== null || kind.memory_requested_bytes !== null))
      columns.push(["Memory", kind => usedOf(kind.peak_memory_bytes, kind.memory_requested_bytes, showBytes)]);
    if (report.failed_attempts)
      columns.push(
        ["Failed attempts", kind => showNumber(kind.failed_attempts)],
        ["Lost to them", kind => (kind.failed_attempts ? element("span.bad", showJoules(kind.failed_j)) : UNKNOWN)],
      );
    const failures = report.failed_attempts
      ? ` ${showCount(report.failed_attempts, "attempt")} failed, which lost ${showJoules(report.failed_j)}.`
      : " No attempt failed.";
    section.append(
      note(
        (isMeasured
          ? "Cores used is CPU time over wall time, and memory is the highest peak of any attempt."
          : "This run holds no CPU times or peaks of memory.") +
          failures +
          some,
      ),
      table(kinds, columns),
    );
  },
});
