"""A batch system's accounts, as sacct prints them."""
import random
from datetime import datetime, timedelta
from typing import NamedTuple

BEGINNING = datetime(2024, 5, 1)


class Job(NamedTuple):
    submit_s: int
    seconds: int
    cores: int = 1
    user: str = "ada"
    account: str = "physics"
    node: str = "n1"


def sacct(jobs):
    def date(seconds):
        return (BEGINNING + timedelta(seconds=seconds)).isoformat()

    return "JobID|JobName|User|Account|State|Submit|Start|End|NodeList|AllocCPUS\n" + "".join(
        f"{number}|job|{job.user}|{job.account}|COMPLETED|{date(job.submit_s)}|{date(job.submit_s)}|"
        f"{date(job.submit_s + job.seconds)}|{job.node}|{job.cores}\n" for number, job in enumerate(jobs, 1))


def office_days(days, bursts_a_day, nodes, seed=0):
    """Bursts of like jobs, most of them by day. The nodes are n1, n2 and so on."""
    rng, jobs = random.Random(seed), []
    for _ in range(days * bursts_a_day):
        submit_s = rng.randrange(days) * 86400 + int(rng.gauss(13, 3) % 24 * 3600)
        seconds, cores, user = rng.choice([60, 600, 3000]), rng.choice([1, 1, 2, 4]), rng.choice(["ada", "bo", "cy"])
        jobs += [Job(submit_s, int(seconds * rng.uniform(0.7, 1.3)), cores, user, node=f"n{rng.randint(1, nodes)}")
                 for _ in range(rng.choice([1, 1, 3, 8]))]
    return sorted(jobs)
