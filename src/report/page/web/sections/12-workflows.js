// What became of each of several workflows, and its share of the energy.

/** @param {WorkflowShare} workflow */
function showVerdict(workflow) {
  if (workflow.goal_met) return "met";
  return element("span.bad", workflow.succeeded ? "missed" : workflow.state);
}

addSection({
  id: "workflows",
  link: "Workflows",
  title: "Each workflow's share",
  when: () => report.workflows,
  build(section) {
    const listed = report.workflows || [],
      count = report.workflow_count || 0,
      between = report.between_workflows_j;
    section.append(
      note(
        `${showNumber(report.goals_met || 0)} of ${showNumber(count)} met their goals. ` +
          "Each pays for its tasks, and shares idling and boots with those that were there at the same time." +
          (between ? ` ${showJoules(between)} was spent between workflows.` : "") +
          (count > listed.length ? ` These are the first ${showNumber(listed.length)}.` : ""),
      ),
      table(listed, [
        ["Workflow", workflow => workflow.name, "words"],
        ["Started", workflow => showSeconds(workflow.arrived_s)],
        ["Time", workflow => showSeconds(workflow.makespan_s)],
        ["Deadline", workflow => showSeconds(workflow.deadline_s && workflow.deadline_s - (workflow.delay_s || 0))],
        ["Its tasks", workflow => showJoules(workflow.tasks_j)],
        ["Energy", workflow => showJoules(workflow.energy_j)],
        ["Budget", workflow => showJoules(workflow.budget_j)],
        ["Goal", showVerdict],
      ]),
    );
  },
});
