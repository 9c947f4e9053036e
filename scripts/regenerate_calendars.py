#!/usr/bin/env python3
"""Rewrites data/calendars/*.txt and data/lunar.txt.  data/README.md says how to run it.

Each country, region and market of the `holidays` package is read once, for all YEARS.  The latest
unbroken run of years in which nothing is estimated becomes its calendar.  If that leaves years out,
NAME-ESTIMATED has them all.  A calendar with a base stores only the days on which it differs.
"""

import math
import unicodedata
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from datetime import date, datetime, timedelta
from itertools import groupby, pairwise
from pathlib import Path
from typing import Any, NamedTuple

import ephem  # type: ignore[import-untyped]
import holidays
from holidays import countries, financial
from holidays.constants import FRI, SAT, SUN

DATA = Path(__file__).resolve().parent.parent / "data"
DAY = timedelta(days=1)
YEARS = range(2002, 2051)
LUNAR_YEARS = range(1900, 2100)
# The almanac of the time, computed by older methods, began this month a day late.
ALMANAC_MOONS = {date(1906, 4, 23): date(1906, 4, 24)}
# A country that has exchanged workdays by notice since this year is taken to go on doing so.
RECENT_NOTICE = 2024


class Mark(NamedTuple):
    kind: str
    name: str = ""


ORDINARY = Mark("ordinary")
Marks = dict[date, Mark]
Span = tuple[date, date]
Weekends = list[tuple[date, set[int]]]


class Korea(countries.KR):
    """From 2026, Labour Day is a public holiday, and it and Constitution Day earn substitutes."""

    def _populate_public_holidays(self) -> None:
        if self._year >= 2026:
            self._add_labor_day("노동절")  # type: ignore[no-untyped-call]
        super()._populate_public_holidays()  # type: ignore[no-untyped-call]

    def _populate_observed(self, dts: set[date], three_day_holidays: dict[date, str]) -> None:  # type: ignore[override]
        if self._year >= 2026:
            dts = dts | {date(self._year, 5, 1), date(self._year, 7, 17)}
        super()._populate_observed(dts, three_day_holidays)


@dataclass(frozen=True)
class Source:
    entity: type[holidays.HolidayBase]
    subdivision: str | None = None
    category: str = holidays.PUBLIC
    # These three overrule the package.
    first_year: int | None = None
    known_through: date | None = None
    weekend: set[int] | None = None
    # The holiday itself moves off a Sunday, rather than earning a day off.
    moves_holidays: bool = False


COUNTRIES = {
    # The next notice may move the last day of the year.
    "CN": Source(countries.CN, first_year=2007, known_through=date(2027, 12, 30)),
    # The package starts Spain in 2008 for its regions; the nationwide rules date from 1989.
    "ES": Source(countries.ES, first_year=2002),
    # The package's "public" days and weekend are the least that the Employment Ordinance allows.
    "HK": Source(countries.HK, category=holidays.OPTIONAL, weekend={SAT, SUN}),
    "KR": Source(Korea),
    # The package warns that it lacks the earlier years.
    "MH": Source(countries.MH, first_year=2020),
    "NL": Source(countries.NL, moves_holidays=True),
    "SG": Source(countries.SG, known_through=date(2027, 12, 31)),
    "TW": Source(countries.TW, known_through=date(2027, 12, 31)),
    # The package states no weekend for these, and Saturday and Sunday are not theirs.
    "LY": Source(countries.LY, weekend={FRI, SAT}),
    "NP": Source(countries.NP, weekend={SAT}),
    "PS": Source(countries.PS, weekend={FRI, SAT}),
    "SO": Source(countries.SO, weekend={FRI}),
}
# These markets hold their days under a second name, which their code follows.
MARKET_NAMES = {"BVMF": "BR-ANBIMA", "XECB": "ECB", "XNYS": "US-NYSE"}


@dataclass
class Calendar:
    name: str
    marks: Marks = field(default_factory=dict)
    span: Span | None = None
    weekends: Weekends = field(default_factory=list)
    base: "Calendar | None" = None
    settings: tuple[str, ...] = ()


class Doubts:
    """Mixed into a class of the package, notes the years that it estimates or has no date for."""

    estimated_years: set[int]
    incomplete_years: set[int]
    _year: int

    def _add_eastern_calendar_holiday(self, name: str, when: Any, **options: Any) -> Any:
        day = super()._add_eastern_calendar_holiday(name, when, **options)  # type: ignore[misc]
        if when[0] is None:
            self.incomplete_years.add(self._year)
        elif day and when[1] and options.get("show_estimated", True):
            self.estimated_years.add(day.year)
        return day

    def _add_islamic_calendar_holiday_set(self, *arguments: Any, **options: Any) -> Any:
        """Some countries leave the label off, but their dates too wait on a sighting of the moon."""
        self._islamic_calendar_show_estimated = True
        return super()._add_islamic_calendar_holiday_set(*arguments, **options)  # type: ignore[misc]


def years_of(source: Source) -> range:
    first = source.first_year or max(source.entity.start_year, YEARS.start)
    return range(first, min(source.entity.end_year + 1, YEARS.stop))


def package_days(source: Source, *, observed: bool) -> Any:
    """Reads a year more at each end, since a day off may be observed in the next or last year."""
    years = years_of(source)
    members = {
        "start_year": min(source.entity.start_year, years.start),
        "estimated_years": set(),
        "incomplete_years": set(),
    }
    return type(source.entity.__name__, (Doubts, source.entity), members)(
        years=range(years.start - 1, years.stop + 1),
        expand=False,
        observed=observed,
        subdiv=source.subdivision,
        categories=source.category,
        language=source.entity.default_language,
    )


def package_marks(source: Source, days_off: Any) -> Marks:
    statutory = days_off if source.moves_holidays else package_days(source, observed=False)
    label = getattr(days_off, "substituted_label", None)
    before, _, after = days_off.tr(label).partition("%s") if label else ("", "", "")

    marks = {day: Mark("day_off", name) for day, name in days_off.items()}
    for day, name in statutory.items():
        exchanged = label and name.startswith(before) and name.endswith(after)
        on_weekend = day.weekday() in weekend_on(source, days_off, day)
        if not exchanged and (day in days_off or on_weekend):
            marks[day] = Mark("holiday", name)
    return marks | {day: Mark("makeup_workday") for day in days_off.weekend_workdays}


def weekend_on(source: Source, days_off: Any, day: date) -> set[int]:
    return source.weekend or days_off._get_weekend(day)


def package_weekends(source: Source, days_off: Any) -> Weekends:
    first, last = whole_years(YEARS)
    days = map(date.fromordinal, range(first.toordinal(), last.toordinal() + 1))
    runs = groupby(days, lambda day: weekend_on(source, days_off, day))
    return [(next(run), weekend) for weekend, run in runs]


def runs_of(years: Iterable[int]) -> Iterator[range]:
    for _, pairs in groupby(enumerate(sorted(years)), lambda pair: pair[1] - pair[0]):
        run = [year for _, year in pairs]
        yield range(run[0], run[-1] + 1)


def whole_years(years: range) -> Span:
    return date(years.start, 1, 1), date(years[-1], 12, 31)


def known_span(source: Source, days_off: Any) -> Span | None:
    years = years_of(source)
    if source.known_through:
        return date(years.start, 1, 1), source.known_through

    doubtful = days_off.estimated_years | days_off.incomplete_years
    last_notice = max((day.year for day in days_off.weekend_workdays), default=0)
    if last_notice >= RECENT_NOTICE:
        doubtful |= set(range(last_notice + 1, years.stop))
    runs = list(runs_of(set(years) - doubtful))
    return whole_years(runs[-1]) if runs else None


def within(span: Span | None, marks: Marks) -> Marks:
    return {day: mark for day, mark in marks.items() if span and span[0] <= day <= span[1]}


def corrections(calendar: str) -> Marks:
    lines = (DATA / "corrections.txt").read_text(encoding="utf-8").splitlines()
    rows = (line.split(maxsplit=3) for line in lines if line.startswith(calendar + " "))
    return {date.fromisoformat(row[1]): Mark(*row[2:]) for row in rows}


def break_around(day: date, marks: Marks) -> Iterator[date]:
    """The other days of the unbroken run of rest that holds the day."""
    for step in (-DAY, DAY):
        other = day + step
        while marks[other].kind != "makeup_workday" if other in marks else other.weekday() >= SAT:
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


def read_calendars(name: str, source: Source, parents: list[Calendar]) -> list[Calendar]:
    """The calendar, then its estimates if it has any.  A region's parents are its country's two."""
    days_off = package_days(source, observed=True)
    corrected = corrections(name)
    marks = package_marks(source, days_off) | corrected
    marks = {day: mark for day, mark in marks.items() if mark != ORDINARY}
    if name == "CN":
        name_breaks(marks, {day: mark for day, mark in corrected.items() if mark.name})

    span = known_span(source, days_off)
    weekends = package_weekends(source, days_off)
    known = Calendar(name, within(span, marks), span, weekends, parents[0] if parents else None)

    years = years_of(source)
    span = whole_years(range(years.start, max(set(years) - days_off.incomplete_years) + 1))
    if span == known.span:
        return [known]
    base = parents[-1] if parents else known
    return [known, Calendar(f"{name}-ESTIMATED", within(span, marks), span, weekends, base)]


def country_calendars(code: str) -> Iterator[Calendar]:
    source = COUNTRIES.get(code) or Source(getattr(countries, code))
    country = read_calendars(code, source, [])
    yield from country
    for subdivision in source.entity.subdivisions:
        letters = unicodedata.normalize("NFD", subdivision).encode("ascii", "ignore").decode()
        region = replace(source, subdivision=subdivision, first_year=None)
        yield from read_calendars(f"{code}-{letters.upper().replace(' ', '-')}", region, country)
    if code == "CN":
        marks = country[0].marks | corrections("CN-EXCHANGE")
        yield Calendar("CN-EXCHANGE", marks, base=country[0], settings=("closed_on_weekends",))


def market_calendars(code: str) -> Iterator[Calendar]:
    market = read_calendars(MARKET_NAMES.get(code, code), Source(getattr(financial, code)), [])
    yield from market
    if code in MARKET_NAMES:
        yield Calendar(code, market[0].marks, base=market[0])


def differences(calendar: Calendar) -> Marks:
    inherited = calendar.base.marks if calendar.base else {}
    marks = dict.fromkeys(within(calendar.span, inherited), ORDINARY) | calendar.marks
    return {day: mark for day, mark in marks.items() if mark != inherited.get(day)}


def spell_days(days: list[date]) -> str:
    """YYMMDD, or YYMMDD-YY for the same day of each year through the last."""
    years = defaultdict(list)
    for day in days:
        years[f"{day:%m%d}"].append(day.year % 100)
    words = (
        f"{run.start:02}{month_day}" + (f"-{run[-1]:02}" if len(run) > 1 else "")
        for month_day in years
        for run in runs_of(years[month_day])
    )
    return " ".join(sorted(words))


def calendar_lines(calendar: Calendar) -> Iterator[str]:
    yield f"calendar {calendar.name}"
    if calendar.base:
        yield f"base {calendar.base.name}"
    if calendar.span:
        yield f"range {calendar.span[0]} {calendar.span[1]}"
    elif calendar.weekends:
        yield "range none"
    if not calendar.base or calendar.weekends != calendar.base.weekends:
        for since, weekend in calendar.weekends:
            yield f"weekend {since} {' '.join(str(day + 1) for day in sorted(weekend))}"
    yield from calendar.settings

    days = defaultdict(list)
    for day, mark in sorted(differences(calendar).items()):
        days[mark].append(day)
    for mark in days:
        yield f"{mark.kind}|{mark.name}|{spell_days(days[mark])}"


def write_calendars() -> None:
    # India and the Marshall Islands warn of years that their ranges leave out.
    warnings.filterwarnings("ignore", ".*available")
    credit = f"# Generated from the `holidays` package {holidays.__version__}: see ../NOTICE."
    for codes, read in (
        (holidays.list_supported_countries(include_aliases=False), country_calendars),
        (holidays.list_supported_financial(include_aliases=False), market_calendars),
    ):
        for code in codes:
            lines = [credit, *(line for each in read(code) for line in calendar_lines(each))]
            path = DATA / "calendars" / f"{code}.txt"
            path.write_text("\n".join(lines) + "\n", encoding="utf-8")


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
