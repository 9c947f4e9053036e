"""What users do to a warehouse.  Each action makes its own random choices from its seed."""

from collections.abc import Callable, Iterable, Sequence
from random import Random
from typing import TypeVar

from oracle import days_in
from tables import (
    BAD,
    DAY_TYPES,
    DELETED,
    KEYS,
    Daily,
    Dimension,
    Node,
    Row,
    Rows,
    Source,
    Table,
    Topic,
    Upsert,
    Use,
    Whole,
    Zipper,
    iso,
    on_day,
)
from warehouse import Warehouse

T = TypeVar("T", bound=Table)


class Inapplicable(Exception):
    """The warehouse has nothing that the action could be done to."""


class Actor:
    def __init__(self, warehouse: Warehouse, seed: int) -> None:
        self.warehouse = warehouse
        self.seed = seed
        self.random = Random(seed)
        self.do = warehouse.session.do
        self.today = warehouse.today

    def chance(self, share: float) -> bool:
        return self.random.random() < share

    def pick(self, kind: type[T], fits: Callable[[T], object] = lambda _: True) -> T:
        """The choice stays the same when other tables are left out, which helps to reduce."""
        salt = self.random.random()
        tables = [t for t in self.warehouse.rows if isinstance(t, kind) and fits(t)]
        if not tables:
            raise Inapplicable
        return max(tables, key=lambda table: Random(f"{salt} {table.name}").random())

    def pick_row(self, rows: Sequence[Row]) -> Row:
        if not rows:
            raise Inapplicable
        return self.random.choice(rows)

    def old_day(self) -> int:
        return self.random.randint(-1 if self.chance(0.2) else 0, self.today - 1)

    def new_rows(self, day: int, keys: Iterable[int], share: float = 0.7) -> Rows:
        return tuple(
            Row(
                k,
                self.random.choice((1, 1, 2, 3, 5, DELETED)),
                day,
                day - self.random.choice((0, 0, 1, 2)),
            )
            for k in keys
            if self.chance(share)
        )

    def free_keys(self, source: Source, day: int) -> list[int]:
        return sorted(set(KEYS) - {row.k for row in on_day(self.warehouse.rows[source], day)})

    # Defining

    def add(self, table: Table, *statements: str) -> None:
        for statement in statements:
            self.do(statement)
        self.warehouse.rows = self.warehouse.rows | {table: ()}
        self.disturb()

    def disturb(self) -> None:
        self.warehouse.is_settled = False
        self.warehouse.is_disturbed = True

    def name(self, prefix: str) -> str:
        return f"{prefix}_{self.seed % 10_000}"

    def add_check(self, table: Table) -> None:
        day = table.day_type.as_date
        test = "v < 0" if isinstance(table, Zipper | Whole | Upsert) else f"v < 0 AND {day} = $1"
        test = "v_total < 0" if isinstance(table, Topic) else test
        self.do(
            f"SELECT check_define('{table.name}', 'good', 'SELECT FROM {table.name} WHERE {test}')"
        )

    def add_source(self) -> None:
        source = Source(
            self.name("source"),
            self.random.choice(
                ("plain", "plain", "day", "day", "week", "view", "materialized", "unlogged")
            ),
            self.random.choice(DAY_TYPES),
            self.random.choice(("careful", "careful", "careful", "follow", "freeze")),
        )
        self.add(source, *source.creation())
        rows = tuple(row for day in range(self.today) for row in self.new_rows(day, KEYS))
        self.write(source, lambda: self.insert(source, rows))
        if self.chance(0.25):
            self.add_check(source)

    def add_dimension(self) -> None:
        table = Dimension(self.name("dimension"))
        self.add(
            table, f"CREATE TABLE {table.name} AS SELECT k, 1 AS v FROM generate_series(0, 2) k"
        )
        self.warehouse.look(table)

    def dated_table(self) -> Table:
        return self.pick(Table, lambda t: not isinstance(t, Dimension | Zipper | Topic))

    def random_use(self) -> Use:
        table = self.pick(Table)
        if isinstance(table, Zipper):
            return Use(table, self.random.choice(("history", "history", "current")))
        if isinstance(table, Topic):
            return Use(table, "topic")
        if isinstance(table, Dimension):
            return Use(table, "followed" if Random(self.seed).random() < 0.3 else "lookup")
        if isinstance(table, Upsert | Whole) and self.chance(0.25):
            return Use(table, "lookup")
        shape = self.random.choice(
            ("day", "day", "day", "before", "window", "ahead", "week", "total")
        )
        return Use(table, shape, "ev" if isinstance(table, Source) and self.chance(0.2) else "dt")

    def add_node(self, node: Node, *first: str) -> None:
        self.add(node, *first, node.definition())
        if self.chance(0.3):
            node.has_check = True
            self.add_check(node)
        if self.chance(0.6):
            self.do(f"SELECT check_define('{node.name}', 'trip', 'SELECT WHERE interfere()')")

    def add_daily(self) -> None:
        uses = [self.random_use() for _ in range(self.random.choice((1, 1, 2)))]
        model = Daily(
            self.name("daily"), uses, self.random.choice((None, None, "month", "day")), False
        )
        model.has_first_day = self.chance(0.7) and not model.is_picture
        if self.chance(0.12) and not model.is_picture:
            model.uses.append(Use(model, "before"))
            model.period = None
            self.add_node(model, f"CREATE TABLE {model.name} (k integer, v integer, dt date)")
        else:
            self.add_node(model)

    def add_whole(self) -> None:
        self.add_node(Whole(self.name("whole"), self.dated_table()))

    def add_upsert(self) -> None:
        style = self.random.choice(("latest", "latest", "each day", "deleting", "adding"))
        upsert = Upsert(self.name("upsert"), self.dated_table(), style)
        table = f"CREATE TABLE {upsert.name} (k integer PRIMARY KEY, v integer, dt date)"
        self.add_node(upsert, *[table] * (style == "adding"))

    def add_zipper(self) -> None:
        mode = self.random.choice(("changes", "snapshot"))
        self.add_node(Zipper(self.name("zipper"), self.dated_table(), mode))

    def add_topic(self) -> None:
        self.add_node(Topic(self.name("topic"), self.dated_table()))

    def redefine(self) -> None:
        model = self.pick(Node, lambda node: isinstance(node, Daily | Whole))
        assert isinstance(model, Daily | Whole)
        warehouse, old_bonus, more = self.warehouse, model.bonus, ""
        model.bonus += 1
        if isinstance(model, Daily):
            if self.chance(0.3):
                since = self.old_day()
                more = f", since => '{iso(since)}'"
                for day in range(-3, since):
                    warehouse.oracle.older_bonuses[model, day].add(old_bonus)
                warehouse.thinned.add(model)
            else:
                for day in range(-3, self.today):
                    warehouse.oracle.older_bonuses[model, day].clear()
            if any(use.is_lookup or use.table.past == "freeze" for use in model.uses):
                warehouse.damaged.add(model)
                warehouse.historian.forget(model, {self.today - 1})  # it is built from what is left
            self.do(model.definition(more))
        else:
            warehouse.oracle.note_correction(model, set(), ())
            warehouse.damaged |= {
                reader
                for reader in warehouse.readers(model)
                if isinstance(reader, Daily) and any(use.shape == "total" for use in reader.uses)
            }
            if model.past == "freeze":
                warehouse.thinned.add(model)
            self.do(model.definition())
        self.disturb()

    def define_again(self) -> None:
        node = self.pick(Node)
        self.do(
            node.definition("", "/* the same */ ") if isinstance(node, Daily) else node.definition()
        )

    # Writing to sources

    def finish_slow_write(self) -> None:
        source = self.warehouse.slow_write
        if source is not None:
            self.warehouse.slow_write = None
            ending = self.random.choice(("COMMIT", "COMMIT", "ROLLBACK"))
            self.write(source, lambda: self.do(f"SELECT dblink_exec('slow', '{ending}')"))

    def source(self, fits: Callable[[Source], object] = lambda _: True) -> Source:
        """A source that no open transaction has locked."""
        source = self.pick(Source, fits)
        if source is self.warehouse.slow_write:
            self.finish_slow_write()
        return source

    def write(
        self, source: Source, change: Callable[[], object], corrected: Iterable[int] = ()
    ) -> None:
        before = self.warehouse.rows[source]
        change()
        if source.layout == "materialized":
            self.do(f"REFRESH MATERIALIZED VIEW {source.name}")
        self.warehouse.look(source)
        self.warehouse.note_write(source, before, set(corrected))

    def change(self, source: Source, statement: str) -> None:
        self.write(source, lambda: self.do(statement))

    def make_room(self, source: Source, days: set[int]) -> None:
        for day in sorted(days) if source.is_partitioned else ():
            self.do(f"SELECT partition_create('{source.name}', '{iso(day)}')")

    def insert(self, source: Source, rows: Rows) -> None:
        """By INSERT, COPY, MERGE, or straight into a partition."""
        way, table, days = self.random.randrange(4), source.storage, days_in(rows)
        if not rows:
            return
        self.make_room(source, days)
        if way == 0 and source.is_partitioned and len(days) == 1:
            table = self.partition(source, rows[0].day)
        if way == 1:
            data = "".join(
                "\t".join(r) + "\n" for r in self.warehouse.session.ask(source.select(rows))
            )
            self.do(f"COPY {table} (k, v, dt, ev) FROM STDIN", data + "\\.\n")
        elif way == 2:
            self.do(
                f"MERGE INTO {table} USING ({source.select(rows)}) n ON false"
                " WHEN NOT MATCHED THEN INSERT VALUES (n.k, n.v, n.dt, n.ev)"
            )
        else:
            self.do(f"INSERT INTO {table} {source.select(rows)}")

    def partition(self, source: Source, day: int) -> str:
        return self.warehouse.session.ask(
            f"SELECT partition FROM partition_list('{source.name}')"
            f" WHERE '{iso(day)}' BETWEEN first_day AND last_day"
        )[0][0]

    def add_rows(self, source: Source, day: int, share: float = 0.7) -> None:
        rows = self.new_rows(day, self.free_keys(source, day), share)
        self.write(source, lambda: self.insert(source, rows))

    def where(self, source: Source, row: Row) -> str:
        return f"WHERE k = {row.k} AND {source.day_type.as_date} = '{iso(row.day)}'"

    def late_rows(self) -> None:
        self.add_rows(self.source(), self.old_day())

    def todays_rows(self) -> None:
        self.add_rows(self.source(), self.today, 0.4)

    def slow_rows(self) -> None:
        self.finish_slow_write()
        source, day = self.source(lambda s: s.layout != "materialized"), self.old_day()
        rows = self.new_rows(day, self.free_keys(source, day), 1)
        self.make_room(source, {day})
        zone = self.warehouse.session.ask("SHOW timezone")[0][0]
        self.do(
            f"SELECT dblink_exec('slow', $$BEGIN; SET LOCAL timezone = '{zone}';"
            f" INSERT INTO graph.{source.storage} {source.select(rows)}$$)"
        )
        self.warehouse.slow_write = source
        self.disturb()

    def update(self, value: str = "v + 1") -> None:
        source = self.source()
        row = self.pick_row(self.warehouse.rows[source])
        self.change(source, f"UPDATE {source.storage} SET v = {value} {self.where(source, row)}")

    def spoil(self) -> None:
        source, day = self.source(), self.old_day()
        rows = tuple(
            r._replace(v=BAD) for r in self.new_rows(day, self.free_keys(source, day)[:1], 1)
        )
        self.write(source, lambda: self.insert(source, rows))

    def mend(self) -> None:
        source = self.source(lambda s: any(row.v < 0 for row in self.warehouse.rows[s]))
        self.change(source, f"UPDATE {source.storage} SET v = 4 WHERE v < 0")

    def move_row(self) -> None:
        source, day = self.source(), self.old_day()
        row = self.pick_row(
            [r for r in self.warehouse.rows[source] if r.k in self.free_keys(source, day)]
        )
        self.make_room(source, {day})
        new_day = f"(SELECT dt FROM ({source.select((row._replace(day=day),))}) n)"
        self.change(source, f"UPDATE {source.storage} SET dt = {new_day} {self.where(source, row)}")

    def purge(self) -> None:
        source = self.source()
        row = self.pick_row(self.warehouse.rows[source])
        whole_day = f"WHERE {source.day_type.as_date} = '{iso(row.day)}'"
        where = whole_day if self.chance(0.4) else self.where(source, row)
        self.change(source, f"DELETE FROM {source.storage} {where}")

    def restore(self) -> None:
        """Puts a day back as it was at some earlier run."""
        source = self.source()
        rows = self.warehouse.rows[source]
        earlier = [p.rows[source] for p in self.warehouse.oracle.pictures if source in p.rows]
        lost = self.pick_row(sorted({row for then in earlier for row in then} - set(rows)))
        then = next(then for then in reversed(earlier) if lost in then)
        self.make_room(source, {lost.day})
        self.change(
            source,
            f"DELETE FROM {source.storage} WHERE {source.day_type.as_date} = '{iso(lost.day)}'"
            f" \\; INSERT INTO {source.storage} {source.select(on_day(then, lost.day))}",
        )

    def change_past(self) -> None:
        source, past = self.source(), self.random.choice(("careful", "follow", "follow", "freeze"))
        for table in (source, *self.warehouse.readers(source)):
            self.warehouse.oracle.note_setting(table)
        source.setting = past
        for name in sorted({source.name, source.storage}):
            self.do(f"SELECT source_define('{name}', '{past}')")
        if source in self.warehouse.thinned or len(self.warehouse.oracle.pictures) > 1:
            self.warehouse.damaged.add(source)
        self.warehouse.thinned.add(source)
        self.disturb()

    def truncate(self) -> None:
        source = self.source()
        self.change(source, f"TRUNCATE {source.storage}")

    def overwrite(self) -> None:
        source, day = self.source(lambda s: s.is_partitioned), self.old_day()
        old = on_day(self.warehouse.rows[source], day)
        kept = tuple(row for row in old if self.chance(0.6))
        rows = kept + self.new_rows(day, sorted(set(KEYS) - {row.k for row in kept}), 0.3)
        call = f"SELECT partition_overwrite('{source.name}', $${source.select(rows)}$$, '{iso(day)}', true)"
        self.write(source, lambda: self.do(call), {day})

    def attach(self) -> None:
        """A day's partition is taken off, given more rows, and put back."""
        source = self.source(lambda s: s.layout == "day")
        day = self.pick_row(self.warehouse.rows[source]).day
        part = self.partition(source, day)
        bounds = self.warehouse.session.ask(
            f"SELECT pg_get_expr(relpartbound, oid) FROM pg_class WHERE oid = '{part}'::regclass"
        )[0][0]
        rows = self.new_rows(day, self.free_keys(source, day))
        self.change(
            source,
            f"ALTER TABLE {source.name} DETACH PARTITION {part} \\; INSERT INTO {part} {source.select(rows)}"
            f" \\; ALTER TABLE {source.name} ATTACH PARTITION {part} {bounds}",
        )

    def expire(self) -> None:
        source = self.source()
        keep = self.random.choice((2, 4, 4, 5))
        if source.is_partitioned and self.chance(0.6):
            before, old_end = (
                self.warehouse.rows[source],
                self.warehouse.oracle.pasts[source].old_end,
            )
            self.change(source, f"SELECT partition_retain('{source.name}', {keep}, force => true)")
            # The ledger has these as expired, even if an earlier day is back before the next run.
            gone = days_in(before) - days_in(self.warehouse.rows[source])
            old_end["dt"] = max([old_end["dt"], *(day + 1 for day in gone)])
        elif source.layout == "day":
            part = self.partition(
                source, min(days_in(self.warehouse.rows[source]) or self.pick_row([]))
            )
            self.change(source, f"DROP TABLE {part}")
        else:
            limit = f"{source.day_type.as_date} < '{iso(self.today - keep)}'"
            if source.day_type.has_time and self.chance(0.5):
                limit = f"dt < '{iso(self.today - keep)} 08:00'"
            self.change(source, f"DELETE FROM {source.storage} WHERE {limit}")

    def touch(self) -> None:
        """Changes a source's storage, and none of the rows that its readers see."""
        source = self.source()
        table, way = source.storage, self.random.randrange(6)
        if way == 0:
            self.do(f"UPDATE {table} SET note = repeat('{self.seed % 10}', 1500)")
        elif way <= 3:
            self.do(f"VACUUM ({('FULL', 'FREEZE', 'ANALYZE')[way - 1]}) {table}")
        elif way == 4 or source.layout != "plain":
            self.do(
                f"TRUNCATE {table} \\; INSERT INTO {table} {source.select(self.warehouse.rows[source])}"
            )
        else:
            self.do(f"DROP TABLE {table}")
            for statement in source.creation():
                self.do(statement)
            self.do(f"INSERT INTO {table} {source.select(self.warehouse.rows[source])}")

    def change_dimension(self) -> None:
        table = self.pick(Dimension)
        self.do(f"UPDATE {table.name} SET v = v + 1 WHERE k = {self.random.randrange(3)}")
        self.warehouse.look(table)

    # Touching nodes

    def edit(self) -> None:
        node = self.pick(Node)
        row = self.pick_row(self.warehouse.rows[node])
        value, day = "v", f"{'start_dt' if isinstance(node, Zipper) else 'dt'} = '{iso(row.day)}'"
        if isinstance(node, Topic):
            value, day = "v_total", "true"
        self.do(f"UPDATE {node.name} SET {value} = {value} + 100 WHERE k = {row.k} AND {day}")
        self.note_edit(node, {row.day})
        if isinstance(node, Zipper | Topic):
            self.warehouse.edited.add(node)

    def delete_day(self) -> None:
        """The oldest day then counts as expired, unless it was the only one.  Others are built again."""
        model = self.pick(Daily)
        day = self.pick_row(self.warehouse.rows[model]).day
        self.do(f"DELETE FROM {model.name} WHERE dt = '{iso(day)}'")
        others = days_in(self.warehouse.rows[model]) - {day}
        if not others:
            self.warehouse.oracle.note_emptied(model)
            self.warehouse.refilling.add(model)
        elif day < min(others):
            old_end = self.warehouse.oracle.pasts[model].old_end
            old_end["dt"] = max(old_end["dt"], min(others))
        self.note_edit(model, {day})

    def empty(self) -> None:
        node = self.pick(Node)
        self.do(f"TRUNCATE {node.name}")
        self.warehouse.oracle.note_emptied(node)
        self.warehouse.refilling.add(node)
        self.warehouse.edited.discard(node)
        self.note_edit(node, set(range(-3, self.today + 1)))

    def note_edit(self, node: Node, days: set[int]) -> None:
        self.warehouse.look(node)
        self.warehouse.historian.forget(node, days)
        self.warehouse.oracle.note_correction(node, set(), ())
        self.warehouse.damaged.add(node)
        self.disturb()

    def retain(self) -> None:
        model = self.pick(Daily, lambda model: model.period == "day")
        self.do(f"SELECT partition_retain('{model.name}', 3, force => true)")
        self.warehouse.look(model)

        # Days that were deleted by hand before may now lie at the old end too.
        oracle, left = self.warehouse.oracle, days_in(self.warehouse.rows[model])
        held = {row.day for then in oracle.pictures for row in then.rows.get(model, ())}
        deleted = held - left if model in self.warehouse.damaged else set()
        gone = [day for day in deleted if day < min(left, default=day)]
        oracle.pasts[model].old_end["dt"] = max([self.today - 3, *(day + 1 for day in gone)])
        self.warehouse.historian.forget(model, set(range(-3, self.today - 3)))
        self.warehouse.thinned.add(model)
        self.disturb()

    def accept(self) -> None:
        """An edit to a topic that is accepted would leave nothing to hold it to."""
        node = self.pick(
            Node, lambda n: isinstance(n, Daily | Topic) and n not in self.warehouse.edited
        )
        self.warehouse.run()
        if self.warehouse.is_settled:
            self.do(f"SELECT warehouse_accept('{node.name}')")
            self.warehouse.oracle.accepted[node].append(self.warehouse.oracle.pictures[-1])

    # Running

    def pass_midnight(self) -> None:
        """The day's rows arrive, and the clock goes on to the night after it."""
        for source in self.warehouse.tables(Source):
            assert isinstance(source, Source)
            if source is not self.warehouse.slow_write:
                self.warehouse.hour = 0
                Actor(
                    self.warehouse, Random(f"{self.seed} {source.name}").getrandbits(30)
                ).add_rows(source, self.today)
        if not self.warehouse.is_settled:
            self.warehouse.damaged |= {
                m for m in self.warehouse.tables(Daily) if isinstance(m, Daily) and m.is_picture
            }
        self.warehouse.set_clock(self.today + 1, 2)

    def night(self) -> None:
        self.pass_midnight()
        self.warehouse.run()

    def missed_night(self) -> None:
        self.pass_midnight()
        self.warehouse.is_settled = False

    def run(self) -> None:
        self.warehouse.run()

    def cancelled_run(self) -> None:
        self.warehouse.run(effect="cancel", after=self.random.randint(1, 6))

    def racing_run(self) -> None:
        """A slow transaction commits in the middle of the run."""
        if self.warehouse.slow_write is None:
            self.slow_rows()
        self.warehouse.run(effect="commit", after=self.random.randint(1, 4))

    def noon_run(self) -> None:
        self.warehouse.set_clock(self.today, 12)
        self.warehouse.run(f"CALL warehouse_run('{iso(self.today)}')")

    def partial_run(self) -> None:
        self.warehouse.run(f"CALL warehouse_run(targets => '{{{self.pick(Node).name}}}')")

    def direct_merge(self) -> None:
        node = self.pick(Node, lambda node: isinstance(node, Zipper | Topic) and not node.has_check)
        if isinstance(node, Zipper) and node.mode == "snapshot":
            self.warehouse.oracle.note_merged_again(node, self.today - 1)
        self.warehouse.run(
            f"SELECT {'zip' if isinstance(node, Zipper) else 'topic'}_merge('{node.name}')"
        )

    def forced_run(self) -> None:
        table, day = (
            self.pick(Table, lambda t: isinstance(t, Source | Daily)),
            max(self.old_day(), 0),
        )
        if isinstance(table, Daily) and table.is_picture:
            raise Inapplicable
        self.disturb()
        self.warehouse.run(
            f"CALL warehouse_run('{iso(day)}', rebuild => '{{{table.name}}}', force => true)",
            forced=(table, day),
        )


Action = Callable[[Actor], None]

NEW_NODES: dict[Action, float] = {
    Actor.add_daily: 6,
    Actor.add_whole: 1.5,
    Actor.add_upsert: 2,
    Actor.add_zipper: 2,
    Actor.add_topic: 2,
}

# These lose nothing, so the nodes must come out fresh.
GENTLE: dict[Action, float] = {
    Actor.late_rows: 6,
    Actor.todays_rows: 2,
    Actor.slow_rows: 2,
    Actor.finish_slow_write: 2,
    Actor.update: 4,
    Actor.overwrite: 6,
    Actor.attach: 1,
    Actor.touch: 3,
    Actor.change_dimension: 2,
    Actor.redefine: 2,
    Actor.define_again: 1,
    Actor.spoil: 1,
    Actor.mend: 5,
    **{action: weight / 8 for action, weight in NEW_NODES.items()},
}
RETAINING: dict[Action, float] = {Actor.expire: 4, Actor.touch: 1}
ROUGH: dict[Action, float] = GENTLE | {
    Actor.purge: 5,
    Actor.move_row: 2,
    Actor.restore: 4,
    Actor.change_past: 1,
    Actor.delete_day: 1,
    Actor.expire: 6,
    Actor.truncate: 0.3,
    Actor.edit: 1,
    Actor.empty: 1,
    Actor.retain: 2,
    Actor.accept: 1.5,
    Actor.forced_run: 1.5,
}
RUNS: dict[Action, float] = {
    Actor.night: 9,
    Actor.run: 4,
    Actor.missed_night: 1.5,
    Actor.cancelled_run: 2,
    Actor.racing_run: 1,
    Actor.noon_run: 1.5,
    Actor.partial_run: 1,
    Actor.direct_merge: 1,
}


def random_story(seed: int) -> list[tuple[Action, int]]:
    """The actions that make one graph and live with it, each with a seed of its own."""
    random = Random(seed)

    def some(weights: dict[Action, float], least: int, most: int) -> list[Action]:
        return random.choices(list(weights), list(weights.values()), k=random.randint(least, most))

    story: list[Action] = [Actor.add_source] * random.choice((1, 1, 2))
    story += [Actor.add_dimension] * (random.random() < 0.3)
    story += [*some(NEW_NODES, 3, 6), Actor.run]
    changes = random.choice((GENTLE, GENTLE, RETAINING, ROUGH, ROUGH, ROUGH))
    most_changes = random.choice((2, 3, 6))
    for _ in range(6):
        story += some(changes, 0, most_changes) + (
            [Actor.night] if changes is RETAINING else some(RUNS, 1, 1)
        )
    story += [Actor.finish_slow_write, Actor.mend, Actor.night]
    seeds = random.sample(range(10_000), len(story))
    return [(action, seed * 10_000 + own) for action, own in zip(story, seeds)]
