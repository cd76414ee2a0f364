"""Slurm's nodes, switched by wattflow's own switches and through Slurm's power saving."""
import shutil

import pytest
from support.live import script, wait_for
from support.pool_work import PATIENCE_S
from support.pools import Slurm

pytestmark = pytest.mark.xdist_group("slurm-own")


@pytest.fixture
def admin(pools):
    pool = pools(Slurm)
    yield pool.administrator()
    pool.mend()


def nodes(user, *words, **options):
    return user("nodes", *words, "--engine", "slurm", **options)


def test_a_node_goes_off_and_comes_back_but_an_administrators_drain_stands(admin):
    pool = admin.pool
    pool.settings(admin)
    nodes(admin, "off", "node2", "node3")
    assert sorted(pool.events()) == [("cut", "node2"), ("cut", "node3")] and "drain" in pool.condition("node2")
    pool.tool("scontrol", "update", "nodename=node3", "state=drain", "reason=wattflow broke it")
    nodes(admin, "on", "node2", "node3")
    assert pool.is_ready("node2") and pool.condition("node3") == "idle+drain wattflow broke it"
    assert "someone else has drained it" in nodes(admin, "off", "node3", status=1).stdout


def test_a_port_that_sinfo_would_abbreviate_still_answers():
    with Slurm(1, 1, TESTBED_ROUND_PORT="yes") as pool:
        admin = pool.administrator()
        pool.settings(admin)
        assert "K" in pool.tool("sinfo", "-hN", "-O", "Port")
        assert [node["state"] for node in admin.json("nodes", "--engine", "slurm")["nodes"]] == ["on"]


def test_the_reason_for_a_drain_that_is_over_hides_no_node(admin):
    """Slurm 24.11 leaves it there."""
    script(admin, "bin/sinfo", shutil.which("sinfo") + ' "$@" | sed "s/|none$/|wattflow: off to save energy/"')
    admin.env["PATH"] = f"{admin.folder}/bin:{admin.env['PATH']}"
    admin.pool.settings(admin)
    assert [node["state"] for node in admin.json("nodes", "--engine", "slurm")["nodes"]] == ["on"] * 3


def test_a_job_or_a_coming_reservation_keeps_a_node_on(admin):
    pool = admin.pool
    pool.settings(admin)
    other = pool.user()
    other.tool("sbatch", "-w", "node1", "--wrap", "touch begun; sleep 600")
    pool.tool("scontrol", "create", "reservation", "reservationname=soon", "starttime=now+20minutes", "duration=5",
              "users=root", "nodes=node[2-3]")
    wait_for((other.folder / "begun").exists, PATIENCE_S, 0.1)
    try:
        nodes(admin, "off", "node1", "node3", status=1)
    finally:
        pool.tool("scontrol", "delete", "reservationname=soon")
    assert pool.events() == [] and "drain" not in pool.condition("node1") + pool.condition("node3")


def test_slurms_own_power_saving_does_the_switching(admin):
    pool = admin.pool
    pool.settings(admin, {"kind": "slurm"})
    nodes(admin, "off", "node2")
    assert pool.condition("node2").startswith("idle+power")
    nodes(admin, "on", "node2")
    assert pool.is_ready("node2") and pool.events("node2") == ["cut", "boot", "up"]
