"""What each node must hold if it says that it is fresh.

The oracle starts from the sources' rows, and works out each node from the ideal
rows of its inputs, never from what those nodes hold.  The promise has exceptions:
expired and frozen days stay as they were read, lookups as they were when a day
was built, and zippers and upserts keep rows that have left their source.  For
these the oracle keeps a picture of every table after each run.  Where it cannot
know whether a node has read some rows, as after a cancelled run, it allows both.
"""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, groupby, product
from typing import TypeVar

from session import Session
from tables import (
    DELETED,
    FAR,
    KEYS,
    Daily,
    Derived,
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
    day_of,
    iso,
    on_day,
)

Contents = dict[Table, Rows]
T = TypeVar("T")


@dataclass
class Picture:
    """All tables at one moment."""

    tick: int
    today: int
    rows: Contents
    up_to_date: set[Table] = field(default_factory=set)  # what a run had just made fresh

    @property
    def is_complete(self) -> bool:
        return all(table in self.up_to_date for table in self.rows if isinstance(table, Node))


@dataclass
class Past:
    """What has happened to the old days of one table."""

    # Earlier days have vanished, by each day column.
    old_end: dict[str, int] = field(default_factory=lambda: defaultdict(lambda: -FAR))
    corrections: dict[int, tuple[int, Rows]] = field(default_factory=dict)  # tick and new rows
    last_correction: int = -1
    was_emptied: bool = False
    earlier_settings: set[str] = field(default_factory=set)
    last_setting: int = -1  # the tick of the last source_define that changed it


def days_in(rows: Rows, column: str = "dt") -> set[int]:
    return {day_of(row, column) for row in rows}


def combinations(choices: list[list[tuple[T, ...]]]) -> Iterator[tuple[T, ...]]:
    """Each way to take one of each list, joined together."""
    return (tuple(chain(*parts)) for parts in product(*choices))


def preferring(held: Rows, right: Iterator[Rows]) -> Rows:
    """What is held if that is one of the right results, and otherwise the first of them."""
    first = next(right)
    return held if held == first or held in right else first


def zipped(rows: Rows, snapshot_days: set[int] | None) -> Rows:
    versions: list[Row] = []
    for k in {row.k for row in rows}:
        values = {row.day: row.v for row in rows if row.k == k}
        days = sorted(values if snapshot_days is None else snapshot_days)
        starts = [(next(run), v) for v, run in groupby(days, values.get)]
        ends = [day - 1 for day, _ in starts[1:]] + [FAR]
        versions += [Row(k, v, day, end) for (day, v), end in zip(starts, ends) if v is not None]
    return tuple(sorted(versions))


def upserted(rows: Rows, style: str) -> Rows:
    table: dict[object, Row] = {}
    for row in sorted(rows, key=lambda row: row.day):
        key = (row.k, row.day) if style == "each day" else row.k
        before = table.pop(key, Row(0, 0, 0)).v
        if style != "deleting" or row.v != DELETED:
            table[key] = Row(row.k, row.v + before * (style == "adding"), row.day)
    return tuple(sorted(table.values()))


def accumulated(node: Derived, rows: Rows, days: set[int]) -> Rows:
    if isinstance(node, Zipper):
        return zipped(rows, days if node.mode == "snapshot" else None)
    assert isinstance(node, Upsert)
    return upserted(rows, node.style)


def summed(rows: Rows, day: int) -> Rows:
    """A topic's total, its sum over three days and its count of active days, as one value."""
    totals: dict[int, int] = defaultdict(int)
    for row in rows:
        if row.day <= day:
            totals[row.k] += row.v * (1 + (row.day > day - 3)) + (row.v != 0)
    return tuple(sorted(Row(k, v, 0) for k, v in totals.items()))


class Oracle:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.tick = 0
        self.pictures: list[Picture] = []
        self.pasts: dict[Table, Past] = defaultdict(Past)
        self.answers: dict[tuple[object, ...], Rows] = {}

        # The values that a zipper or upsert may have for a day and key; None is no row.
        self.taken: dict[Table, dict[tuple[int, int], set[int | None]]] = defaultdict(dict)
        # Since when a topic's days, and a daily model's, have been as they are.
        self.read_since: dict[tuple[Table, int], int] = defaultdict(int)
        self.older_bonuses: dict[tuple[Table, int], set[int]] = defaultdict(set)
        self.accepted: dict[Table, list[Picture]] = defaultdict(list)
        self.topic_inputs: Contents = {}
        self.other_topic_inputs: dict[Table, Iterator[Rows]] = {}  # with the same totals

    def note_correction(self, table: Table, days: set[int], rows: Rows) -> None:
        self.tick += 1
        self.pasts[table].last_correction = self.tick
        for day in days:
            self.pasts[table].corrections[day] = (self.tick, on_day(rows, day))

    def note_setting(self, table: Table) -> None:
        """Call it before a change of "past"."""
        self.tick += 1
        self.pasts[table].earlier_settings.add(table.past)
        self.pasts[table].last_setting = self.tick

    def may_be_frozen(self, table: Table) -> bool:
        """A table model takes over a new setting only when it is next built."""
        lags = isinstance(table, Whole) and "freeze" in self.pasts[table].earlier_settings
        return lags or table.past == "freeze"

    def note_force(self, table: Table, day: int, now: Picture) -> None:
        """Force makes a correction of a day as it is, but need not wipe one that has expired."""
        may_have_expired = day < self.old_end(table, "dt", now) + table.day_type.has_time
        self.note_correction(
            table, {day}, (Row(-1, 0, day),) if may_have_expired else now.rows[table]
        )

    def is_corrected(self, table: Table, day: int, rows: Rows, since: int) -> bool:
        """Whether the day is as a correction left it that came after this tick."""
        tick, corrected = self.pasts[table].corrections.get(day, (-1, ()))
        return tick > since and corrected == on_day(rows, day)

    def old_end(self, table: Table, column: str, now: Picture) -> int:
        """A daily model's days expire by retention, or if it was emptied and cannot build them."""
        known = self.pasts[table].old_end[column]
        if isinstance(table, Daily) and self.pasts[table].was_emptied:
            return max(known, min(days_in(now.rows[table]), default=known))
        if not isinstance(table, Source | Whole):
            return known

        left = days_in(now.rows[table], column)
        if not left:
            return now.today + 1

        # Rows that arrive before all that was read do not move the old end.
        old_end = max(known, min(left))
        for then in reversed([p for p in self.pictures if table in p.rows] or [now]):
            read = {day for day in days_in(then.rows[table], column) if day >= known}
            old_end = max(old_end, min(read & left, default=max(read, default=-FAR) + 1))
            if then.is_complete:
                break
        return old_end

    def has_expired(self, table: Table, column: str, day: int, then: Picture, now: Picture) -> bool:
        """Whether the day has lost rows since "then" in a way that leaves its readers fresh."""
        before, left = (on_day(p.rows.get(table, ()), day, column) for p in (then, now))
        if len(left) >= len(before):
            return False
        if column == "dt" and self.is_corrected(table, day, now.rows[table], then.tick):
            return False
        if isinstance(table, Whole) and self.has_expired(table.source, column, day, then, now):
            return True
        old_end = self.old_end(table, "dt", now)
        if not left and day < self.old_end(table, column, now):
            return True

        # It may have lost its earliest times, or its rows in an expired partition.
        if column == "dt":
            partly = table.day_type.has_time and 0 < len(left) and left[0].k > before[0].k
            partly = day <= old_end and (partly or (table.day_type.has_time and day < old_end))
        else:
            partly = any(row.day <= old_end and row not in left for row in before)
        seen = (
            on_day(picture.rows[table], day, column)
            for picture in self.pictures
            if picture.tick > then.tick and picture.is_complete
        )
        return partly and all(set(left) <= set(rows) for rows in seen if len(rows) < len(before))

    def stays_as_read(
        self, table: Table, column: str, day: int, then: Picture, now: Picture
    ) -> bool:
        if self.may_be_frozen(table) and day < then.today:
            return column != "dt" or not self.is_corrected(table, day, now.rows[table], then.tick)
        return self.has_expired(table, column, day, then, now)

    def rows_read(self, use: Use, day: int, contents: Contents) -> Rows:
        """Only what can matter, so that most days' answers can be remembered."""
        rows, days = contents.get(use.table, ()), use.days(day)
        if use.shape == "topic":
            return summed(self.topic_inputs[use.table], day)
        if use.shape == "history":
            return tuple(r._replace(other=day) for r in rows if r.day <= day <= r.other)
        return tuple(sorted(row for row in rows if day_of(row, use.column) in days))

    def rows_as_built(
        self, use: Use, day: int, ideal: Contents, then: Picture, now: Picture
    ) -> Rows:
        """The ideal rows, but for those that stay as they were at an earlier run."""
        rows, earlier = self.rows_read(use, day, ideal), self.rows_read(use, day, then.rows)
        if use.is_lookup:
            return earlier if then.today > day else rows
        if isinstance(use.table, Zipper | Topic):
            return rows
        if self.may_be_frozen(use.table) and then.today > day:
            then = replace(then, today=FAR)  # what it read of later days is frozen too
        kept = {
            input_day
            for input_day in days_in(rows + earlier, use.column)
            if self.stays_as_read(use.table, use.column, input_day, then, now)
        }
        mixed = [r for r in rows if day_of(r, use.column) not in kept]
        return tuple(sorted(mixed + [r for r in earlier if day_of(r, use.column) in kept]))

    def answer(self, model: Daily, bonus: int, day: int, inputs: list[Rows]) -> Rows:
        """The model's query in plain SQL, over these rows in place of its tables."""
        key = (model, bonus, day, *inputs)
        if key not in self.answers:
            query = model.query(bonus, inputs).replace("$1", f"date '{iso(day)}'")
            found = self.session.ask(query) if any(inputs) else []
            self.answers[key] = tuple(sorted(Row(int(k), int(v), day) for k, v in found))
        return self.answers[key]

    def is_accepted(self, model: Daily, day: int, now: Picture) -> bool:
        """Whether the day and its inputs are as they were when they were accepted."""
        return any(
            on_day(then.rows[model], day) == on_day(now.rows[model], day)
            and day < then.today
            and all(
                self.rows_as_built(use, day, now.rows, then, now)
                == self.rows_read(use, day, then.rows)
                for use in model.uses
            )
            for then in self.accepted[model]
        )

    def right_answers(
        self, model: Daily, day: int, ideal: Contents, now: Picture
    ) -> Iterator[Rows]:
        """What the day may hold.  The first is what building it now would give."""
        held = now.rows[model]
        bonuses = [model.bonus, *self.older_bonuses[model, day]]
        inputs = [self.rows_read(use, day, ideal) for use in model.uses]
        yield from (self.answer(model, bonus, day, inputs) for bonus in bonuses)

        starts_later = not model.has_first_day and day < min(days_in(held), default=now.today)
        is_past_picture = model.is_picture and day < now.today - 1
        if starts_later or is_past_picture or day < self.pasts[model].old_end["dt"]:
            yield ()
        if self.is_accepted(model, day, now):
            yield on_day(held, day)
        for then in self.pictures_since(model, day):
            inputs = [self.rows_as_built(use, day, ideal, then, now) for use in model.uses]
            yield from (self.answer(model, bonus, day, inputs) for bonus in bonuses)

        # A topic's totals may not tell which rows it has read.
        for topic in (use.table for use in model.uses if use.shape == "topic"):
            for rows in self.other_topic_inputs[topic]:
                self.topic_inputs[topic] = rows
                yield from self.right_answers(model, day, ideal, now)

    def ideal_daily(self, model: Daily, through: int, ideal: Contents, now: Picture) -> Rows:
        first = 0 if model.has_first_day else min([0, *days_in(now.rows[model])])
        ideal[model] = ()
        for day in range(first, through + 1):
            held = on_day(now.rows[model], day)
            ideal[model] += preferring(held, self.right_answers(model, day, ideal, now))
        return tuple(sorted(ideal[model]))

    def pictures_since(self, node: Table, day: int) -> list[Picture]:
        """Those of the runs in which the node may have read the day as it now has it."""
        return [p for p in self.pictures if p.tick >= self.read_since[node, day] and node in p.rows]

    def topic_readings(self, topic: Topic, day: int, ideal: Contents, now: Picture) -> list[Rows]:
        """The rows that the topic may have for a day of its source."""
        source = topic.source
        is_accepted = any(
            on_day(then.rows[source], day) == on_day(now.rows[source], day)
            or self.stays_as_read(source, "dt", day, then, now)
            for then in self.accepted[topic]
            if day < then.today
        )
        readings = [
            on_day(then.rows[source], day)
            for then in (self.pictures if is_accepted else self.pictures_since(topic, day))
            if topic in then.rows
            and (is_accepted or self.stays_as_read(source, "dt", day, then, now))
        ]
        return list(dict.fromkeys([*readings, on_day(ideal[source], day)]))

    def may_keep(self, node: Derived, k: int, day: int, ideal: Contents, now: Picture) -> bool:
        """Whether a row that has left a zipper's or an upsert's input is not retracted."""
        source = node.source
        if isinstance(source, Upsert):
            first_held = min(days_in(now.rows[source]), default=-FAR)
            has_expired = self.pasts[source].was_emptied and day < first_held
            return source.style != "each day" or has_expired
        if isinstance(source, Daily):
            is_hole = source.is_picture and not on_day(now.rows[source], day)
            return is_hole or day < self.pasts[source].old_end["dt"]
        if isinstance(source, Whole):
            origin = next(t for t in source.upstream() if not isinstance(t, Whole))
            if not isinstance(origin, Source) or day <= self.old_end(source, "dt", now):
                return True

            # Only what a table model changes in following a correction is one.
            read = [on_day(p.rows[source], day) for p in self.pictures_since(node, day)[:1]]
            if read == [on_day(now.rows[source], day)]:
                return True
            source = origin
        if self.is_corrected(source, day, now.rows[source], self.read_since[node, day]):
            return False
        expiring = day < self.old_end(source, "dt", now) + source.day_type.has_time

        # 'follow' finds a row that went under an earlier setting only if none took its place.
        counts = [len(on_day(p.rows.get(source, ()), day)) for p in self.pictures]
        is_refilled = len(on_day(now.rows[source], day)) >= max(counts, default=0)
        lags = (isinstance(node.source, Whole) or is_refilled) and self.pasts[
            source
        ].earlier_settings
        return source.past != "follow" or expiring or bool(lags)

    def may_retract(self, node: Derived, day: int, now: Picture) -> bool:
        source = node.source
        if isinstance(node, Upsert) and node.style == "adding":
            # It can only be replayed from the start, which it is unless a day has fewer rows.
            counts = [len(on_day(p.rows[source], day)) for p in self.pictures_since(node, day)]
            if counts and len(on_day(now.rows[source], day)) >= min(counts):
                return True
        corrected_at = self.pasts[source].corrections.get(day, (-1, ()))[0]
        return (
            not isinstance(source, Source)
            or "follow" in {source.past, *self.pasts[source].earlier_settings}
            or corrected_at > self.read_since[node, day]
            or self.read_since[node, day] == 0
        )

    def remnants(self, node: Derived, ideal: Contents, now: Picture) -> list[list[Rows]]:
        """For each row that it may have taken and that is gone now, what may be left of it."""
        present = {(row.day, row.k) for row in ideal[node.source]}
        return [
            [(Row(k, v, day),) for v in values if v is not None]
            + [()] * (None in values or self.may_retract(node, day, now))
            for (day, k), values in self.taken[node].items()
            if (day, k) not in present and self.may_keep(node, k, day, ideal, now)
        ]

    def is_left_of_expired_day(self, node: Derived, row: Row, now: Picture) -> bool:
        """Such a row of a table model may stay as it was read, though its query has changed."""
        return (
            isinstance(node.source, Whole)
            and (row.day, row.k) in self.taken[node]
            and any(self.has_expired(node.source, "dt", row.day, p, now) for p in self.pictures)
        )

    def ideal_accumulated(self, node: Derived, through: int, ideal: Contents, now: Picture) -> Rows:
        """Keys are independent, but for which of a snapshot's days are gaps."""
        rows = tuple(row._replace(other=0) for row in ideal[node.source] if row.day <= through)
        remnants = [r for r in self.remnants(node, ideal, now) if r[0][0].day <= through]
        for row in [row for row in rows if self.is_left_of_expired_day(node, row, now)]:
            rows = tuple(other for other in rows if other != row)
            values = self.taken[node][row.day, row.k] | {row.v}
            remnants.append([(row._replace(v=v),) for v in values if v is not None])
        doubtful = {r[0][0].day for r in remnants} - days_in(rows)
        doubtful -= {r[0][0].day for r in remnants if () not in r}
        if not isinstance(node, Zipper) or node.mode != "snapshot":
            doubtful = set()

        def for_key(k: int, gaps: set[int]) -> Rows:
            days = (days_in(rows) | {r[0][0].day for r in remnants}) - gaps
            choices = [[tuple(row for row in rows if row.k == k)]]
            choices += [r for r in remnants if r[0][0].k == k and r[0][0].day in days]
            held = tuple(row for row in now.rows[node] if row.k == k)
            return preferring(held, (accumulated(node, r, days) for r in combinations(choices)))

        gap_choices: list[list[tuple[int, ...]]] = [[(), (day,)] for day in doubtful]
        return preferring(
            now.rows[node],
            (
                tuple(chain(*(for_key(k, set(gaps)) for k in KEYS)))
                for gaps in combinations(gap_choices)
            ),
        )

    def ideal_topic(self, topic: Topic, through: int, ideal: Contents, now: Picture) -> Rows:
        choices = [self.topic_readings(topic, day, ideal, now) for day in range(-3, through + 1)]
        matches = (r for r in combinations(choices) if summed(r, through) == now.rows[topic])
        self.topic_inputs[topic] = next(matches, ideal[topic.source])
        self.other_topic_inputs[topic] = matches
        return summed(self.topic_inputs[topic], through)

    def ideal_contents(
        self, now: Picture, wanted: set[Table], newest: dict[Table, int]
    ) -> Contents:
        """A node that was built for today is held to today's rows too."""
        ideal: Contents = {}
        for table in (table for table in now.rows if table in wanted):
            through = max(now.today - 1, newest.get(table, -FAR))
            if isinstance(table, Daily):
                ideal[table] = self.ideal_daily(table, through, ideal, now)
            elif isinstance(table, Whole):
                ideal[table] = tuple(
                    Row(r.k, r.v + table.bonus, r.day) for r in ideal[table.source]
                )
            elif isinstance(table, Topic):
                ideal[table] = self.ideal_topic(table, through, ideal, now)
            elif isinstance(table, Derived):
                ideal[table] = self.ideal_accumulated(table, through, ideal, now)
            else:
                ideal[table] = now.rows[table]
        return ideal

    def note_taken(self, node: Derived, picture: Picture, surely: bool) -> None:
        taken = self.taken[node]
        rows = {(row.day, row.k): row.v for row in picture.rows[node.source]}
        for (day, k), values in list(taken.items()):
            if (day, k) in rows:
                continue
            if surely and not self.may_keep(node, k, day, picture.rows, picture):
                del taken[day, k]
            elif self.may_retract(node, day, picture):
                values.add(None)
        for (day, k), v in rows.items():
            may_stay = self.is_left_of_expired_day(node, Row(k, v, day), picture)
            if surely and day < picture.today and not may_stay:
                taken[day, k] = {v}
            else:
                taken.setdefault((day, k), {None}).add(v)
        for day in range(-3, picture.today) if surely else ():
            self.read_since[node, day] = picture.tick

    def note_summed(self, topic: Topic, picture: Picture) -> None:
        for day in range(-3, picture.today):
            earlier = self.pictures_since(topic, day)
            if not any(self.stays_as_read(topic.source, "dt", day, p, picture) for p in earlier):
                self.read_since[topic, day] = picture.tick

    def note_run(self, today: int, rows: Contents, up_to_date: set[Table]) -> Picture:
        """Nodes may have read these rows; those that are up to date have."""
        self.tick += 1
        before = self.pictures[-1].rows if self.pictures else {}
        picture = Picture(self.tick, today, rows, up_to_date)
        for table in rows:
            for column in ("dt", "ev"):
                self.pasts[table].old_end[column] = self.old_end(table, column, picture)
            if isinstance(table, Zipper | Upsert):
                self.note_taken(table, picture, table in up_to_date)
            elif isinstance(table, Topic) and table in up_to_date and not self.accepted[table]:
                self.note_summed(table, picture)
            elif isinstance(table, Daily):
                for row in set(rows[table]) ^ set(before.get(table, ())):
                    self.read_since[table, row.day] = picture.tick
        self.pictures.append(picture)
        return picture

    def note_merged_again(self, zipper: Zipper, day: int) -> None:
        """A direct call takes the snapshot of its day as it is now, which retracts what that lacks."""
        for (taken_on, _), values in self.taken[zipper].items():
            if taken_on == day:
                values.add(None)

    def note_emptied(self, node: Node) -> None:
        self.pasts[node].was_emptied = True
        for values in self.taken[node].values():
            values.add(None)
