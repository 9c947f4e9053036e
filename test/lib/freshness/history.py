"""Finds history that a run has destroyed, whatever state the nodes claim."""

from collections.abc import Iterator

from oracle import Oracle, Picture, combinations, days_in, summed
from tables import (
    KEYS,
    Daily,
    Node,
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


def values(rows: Rows) -> list[tuple[int, int]]:
    return sorted((row.k, row.v) for row in rows)


class Historian:
    def __init__(self, oracle: Oracle) -> None:
        self.oracle = oracle
        # The run that last changed each day of a daily model, unless a user has since.
        self.built: dict[tuple[Table, int], Picture] = {}

    def is_lost(self, use: Use, day: int, then: Picture, now: Picture) -> bool:
        """Whether an input day surely no longer has all that was read of it at a run."""
        table, column = use.table, use.column
        before, left = (on_day(p.rows[table], day, column) for p in (then, now))
        if isinstance(table, Daily):
            past = self.oracle.pasts[table]
            was_forced = past.corrections.get(day, (-1, ()))[0] > then.tick
            return bool(before) and not left and day < past.old_end["dt"] and not was_forced
        chain = [table, table.source] if isinstance(table, Whole) else [table]
        if day >= then.today or not before or not isinstance(chain[-1], Source):
            return False

        # A correction through a model or another column cannot be pinned to a day.
        pasts = [self.oracle.pasts[each] for each in chain]
        if (column != "dt" or len(chain) > 1) and any(p.last_correction > then.tick for p in pasts):
            return False
        if any(p.last_setting > (then.tick if len(chain) == 1 else -1) for p in pasts):
            return False
        corrected_at, corrected = pasts[0].corrections.get(day, (-1, ()))
        if corrected_at > then.tick:
            seen = [p for p in self.oracle.pictures if then.tick <= p.tick < corrected_at]
            corrected = tuple(row for row in corrected if row.k in KEYS)  # see note_force()
            counts = [len(corrected), *(len(on_day(p.rows[table], day)) for p in seen)]
            return table.past != "follow" and len(left) < min(counts)

        if table.past == "follow":
            # It may have been followed to fewer rows, or to none, before it expired.
            latest = on_day(self.oracle.pictures[-1].rows[table], day, column)
            return bool(latest) and day < min(days_in(now.rows[table], column), default=now.today)
        if table.past == "freeze" or use.shape == "total":
            is_new = table.past != "freeze" and len(left) > len(before)
            return (
                values(left) != values(before)
                and not is_new
                and (
                    table.past == "freeze"
                    or len(left) < len(before)
                    or self.never_grew(use, day, then)
                )
            )
        return len(left) < len(before)

    def never_grew(self, use: Use, day: int, then: Picture) -> bool:
        seen = (p for p in self.oracle.pictures if p.tick >= then.tick)
        return len({len(on_day(p.rows[use.table], day, use.column)) for p in seen}) == 1

    def reason_to_stay(self, model: Daily, day: int, now: Picture) -> str | None:
        then = self.built.get((model, day))
        if model.is_picture and day < now.today - 1:
            return "it is a picture of the present"
        if then is None or day >= then.today:
            return None
        for use in model.uses:
            if use.is_lookup or isinstance(use.table, Zipper | Topic):
                continue
            for input_day in days_in(then.rows[use.table], use.column):
                # Yesterday is not history yet, if it was built from what remained of earlier days.
                if input_day < day == now.today - 1 and model not in then.up_to_date:
                    continue
                if input_day in use.days(day) and self.is_lost(use, input_day, then, now):
                    return f"{use.table.name} has lost rows of {iso(input_day)}"
        return None

    def daily_faults(self, model: Daily, before: Rows, now: Picture) -> Iterator[str]:
        for day in days_in(tuple(set(before) ^ set(now.rows[model]))):
            if reason := self.reason_to_stay(model, day, now):
                yield f"{model.name} changed on {iso(day)}, though {reason}"

    def accumulated_faults(self, node: Zipper | Upsert, now: Picture) -> Iterator[str]:
        """A row that was surely taken, and that nothing may have retracted, must still show."""
        present = {(row.day, row.k) for row in now.rows[node.source]}
        for (day, k), taken in self.oracle.taken[node].items():
            if (day, k) in present or None in taken or self.oracle.may_retract(node, day, now):
                continue
            rows = [row for row in now.rows[node] if row.k == k]
            if isinstance(node, Zipper):
                # A change that repeats a value is not stored, so an earlier one can hide it.
                versions = [row for row in rows if row.day <= day <= row.other]
                shows = any(node.mode == "changes" or row.v in taken for row in versions)
            else:
                shows = node.style == "deleting" or any(
                    row.day == day or (row.day > day and node.style != "each day") for row in rows
                )
            if not shows:
                yield f"{node.name} has forgotten key {k} of {iso(day)}"

    def topic_faults(self, topic: Topic, through: int, now: Picture) -> Iterator[str]:
        """Its totals are those of days as they were at some run, and none that has lost rows."""
        choices = []
        for day in range(-3, through + 1):
            seen = self.oracle.pictures_since(topic, day)
            readings = [on_day(picture.rows[topic.source], day) for picture in (*seen, now)]
            if (
                not self.oracle.read_since[topic, day]
                or self.oracle.pasts[topic].last_correction > 0
            ):
                readings.append(())
            elif self.is_lost(Use(topic.source, "day"), day, seen[0], now):
                readings.pop()
            choices.append(list(dict.fromkeys(readings)))
        if not any(summed(rows, through) == now.rows[topic] for rows in combinations(choices)):
            yield f"{topic.name} has totals that its source's days never had together"

    def faults(
        self, before: dict[Table, Rows], now: Picture, newest: dict[Table, int], spared: set[Table]
    ) -> Iterator[str]:
        """What a run has done wrong.  The spared nodes were forced, edited or emptied."""
        for node in now.rows:
            if not isinstance(node, Node) or node in spared:
                continue
            if isinstance(node, Daily):
                yield from self.daily_faults(node, before[node], now)
            elif isinstance(node, Zipper | Upsert):
                yield from self.accumulated_faults(node, now)
            elif isinstance(node, Topic) and now.rows[node] != before[node]:
                yield from self.topic_faults(node, newest[node], now)

    def note_run(self, before: dict[Table, Rows], now: Picture, is_exact: bool) -> None:
        """The picture is not exact if a source was written during the run."""
        for model in (table for table in now.rows if isinstance(table, Daily)):
            for row in set(before[model]) ^ set(now.rows[model]):
                self.built[model, row.day] = now
                if not is_exact:
                    del self.built[model, row.day]

    def forget(self, model: Table, days: set[int]) -> None:
        for day in days:
            self.built.pop((model, day), None)
