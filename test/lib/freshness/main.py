"""Plays random stories in the current database, and prints a script for each that fails.

    main.py FIRST-SEED COUNT

A failing story is first cut down to the actions without which it does not fail.
"""

import os
import sys
from contextlib import suppress

from actions import Action, Actor, Inapplicable, random_story
from session import Session, SqlError
from warehouse import FIRST_TODAY, Fault, Warehouse

ZONES = ("UTC", "Asia/Shanghai", "America/New_York")
MAX_FAILURES = int(os.environ.get("FAILURES", "3"))

Story = list[tuple[Action, int]]


def play(story: Story, seed: int, session: Session) -> Fault | int:
    """Returns the first fault, or how often a node said that it was fresh."""
    session.script.clear()
    session.ask("SELECT dblink_disconnect(unnest(dblink_get_connections()))")
    session.do(
        "SET client_min_messages = error \\; DROP SCHEMA IF EXISTS graph CASCADE \\; CREATE SCHEMA graph"
    )
    session.do(f"SET search_path = graph, public \\; SET timezone = '{ZONES[seed % len(ZONES)]}'")
    # Only runs that ask for workers get them, since those that are interfered with cannot.
    session.do("SET max_parallel_maintenance_workers = 0")
    session.do("CALL connect_slow_writer()")
    warehouse = Warehouse(session, has_workers=seed % 4 == 0)
    warehouse.set_clock(FIRST_TODAY, 2)
    try:
        for action, action_seed in story:
            with suppress(Inapplicable):
                action(Actor(warehouse, action_seed))
    except Fault as fault:
        return fault
    except SqlError as error:
        return Fault(f"error {error.state}", str(error))
    return warehouse.fresh_claims


def reduced(story: Story, seed: int, session: Session, kind: str) -> Story:
    for i in reversed(range(len(story))):
        shorter = story[:i] + story[i + 1 :]
        outcome = play(shorter, seed, session)
        if isinstance(outcome, Fault) and outcome.kind == kind:
            story = shorter
    return story


def main(first_seed: int, count: int) -> int:
    session = Session(os.environ["PGDATABASE"])
    fresh_claims = failures = 0
    for seed in range(first_seed, first_seed + count):
        outcome = play(random_story(seed), seed, session)
        if isinstance(outcome, int):
            fresh_claims += outcome
            continue
        if session.psql.poll() is None:
            outcome = play(reduced(random_story(seed), seed, session, outcome.kind), seed, session)
        print(f"-- SEED={seed} GRAPHS=1: {outcome}".replace("\n", "\n-- "))
        print(*session.script, "TABLE warehouse_catalog.status;\n", sep="\n", flush=True)
        failures += 1
        if failures == MAX_FAILURES or session.psql.poll() is not None:
            break
    session.close()
    print(f"-- {fresh_claims} claims to be fresh were checked")
    return int(failures > 0 or fresh_claims == 0)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), int(sys.argv[2])))
