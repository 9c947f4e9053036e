"""One random graph in the database, and the checks that go with every run of it."""

from dataclasses import dataclass
from datetime import date

from history import Historian
from oracle import Contents, Oracle, Picture, days_in
from session import Session, SqlError
from tables import (
    BAD,
    DAY_ZERO,
    Daily,
    Derived,
    Node,
    Row,
    Rows,
    Source,
    Table,
    Upsert,
    Whole,
    Zipper,
    iso,
    on_day,
)

FIRST_TODAY = 4
CANCELLED = "57014"


class Fault(Exception):
    """The extension broke a promise.  Faults of one kind are alike enough to be reduced together."""

    def __init__(self, kind: str, detail: str) -> None:
        super().__init__(f"{kind}: {detail}")
        self.kind = kind


@dataclass
class Status:
    state: str
    newest_day: int | None
    detail: str


def day_number(text: str) -> int:
    return (date.fromisoformat(text) - DAY_ZERO).days if text else 0


def newest_days(status: dict[Table, Status]) -> dict[Table, int]:
    return {node: s.newest_day for node, s in status.items() if s.newest_day is not None}


def shown(rows: set[Row]) -> str:
    return ", ".join(f"({r.k}, {r.v}, {iso(r.day)[5:]})" for r in sorted(rows)) or "none"


class Warehouse:
    def __init__(self, session: Session, has_workers: bool) -> None:
        self.session = session
        self.has_workers = has_workers
        self.oracle = Oracle(session)
        self.historian = Historian(self.oracle)
        self.rows: Contents = {}  # of each table, after its inputs
        self.today = FIRST_TODAY
        self.hour = 0
        self.slow_write: Source | None = None  # what an open transaction has written to
        self.is_settled = False  # nothing has happened since a run that went well
        self.fresh_claims = 0

        # Why nodes may be kept.  Readers of a damaged table may be; those of a table
        # whose days have gone only if something else disturbs the routine.
        self.damaged: set[Table] = set()
        self.thinned: set[Table] = set()
        self.is_disturbed = False
        self.refilling: set[Table] = set()
        self.edited: set[Table] = set()  # zippers and topics whose history is partly a user's

    def tables(self, kind: type = Table) -> list[Table]:
        return [table for table in self.rows if isinstance(table, kind)]

    def readers(self, table: Table) -> list[Table]:
        """The nodes that depend on the table, however far down."""
        return [
            node for node in self.tables(Node) if node is not table and table in node.upstream()
        ]

    def set_clock(self, today: int, hour: int) -> None:
        if (today, hour) > (self.today, self.hour):
            self.today, self.hour = today, hour
            self.session.do(f"SELECT set_clock('{iso(today)} {hour:02}:00')")

    def look(self, *tables: Table) -> None:
        """Reads what these tables hold, or what all do."""
        tables = tables or tuple(self.rows)
        found: list[list[Row]] = [[] for _ in tables]
        parts = (f"SELECT {i}, {t.columns()} FROM {t.name}" for i, t in enumerate(tables))
        for i, k, v, day, other in self.session.ask(" UNION ALL ".join(parts)):
            found[int(i)].append(Row(int(k), int(v or BAD), day_number(day), day_number(other)))
        self.rows = self.rows | {table: tuple(sorted(rows)) for table, rows in zip(tables, found)}

    def status(self) -> dict[Table, Status]:
        by_name = {table.name: table for table in self.rows}
        return {
            by_name[name]: Status(state, day_number(newest) if newest else None, "|".join(detail))
            for name, state, newest, *detail in self.session.ask(
                "SELECT target, state, newest_day, translate(detail, E'\\n', ' ')"
                " FROM warehouse_catalog.status"
            )
        }

    def check_fresh(self, status: dict[Table, Status]) -> None:
        fresh = [node for node in self.tables(Node) if status[node].state == "fresh"]
        ideal = self.oracle.ideal_contents(
            Picture(self.oracle.tick + 1, self.today, self.rows),
            {table for node in fresh for table in node.upstream()},
            newest_days(status),
        )
        self.fresh_claims += len(fresh)
        for node in fresh:
            held, right = set(self.rows[node]), set(ideal[node])
            if self.rows[node] != ideal[node]:
                raise Fault(
                    f"{type(node).__name__} is fresh but wrong",
                    f"{node.name} has {shown(held - right)} and lacks {shown(right - held)}",
                )

    def check_bad_rows(self, before: Contents) -> None:
        for node in self.tables(Node):
            assert isinstance(node, Node)
            new_rows = set(self.rows[node]) - set(before[node])
            if node.has_check and any(row.v < 0 for row in new_rows):
                raise Fault("a check let rows pass", f"{node.name} has {shown(new_rows)}")

    def has_bad_rows(self) -> bool:
        return any(row.v < 0 for rows in self.rows.values() for row in rows)

    def may_be_kept(self, node: Table) -> bool:
        upstream = set(node.upstream())
        reaches_far = any(
            use.shape in ("total", "week") or use.column != "dt"
            for model in upstream
            if isinstance(model, Daily)
            for use in model.uses
        )
        if upstream & self.thinned and (self.is_disturbed or reaches_far):
            return True
        return bool(upstream & self.damaged) or any(map(self.lacks_snapshot, upstream))

    def lacks_snapshot(self, table: Table) -> bool:
        """A guard refuses an empty snapshot, until a later day makes it a gap."""
        if not isinstance(table, Zipper) or table.mode != "snapshot":
            return False
        newest = max(days_in(self.rows[table.source]), default=-1)
        return not on_day(self.rows[table.source], self.today - 1) or newest < self.today - (
            self.hour < 12
        )

    def note_losses(self) -> None:
        """What a run does to one node may be a loss to the next."""
        for node in self.tables(Derived):
            assert isinstance(node, Derived)
            rows, old_end = self.rows[node.source], self.oracle.pasts[node].old_end["dt"]
            if isinstance(node, Whole) and not rows and self.rows[node]:
                self.damaged.add(node)  # a guard keeps it from being emptied
            if isinstance(node, Whole) and min(days_in(rows), default=0) > old_end > -100:
                self.thinned.add(node)
                self.is_disturbed |= node.source not in self.thinned
            if isinstance(node, Upsert) and node.style != "each day":
                # Rows that move on are gone for those who accumulate them.
                self.thinned |= {r for r in self.readers(node) if isinstance(r, Zipper | Upsert)}

    def count_steps(self) -> int:
        return int(self.session.ask("SELECT count(*) FROM warehouse_catalog.runs")[0][0])

    def attempt(self, call: str) -> SqlError | None:
        try:
            self.session.do(call)
        except SqlError as error:
            if error.state.startswith("XX"):
                raise
            return error
        return None

    def check_all_done(self, status: dict[Table, Status], error: SqlError | None) -> None:
        """After a plain run, only a loss or a bad row excuses a node that is not fresh."""
        if self.has_bad_rows():
            return
        for node in self.tables(Node):
            if status[node].state != "fresh" and not self.may_be_kept(node):
                raise Fault(
                    f"{type(node).__name__} is {status[node].state}, though nothing was lost",
                    f"{node.name}: {status[node].detail} ({error})",
                )
        if error is not None:
            if not any(map(self.may_be_kept, self.rows)):
                raise Fault("a run failed", str(error))
            return
        for node in self.tables(Node):
            if status[node].state not in ("fresh", "kept"):
                raise Fault(
                    f"{type(node).__name__} is {status[node].state} after a run that went well",
                    f"{node.name}: {status[node].detail}",
                )

    def check_nothing_left(self) -> None:
        before, steps = self.rows, self.count_steps()
        self.session.do("CALL warehouse_run()")
        self.look()
        if self.rows != before or self.count_steps() != steps:
            last = self.session.ask(
                "SELECT target, day, outcome, reason FROM warehouse_catalog.runs"
                " ORDER BY started_at DESC LIMIT 1"
            )
            raise Fault("a second run did something", " ".join(last[0]))

    def run(
        self,
        call: str = "",
        effect: str = "",
        after: int = 0,
        forced: tuple[Table, int] | None = None,
    ) -> None:
        """Makes the call, by default a plain run.  The effect sets in after so many checks."""
        self.check_fresh(self.status())
        before = self.rows
        if forced:
            self.oracle.note_force(*forced, Picture(self.oracle.tick, self.today, before))
            self.historian.forget(forced[0], {forced[1]})
        if effect:
            self.session.do(f"SELECT arm({after}, '{effect}')")
        workers = "workers => 2" if self.has_workers and not effect else ""
        error = self.attempt(call or f"CALL warehouse_run({workers})")
        if effect:
            self.session.do("SELECT arm(-1, '')")
        is_racing = effect == "commit" and self.slow_write is not None
        if is_racing:
            self.session.do("SELECT dblink_exec('slow', 'COMMIT', false)")
        self.look()
        self.note_losses()
        status = self.status()

        is_plain = not call and not is_racing and (error is None or error.state != CANCELLED)
        went_well = is_plain and error is None and not self.has_bad_rows()
        now = Picture(self.oracle.tick + 1, self.today, self.rows)
        spared = self.refilling | self.edited | ({forced[0]} if forced else set())
        for fault in (
            self.historian.faults(before, now, newest_days(status), spared) if not is_racing else ()
        ):
            raise Fault("history was lost", fault)
        self.check_bad_rows(before)

        if is_racing:
            assert self.slow_write
            self.oracle.note_run(
                self.today, self.rows | {self.slow_write: before[self.slow_write]}, set()
            )
            self.slow_write = None
        fresh = {node for node, s in status.items() if went_well and s.state == "fresh"}
        self.historian.note_run(
            before, self.oracle.note_run(self.today, self.rows, fresh), not is_racing
        )
        self.check_fresh(status)
        if is_plain:
            self.check_all_done(status, error)
        if went_well:
            self.refilling.clear()
            self.check_nothing_left()
        self.is_settled = went_well
        self.is_disturbed = (self.is_disturbed or not went_well) and bool(self.thinned)

    def note_write(self, source: Source, before: Rows, corrected: set[int]) -> None:
        """Works out from the rows alone whether a write may excuse readers from being fresh."""
        after = self.rows[source]
        if corrected:
            self.oracle.note_correction(source, corrected, after)
        changed = set(before) ^ set(after)
        by_hand = {row for row in changed if row.day not in corrected}
        old_end = min(days_in(after), default=self.today + 1)
        expired = {row for row in by_hand if row.day < old_end}
        if (
            expired
            or (by_hand and source.past == "freeze")
            or any(row.day <= old_end and row not in after for row in by_hand)
        ):
            self.thinned.add(source)
        if any(row.day < self.today - 1 for row in changed - expired) or (
            expired and (not self.is_settled or old_end > self.today - 4)
        ):
            self.is_disturbed = True
        self.is_disturbed |= bool(changed - expired) and self.hour > 0

        has_total = any(
            use.shape == "total"
            for model in self.readers(source)
            if isinstance(model, Daily)
            for use in model.uses
        )
        for column in ("dt", "ev") if source.past == "careful" else ():
            for day in days_in(tuple(by_hand - expired), column):
                gained = len(on_day(after, day, column)) - len(on_day(before, day, column))
                if gained < 0 or (gained == 0 and has_total):
                    self.damaged.add(source)
        self.is_settled &= not changed - expired or all(r.day >= self.today - 1 for r in changed)
