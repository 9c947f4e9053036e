"""The tables of a random graph, and the SQL that defines them.

Every table can be seen as rows of a key, a value and a day, with no two of the
same key and day.  So any node can read any table.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import NamedTuple

# Days are counted from this one.  Those that follow cross a month and a change of clocks.
DAY_ZERO = date(2024, 2, 27)
FAR = 1000
KEYS = range(4)

# A check refuses this value and any sum that holds it.
BAD = -10_000
DELETED = 9


class Row(NamedTuple):
    k: int
    v: int
    day: int
    other: int = 0  # a source's second day column, or the last day of a zipper's version


Rows = tuple[Row, ...]


def iso(day: int) -> str:
    return (DAY_ZERO + timedelta(day)).isoformat()


def day_of(row: Row, column: str) -> int:
    return row.day if column == "dt" else row.other


def on_day(rows: Rows, day: int, column: str = "dt") -> Rows:
    return tuple(row for row in rows if day_of(row, column) == day)


class DayType(NamedTuple):
    name: str
    of_date: str  # the column's value for a date and a key
    as_date: str
    has_time: bool = False


DATE = DayType("date", "{day}", "dt")
DAY_TYPES = (
    DATE,
    DayType("timestamp", "{day} + {k} * interval '5 hours'", "dt::date", True),
    DayType("timestamptz", "{day} + {k} * interval '5 hours'", "dt::date", True),
    DayType("integer", "day_id({day})", "to_day(dt)"),
    DayType("text", "({day})::text", "to_day(dt)"),
)


@dataclass(eq=False)
class Table:
    name: str

    @property
    def inputs(self) -> list["Table"]:
        return []

    @property
    def day_type(self) -> DayType:
        return DATE

    @property
    def past(self) -> str:
        return "careful"

    def upstream(self) -> Iterator["Table"]:
        """The table itself, and all that it depends on."""
        yield self
        for table in self.inputs:
            yield from table.upstream()

    def columns(self) -> str:
        """The select list of its rows, with NULL for a day that it does not have."""
        return f"k, v, {self.day_type.as_date}, NULL::date"


@dataclass(eq=False)
class Source(Table):
    layout: str  # "plain", "unlogged", "view", "materialized", or the period of its partitions
    stored_type: DayType
    setting: str

    @property
    def day_type(self) -> DayType:
        return self.stored_type

    @property
    def past(self) -> str:
        return self.setting

    @property
    def is_view(self) -> bool:
        return self.layout in ("view", "materialized")

    @property
    def storage(self) -> str:
        return self.name + "_stored" if self.is_view else self.name

    @property
    def is_partitioned(self) -> bool:
        return self.layout in ("day", "week")

    def columns(self) -> str:
        return f"k, v, {self.day_type.as_date}, ev"

    def creation(self) -> list[str]:
        """Rows are wide, and nobody reads "note", so that a few days take many blocks."""
        table = (
            f"CREATE {'UNLOGGED ' * (self.layout == 'unlogged')}TABLE {self.storage}"
            f" (k integer, v integer, dt {self.day_type.name}, ev date,"
            " note text DEFAULT repeat('.', 1500))"
        )
        if self.is_partitioned:
            statements = [
                table + " PARTITION BY RANGE (dt)",
                f"SELECT partition_define('{self.name}', '{self.layout}')",
            ]
        elif self.storage != self.name:
            kind = "VIEW" if self.layout == "view" else "MATERIALIZED VIEW"
            statements = [table, f"CREATE {kind} {self.name} AS TABLE {self.storage}"]
        else:
            statements = [table]
        if self.past != "careful":
            for name in sorted({self.name, self.storage}):
                statements.append(f"SELECT source_define('{name}', '{self.past}')")
        return statements

    def select(self, rows: Rows) -> str:
        """A query for these rows, as they are stored."""
        stored = self.day_type.of_date.format(day="dt", k="k")
        return f"SELECT k, v, ({stored})::{self.day_type.name} AS dt, ev FROM {literal(rows)} r"


@dataclass(eq=False)
class Dimension(Table):
    def columns(self) -> str:
        return "k, v, NULL::date, NULL::date"


def literal(rows: Rows) -> str:
    """The rows as a subquery with the columns k, v, dt and ev."""
    values = ", ".join(f"({r.k}, {r.v}, {r.day}, {r.other})" for r in rows) or "(0, 0, 0, 0)"
    return (
        f"(SELECT k, v, date '{DAY_ZERO}' + dt AS dt, date '{DAY_ZERO}' + ev AS ev"
        f" FROM (VALUES {values}) r (k, v, dt, ev){'' if rows else ' WHERE false'})"
    )


@dataclass(frozen=True)
class Use:
    """One way in which a daily model reads a table."""

    table: Table
    shape: str  # a key of CONDITIONS, or "history", "current" or "topic"
    column: str = "dt"

    @property
    def is_lookup(self) -> bool:
        return self.shape in ("lookup", "current")

    def days(self, day: int) -> range:
        """The days whose rows can matter to a day."""
        monday = day - (DAY_ZERO + timedelta(day)).weekday()
        first, last = {
            "day": (day, day),
            "before": (day - 1, day - 1),
            "window": (day - 2, day),
            "ahead": (day, day + 1),
            "week": (monday, day),
            "total": (-FAR, day),
            "history": (-FAR, day),
            "topic": (day, day),
        }.get(self.shape, (-FAR, FAR))
        return range(first, last + 1)

    def sql(self, rows: Rows | None = None) -> str:
        """Gives k and v from the real table, or from these rows in its place."""
        table = self.table.name if rows is None else literal(rows)
        if self.shape == "topic":
            return f"SELECT k, {TOPIC_VALUE if rows is None else 'v'} AS v FROM {table} t"
        if self.shape in ("history", "current"):
            start, end = ("start_dt", "end_dt") if rows is None else ("dt", "ev")
            open_end = "9999-12-31" if rows is None else iso(FAR)
            test = (
                f"$1 BETWEEN {start} AND {end}"
                if self.shape == "history"
                else f"{end} = '{open_end}'"
            )
            return f"SELECT k, v FROM {table} t WHERE {test}"
        day = self.table.day_type.as_date if rows is None and self.column == "dt" else self.column
        return f"SELECT k, v FROM {table} t WHERE {CONDITIONS[self.shape].format(day)}"


CONDITIONS = {
    "day": "{} = $1",
    "before": "{} = $1 - 1",
    "window": "{0} > $1 - 3 AND {0} <= $1",
    "ahead": "{} IN ($1, $1 + 1)",
    "week": "{} BETWEEN date_trunc('week', $1) AND $1",
    "total": "{} <= $1",
    "lookup": "true",
    "followed": "true",
}
TOPIC_VALUE = "(v_total + v_last_3d + v_days)::integer"


@dataclass(eq=False)
class Node(Table):
    has_check: bool = field(default=False, kw_only=True)

    def definition(self) -> str:
        raise NotImplementedError


@dataclass(eq=False)
class Daily(Node):
    uses: list[Use]
    period: str | None
    has_first_day: bool
    bonus: int = 0  # what a new definition changes

    @property
    def inputs(self) -> list[Table]:
        return [use.table for use in self.uses if use.table is not self]

    @property
    def is_picture(self) -> bool:
        return all(use.is_lookup for use in self.uses)

    def query(self, bonus: int, inputs: list[Rows] | None = None) -> str:
        parts = [use.sql(inputs[i] if inputs else None) for i, use in enumerate(self.uses)]
        return (
            f"SELECT k, (sum(v) + {bonus})::integer AS v"
            f" FROM ({' UNION ALL '.join(parts)}) u GROUP BY k"
        )

    def definition(self, more: str = "", comment: str = "") -> str:
        period = f"'{self.period}'" if self.period else "NULL"
        followed = ", ".join(use.table.name for use in self.uses if use.shape == "followed")
        more += f", follows => '{{{followed}}}'" if followed else ""
        more += f", first_day => '{iso(0)}'" if self.has_first_day else ""
        return (
            f"SELECT model_define('{self.name}', $${comment}{self.query(self.bonus)}$$,"
            f" period => {period}{more})"
        )


@dataclass(eq=False)
class Derived(Node):
    """A node with one input, all of whose days it takes."""

    source: Table

    @property
    def inputs(self) -> list[Table]:
        return [self.source]


@dataclass(eq=False)
class Whole(Derived):
    """A "table" model."""

    bonus: int = 0

    @property
    def past(self) -> str:
        return self.source.past

    def definition(self) -> str:
        return (
            f"SELECT model_define('{self.name}', $$SELECT k, v + {self.bonus} AS v,"
            f" {self.source.day_type.as_date} AS dt FROM {self.source.name}$$, kind => 'table')"
        )


@dataclass(eq=False)
class Upsert(Derived):
    style: str  # "latest" or "deleting" by k, "each day" by k and day, or "adding" to itself

    def definition(self) -> str:
        rows = f"({Use(self.source, 'day').sql()}) new"
        key = "k, dt" if self.style == "each day" else "k"
        query, more = f"SELECT k, v, $1 AS dt FROM {rows}", ""
        if self.style == "deleting":
            query = f"SELECT k, v, $1 AS dt, v = {DELETED} AS gone FROM {rows}"
            more = ", deleted_column => 'gone'"
        elif self.style == "adding":
            query = (
                "SELECT k, new.v + coalesce(old.v, 0) AS v, $1 AS dt"
                f" FROM {rows} LEFT JOIN {self.name} old USING (k)"
            )
        return (
            f"SELECT model_define('{self.name}', $${query}$$,"
            f" kind => 'upsert', key => '{{{key}}}'{more})"
        )


@dataclass(eq=False)
class Zipper(Derived):
    mode: str

    def columns(self) -> str:
        return f"k, v, start_dt, least(end_dt, '{iso(FAR)}')"

    def definition(self) -> str:
        ignored = ", ignore => '{ev, note}'" if isinstance(self.source, Source) else ""
        return (
            f"SELECT zip_define('{self.name}', '{self.source.name}', '{{k}}',"
            f" day_column => 'dt', mode => '{self.mode}'{ignored})"
        )


@dataclass(eq=False)
class Topic(Derived):
    def columns(self) -> str:
        return f"k, {TOPIC_VALUE}, NULL::date, NULL::date"

    def definition(self) -> str:
        return (
            f"SELECT topic_define('{self.name}', '{self.source.name}', '{{k}}', 'dt',"
            " '{v}', windows => '{3}')"
        )
