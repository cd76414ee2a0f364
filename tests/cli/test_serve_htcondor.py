"""`serve` on a real HTCondor pool, whose nodes hang on a real SNMP agent's ports."""
import pytest
from live import read
from pool_work import Work
from served import Server
from switchbeds import SwitchedPool

pytestmark = pytest.mark.xdist_group("serve")


def test_it_wakes_the_node_that_a_plain_job_names_and_one_that_a_steered_dag_foretells(tmp_path):
    with SwitchedPool(3, 1) as pool, Server(pool.administrator(tmp_path)) as server:
        user = server.configure(pool.user())
        server.await_off(3)
        user.write("where", f"#!/bin/sh\n{pool.WHERE} > ran\n").chmod(0o755)
        user.write("job.sub", 'executable = where\nshould_transfer_files = NO\n'
                              'requirements = member(Machine, {"node3.test", "elsewhere"})\nqueue\n')
        user.tool("condor_submit", "job.sub")
        server.until(lambda: read(user, "ran") == "node3\n")
        server.await_off(3)
        assert server.boots() == ["node3"]
        Work(user, width=1, waiting=[]).start("steer").finish()
        assert [entry["reason"] for entry in server.log() if entry.get("action") == "switch-on"][1] == "hint"
        server.until(lambda: not pool.tool("condor_q", "-allusers", "-af", "ClusterId"))
