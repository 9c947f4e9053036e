#!/usr/bin/env python3
"""Rewrites data/calendars/*.txt and data/lunar.txt.  data/README.md says how to run it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import ephem  # type: ignore[import-untyped]
import holidays
from holidays import countries, financial

DATA = Path(__file__).resolve().parent.parent / "data"
DAY = timedelta(days=1)
LUNAR_YEARS = range(1900, 2100)
# The almanac of the time, computed by older methods, began this month a day late.
ALMANAC_MOONS = {date(1906, 4, 23): date(1906, 4, 24)}


class Mark(NamedTuple):
    kind: str
    name: str = ""


Marks = dict[date, Mark]


@dataclass(frozen=True)
class Source:
    name: str
    title: str
    entity: type[holidays.HolidayBase]
    first: date = date(2002, 1, 1)
    last: date = date(2050, 12, 31)
    subdivision: str | None = None
    category: str = holidays.PUBLIC
    # The holiday itself moves off a Sunday, rather than earning a day off.
    moves_holidays: bool = False


SOURCES = [
    Source("AU", "Australia", countries.AU),
    Source("BR", "Brazil", countries.BR),
    Source("BR-ANBIMA", "Brazil's banks", financial.BVMF),
    Source("CA", "Canada", countries.CA),
    # The next notice may move the last day of the year.
    Source("CN", "China", countries.CN, first=date(2007, 1, 1), last=date(2027, 12, 30)),
    Source("DE", "Germany", countries.DE),
    Source("ECB", "The euro area's TARGET system", financial.XECB),
    Source("ES", "Spain", countries.ES),
    Source("FR", "France", countries.FR),
    Source("GB-ENG", "England", countries.GB, subdivision="ENG"),
    # The package's "public" days are the shorter list of the Employment Ordinance.
    Source("HK", "Hong Kong's general holidays", countries.HK, category=holidays.OPTIONAL),
    Source("IT", "Italy", countries.IT),
    Source("JP", "Japan", countries.JP),
    Source("KR", "South Korea", countries.KR),
    Source("MX", "Mexico", countries.MX),
    Source("NL", "The Netherlands", countries.NL, moves_holidays=True),
    Source("SG", "Singapore", countries.SG, last=date(2026, 12, 31)),
    Source("TW", "Taiwan", countries.TW, last=date(2026, 12, 31)),
    Source("US", "The United States' federal holidays", countries.US),
    Source("US-NYSE", "The New York Stock Exchange", financial.XNYS),
]


def is_weekend(day: date) -> bool:
    return day.isoweekday() >= 6


def package_days(source: Source, *, observed: bool) -> holidays.HolidayBase:
    # The package starts Spain in 2008 for its regions; the nationwide rules date from 1989.
    entity = type(source.entity.__name__, (source.entity,), {"start_year": source.first.year - 1})
    days: holidays.HolidayBase = entity(
        years=range(source.first.year - 1, source.last.year + 2),
        expand=False,
        observed=observed,
        subdiv=source.subdivision,
        categories=source.category,
        language=source.entity.default_language,
    )
    return days


def package_marks(source: Source) -> Marks:
    days_off = package_days(source, observed=True)
    statutory = days_off if source.moves_holidays else package_days(source, observed=False)
    label = getattr(days_off, "substituted_label", None)
    exchanged = (days_off.tr(label).partition("%s")[0],) if label else ()

    marks = {day: Mark("makeup_workday") for day in days_off.weekend_workdays}
    marks |= {day: Mark("day_off", name) for day, name in days_off.items()}
    for day, name in statutory.items():
        if not name.startswith(exchanged) and (day in days_off or is_weekend(day)):
            marks[day] = Mark("holiday", name)
    return marks


def corrections(calendar: str) -> Marks:
    lines = (DATA / "corrections.txt").read_text(encoding="utf-8").splitlines()
    rows = (line.split(maxsplit=3) for line in lines if line.startswith(calendar + " "))
    return {date.fromisoformat(row[1]): Mark(*row[2:]) for row in rows}


def break_around(day: date, marks: Marks) -> Iterator[date]:
    """The other days of the unbroken run of rest that holds the day."""
    for step in (-DAY, DAY):
        other = day + step
        while marks[other].kind != "makeup_workday" if other in marks else is_weekend(other):
            yield other
            other += step


def name_breaks(marks: Marks, keep: Marks) -> None:
    """China gives whole breaks off, weekends included: name each day for the nearest holiday."""
    for day in [day for day, mark in marks.items() if mark.kind != "makeup_workday"]:
        run = sorted([day, *break_around(day, marks)])
        named = [d for d in run if (d in marks and marks[d].kind == "holiday") or d in keep]
        for other in set(run) - set(named):
            _, nearest = min((abs(d - other), d) for d in named)
            name = marks[nearest].name.split("; ")[-1].replace("农历除夕", "春节")
            marks[other] = Mark("day_off", name)


def write_calendar(name: str, title: str, settings: list[str], marks: Marks) -> None:
    lines = [
        f"# {title}.  Written by scripts/regenerate_calendars.py from data/corrections.txt",
        f"# and the `holidays` package {holidays.__version__} (MIT licence; see data/README.md).",
        f"calendar {name}",
        *settings,
        *(f"{day} {mark.kind} {mark.name}".rstrip() for day, mark in sorted(marks.items())),
    ]
    (DATA / "calendars" / f"{name}.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def write_calendars() -> None:
    for source in SOURCES:
        corrected = corrections(source.name)
        marks = package_marks(source) | corrected
        if source.name == "CN":
            name_breaks(marks, {day: mark for day, mark in corrected.items() if mark.name})
        marks = {day: mark for day, mark in marks.items() if source.first <= day <= source.last}
        write_calendar(source.name, source.title, [f"range {source.first} {source.last}"], marks)

    write_calendar(
        "CN-EXCHANGE",
        "China's stock exchanges",
        ["base CN", "closed_on_weekends"],
        corrections("CN-EXCHANGE"),
    )


def day_in_china(moment: ephem.Date) -> date:
    """Almanacs used Beijing's own meridian until 1929, and 120 degrees east since."""
    utc: datetime = moment.datetime()
    offset = timedelta(hours=8) if utc.year >= 1929 else timedelta(hours=7, minutes=45, seconds=40)
    return (utc + offset).date()


def new_moons() -> Iterator[date]:
    moment = ephem.Date(date(LUNAR_YEARS.start - 1, 11, 1))
    while moment.datetime().year < LUNAR_YEARS.stop + 2:
        moment = ephem.next_new_moon(moment)
        day = day_in_china(moment)
        yield ALMANAC_MOONS.get(day, day)


def major_terms() -> Iterator[date]:
    """The days on which the sun reaches a multiple of 30 degrees, from a winter solstice on."""
    moment = ephem.next_winter_solstice(date(LUNAR_YEARS.start - 1, 1, 1))
    for term in range(12 * (len(LUNAR_YEARS) + 1) + 1):
        for _ in range(8):
            sun = ephem.Sun(moment)
            longitude = ephem.Ecliptic(ephem.Equatorial(sun.g_ra, sun.g_dec, epoch=moment)).lon
            turns_short = math.remainder((term + 9) / 12 - longitude / math.tau, 1)
            moment = ephem.Date(moment + turns_short * 365.25)
        yield day_in_china(moment)
        moment = ephem.Date(moment + 30)


def lunar_months() -> Iterator[tuple[date, int, bool]]:
    """First day, number and leap flag of each month.

    Month 11 holds the winter solstice.  Where 13 months lie between two of those,
    the first without a major term is the leap month.
    """
    moons, terms = list(new_moons()), list(major_terms())
    elevenths = [max(moon for moon in moons if moon <= solstice) for solstice in terms[::12]]
    for start, stop in pairwise(elevenths):
        months = list(pairwise(moon for moon in moons if start <= moon <= stop))
        termless = (a for a, b in months if not any(a <= term < b for term in terms))
        leap = next(termless) if len(months) == 13 else None
        number = 10
        for first, _ in months:
            number = number if first == leap else number % 12 + 1
            yield first, number, first == leap


def write_lunar() -> None:
    months = list(lunar_months())
    new_years = [i for i, (_, number, leap) in enumerate(months) if number == 1 and not leap]
    lines = [
        "# The Chinese lunar years, computed by scripts/regenerate_calendars.py with PyEphem.",
        "# New Year's Day, the month that a leap month follows (or 0), and the months' lengths.",
    ]
    for start, stop in pairwise(new_years):
        leap_month = sum(number for _, number, leap in months[start:stop] if leap)
        lengths = (str((b[0] - a[0]).days) for a, b in pairwise(months[start : stop + 1]))
        lines.append(f"{months[start][0]} {leap_month:2} {' '.join(lengths)}")
    (DATA / "lunar.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    write_calendars()
    write_lunar()
