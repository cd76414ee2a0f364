"""`serve` on a real HTCondor pool, whose nodes hang on a real SNMP agent's ports."""
import time

import pytest
from support.live import read
from support.pool_work import Work
from support.served import Server, submit
from support.switchbeds import SwitchedPool

pytestmark = pytest.mark.xdist_group("serve")


def test_it_wakes_the_node_that_a_plain_job_names_and_one_that_a_steered_dag_foretells(tmp_path):
    with SwitchedPool(3, 1) as pool, Server(pool.administrator(tmp_path)) as server:
        user = server.configure(pool.user())
        server.await_off(3)
        # As `steer` keeps a job waiting, which no node would help.
        later = int(time.time()) + 600
        submit(user, "requirements = time() > MY.WattflowUntil || Machine == MY.WattflowNode",
               f"MY.WattflowUntil = {later}")
        server.until(lambda: server.metrics()["queued_jobs"] == 1)
        server.let_look()
        user.tool("condor_rm", "-all")
        submit(user, 'requirements = member(Machine, {"node3.test", "elsewhere"})', 'MY.WattflowHint = "nonsense"')
        server.until(lambda: read(user, "ran") == "node3\n")
        server.await_off(3)
        assert server.boots() == ["node3"]
        Work(user, width=1, waiting=[]).start("steer").finish()
        assert [entry["reason"] for entry in server.log() if entry.get("action") == "switch-on"][1] == "hint"
        server.until(lambda: not pool.tool("condor_q", "-allusers", "-af", "ClusterId"))
