"""What `serve` would do for the jobs in a batch system's accounts, and what each user's jobs took."""
import json
from datetime import datetime, timezone

import pytest
from support.accounts import Job, office_days, sacct
from support.worlds import SERVER, pool, servers

INTERVAL_S = 5


def load(wattflow, jobs, cluster):
    wattflow.write("c.yml", json.dumps(cluster))
    return wattflow.json("import", wattflow.write("jobs.txt", sacct(jobs)), "--cluster", "c.yml")


def compare(wattflow, jobs, cluster, *options):
    load(wattflow, jobs, cluster)
    result = wattflow.json("simulate", "last", "--compare", "--cluster", "c.yml", *options)
    assert result["jobs"] == len(jobs)
    return {row["policy"]: row for row in result["policies"]}


def test_figures_are_those_worked_out_by_hand(wattflow):
    rows = compare(wattflow, [Job(0, 100, 4), Job(10000, 100, 4)], servers(1), "--price", 0.5, "--idle-timeout", 300)
    on, timeout = rows["always-on"], rows["timeout"]
    # It is seen idle at 105 s and halts from 410 to 415. The job is seen at 10,005 s, and the boot ends at 10,065.
    assert on["energy_j"] == pytest.approx(10165 * 100 + 200 * 100)
    assert timeout["energy_j"] == pytest.approx(200 * 200 + 310 * 100 + 5 * 100 + 9590 * 5 + 60 * 120)
    assert (timeout["most_added_wait_s"], timeout["mean_added_wait_s"], timeout["boots_a_node"]) == (65, 32.5, 1)
    assert timeout["cost"] == pytest.approx(timeout["energy_j"] / 3.6e6 * 0.5)
    assert "Boots a node" in wattflow("simulate", "last", "--compare", "--cluster", "c.yml").stdout


@pytest.mark.parametrize("seed", range(3))
def test_it_saves_and_adds_at_most_a_boot_to_any_wait(wattflow, seed):
    rows = compare(wattflow, office_days(10, 25, 40, seed), servers(40))
    assert rows["serve"]["energy_j"] < rows["timeout"]["energy_j"] < 0.5 * rows["always-on"]["energy_j"]
    assert rows["serve"]["most_added_wait_s"] <= SERVER["boot_seconds"] + INTERVAL_S


def test_it_stays_on_through_gaps_too_short_to_repay_a_boot(wattflow):
    jobs = [Job(50 * number, 10) for number in range(200)]
    rows = compare(wattflow, jobs, servers(1), "--idle-timeout", 0)
    assert rows["serve"]["boots_a_node"] == 0 and rows["timeout"]["boots_a_node"] > 20


def test_it_learns_to_sleep_at_once_where_gaps_are_long(wattflow):
    rows = compare(wattflow, [Job(5000 * number, 10) for number in range(100)], servers(1, off_watts=0))
    assert rows["serve"]["energy_parts"]["idle_j"] < 100 * SERVER["idle_watts"] * (10 + 2 * INTERVAL_S + 6)


def test_it_wakes_the_most_efficient_node_that_fits(wattflow):
    cluster = pool((1, {"busy_watts": 400}), (1, {"cores": 2, "idle_watts": 10, "busy_watts": 30}), (1, {}))
    for cores, watts in (2, 20), (4, 100):
        rows = compare(wattflow, [Job(0, 0), Job(9000, 1000, cores)], cluster)
        assert rows["serve"]["energy_parts"]["tasks_j"] == pytest.approx(1000 * watts)
        assert rows["serve"]["boots_a_node"] == pytest.approx(1 / 3)


def test_warm_nodes_take_the_wait_away(wattflow):
    jobs = [Job(3000 * number, 500, 4) for number in range(20)]
    assert compare(wattflow, jobs, {**servers(4), "serve": {"warm_nodes": 1}})["serve"]["most_added_wait_s"] == 0


def test_the_power_cap_holds_and_every_job_still_runs(wattflow):
    jobs = [Job(0, 0), *[Job(5000, 300, 4, node=f"n{1 + number % 3}") for number in range(12)]]
    capped = compare(wattflow, jobs, servers(3), "--power-cap", 450)["serve"]
    assert 400 <= capped["peak_w"] <= 450 and capped["stranded_jobs"] == 0
    assert compare(wattflow, jobs, servers(3), "--power-cap", 50)["serve"]["stranded_jobs"] == 12


def test_a_parallel_job_gets_all_its_nodes(wattflow):
    rows = compare(wattflow, [Job(0, 0), Job(9000, 100, 12, node="n[1-3]")], servers(5))
    assert rows["serve"]["boots_a_node"] == 3 / 5 and rows["serve"]["most_added_wait_s"] == 65


def test_totals_by_user_and_account_count_each_job_once(wattflow):
    jobs = [Job(0, 3600, 2), Job(0, 3600, 1, "bo"), Job(0, 3600, 1, "bo"), Job(84600, 3600, 4, "cy", "maths")]
    imported = load(wattflow, jobs, servers(1))
    load(wattflow, jobs[1:], servers(1))

    def totals(*options):
        return {row["name"]: (row["jobs"], row["core_s"], round(row["tasks_j"]))
                for row in wattflow.json("report", *options)["totals"]}

    assert totals("--by", "user") == {"ada": (1, 7200, 180000), "bo": (2, 7200, 180000), "cy": (1, 14400, 360000)}
    assert imported["energy_parts"]["tasks_j"] == pytest.approx(720000)
    assert totals("--by", "account", "--since", "2024-05-02") == {"maths": (1, 7200, 180000)}
    assert set(totals("last", "--by", "user")) == {"bo", "cy"}
    assert "physics" in wattflow("report", "--by", "account").stdout
    assert "--by user" in wattflow("report", "--by", "group", status=2).stderr
    assert "--since" in wattflow("report", "--by", "user", "--since", "01/02/2024", status=2).stderr


def test_what_serve_saw_counts_where_no_import_covers_its_user(wattflow):
    began = datetime(2024, 5, 1, tzinfo=timezone.utc).timestamp()
    load(wattflow, [Job(0, 3600, 2)], servers(1))
    rows = [{"from_unix_s": began, "to_unix_s": began + 7200, "user": user, "account": "physics", "jobs": 2,
             "core_s": 14400, "energy_j": 360000} for user in ("ada", "bo")]
    (wattflow.state / "serve").mkdir()
    (wattflow.state / "serve/usage-slurm.jsonl").write_text("\n".join([*map(json.dumps, rows), '{"from_unix']))
    totals = wattflow.json("report", "--by", "user")["totals"]
    assert [(row["jobs"], round(row["core_s"]), round(row["tasks_j"])) for row in totals] == [(2, 14400, 360000)] * 2
