// The longest chain of dependent tasks, where it really ran.

/** @param {Canvas} canvas @returns {Probe} */
function drawCriticalPath({svg, plot, box, x}) {
  const {tasks} = report.critical_path,
    middle = (box.top + box.bottom) / 2;
  label(svg, "Critical path", {x: box.left - 8, y: middle, "text-anchor": "end", fill: colour("ink")});
  shape(plot, "path", {d: barPath(x, 0, tasks[tasks.length - 1].end_s, middle - 1, 2), fill: colour("rest")});
  for (const task of tasks) {
    const d = barPath(x, task.start_s, task.end_s, box.top + 2, box.bottom - box.top - 4);
    if (d) shape(plot, "path", {d, fill: colour(colourOfKind(task.kind))});
  }
  return seconds => {
    const task = tasks.find(each => x(each.end_s) + 2 >= x(seconds));
    if (!task) return [];
    return [
      task.task,
      [withSwatch(colourOfKind(task.kind), task.kind), task.node || ""],
      ["Waited", showSeconds(task.waited_s)],
      ["Ran", showSeconds(task.end_s - task.start_s)],
    ];
  };
}

addSection({
  id: "critical-path",
  link: "Critical path",
  title: "Critical path",
  when: () => report.critical_path.tasks.length && report.tasks > 1,
  build(section) {
    const {time_s: seconds, task_count: count, tasks} = report.critical_path;
    const share = (seconds || 0) / report.timeline.length_s,
      used = new Set(tasks.map(task => colourOfKind(task.kind)));
    const sample =
      tasks.length < count ? ` The chart and the table show ${showNumber(tasks.length)} of them, evenly chosen.` : "";
    section.append(
      note(
        `The longest chain of dependent tasks ran for ${showSeconds(seconds)}, which is ${showShare(share)} ` +
          `of the run. More nodes of the same speed cannot beat that. It has ${showCount(count, "task")}.${sample}`,
      ),
    );
    addTimeChart(section, {
      name: "critical-path",
      title: "The critical path",
      height: 34,
      draw: drawCriticalPath,
      keys: () => [
        ...kindKeys().filter((_, i) => used.has(`kind${i}`)),
        {name: "Waiting", fill: colour("rest"), isLine: true},
      ],
    });
    section.append(
      folded("Its tasks", () => [
        table(tasks, [
          ["Task", task => task.task, "words"],
          ["Kind", task => withSwatch(colourOfKind(task.kind), task.kind), "words"],
          ["Node", task => task.node || UNKNOWN, "words"],
          ["Waited", task => showSeconds(task.waited_s)],
          ["Started", task => showMoment(task.start_s)],
          ["Ran", task => showSeconds(task.end_s - task.start_s)],
        ]),
      ]),
    );
  },
});
