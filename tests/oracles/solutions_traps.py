"""Second solutions to the kinds that hold a trap."""

import datetime as dt
from itertools import combinations, groupby, pairwise, product
from statistics import median_low
from zoneinfo import ZoneInfo

from plain_runs import departures, grouped, least, levels, longest_spell, longest_wait, top

DAY = dt.timedelta(1)


def lost_links_between_dates(feed, v):
    pairs = {(x.place, y.place) for run in feed.runs(v.day2, v.route) for x, y in run.rides()}
    one, two = (
        least(
            ((x.place, y.place), -x.dep)
            for run in feed.runs(day)
            for x, y in run.rides()
            if (x.place, y.place) in pairs
        )
        for day in (v.day, v.day2)
    )
    return [len(pairs), len(pairs) - len(one), sum(abs(one[pair] - two[pair]) for pair in one)]


def fortnight_of_timetables(feed, v):
    days = [feed.runs(v.day + i * DAY, v.route) for i in range(14)]
    tables = [frozenset((run.pattern, run.start, run.end) for run in runs) for runs in days]
    streak = max(len(list(same)) for _, same in groupby(tables))
    return [sum(map(len, days)), len(set(tables)), streak, sum(tables[i] != tables[i + 7] for i in range(7))]


def calendar_day_at_place(feed, v):
    since, until = feed.moment(v.day, 0), feed.moment(v.day + DAY, v.morning)
    times = sorted(c.dep for _, c, _ in departures(feed.runs_around(v.day), since, until) if c.place == v.a)
    busiest = max(sum(start <= t < start + 10800 for t in times) for start in times)
    return [len(times), longest_wait(times, since, until), busiest, times[2] - since]


def night_fleet(feed, v):
    since, until = feed.moment(v.day, v.night), feed.moment(v.day + DAY, v.morning)
    spans = [(max(run.start, since), min(run.end, until)) for run in feed.runs_around(v.day)]
    spans = [(start, end) for start, end in spans if start < end]
    steps = levels(spans, since, until)
    quiet = longest_spell(steps, lambda level: level <= 1)
    return [sum(end - start for start, end in spans), quiet, sum(t for t, level in steps if not level)]


def journeys_through_the_night(feed, v):
    since, until = feed.moment(v.day, 84600), feed.moment(v.day + DAY, v.morning)
    times = [t - since for t in feed.arrivals_by_rides(feed.runs_around(v.day), v.a, since, until, v)[-1].values()]
    return [len(times), sum(times), sum(t < 10800 for t in times)]


def overnight_waits(feed, v):
    since, until = feed.moment(v.day, v.night), feed.moment(v.day + DAY, v.morning)
    leaving = departures(feed.runs_around(v.day), since, until)
    times = grouped((call.place, call.dep) for _, call, _ in leaving)
    waits = [
        longest_wait(times[place], since, until) for place in {c.place for r, c, _ in leaving if r.route == v.route}
    ]
    return [len(waits), min(waits), sum(waits)]


def local_clocks(feed, v):
    shown = []
    for _, call, _ in departures(feed.runs(v.day, v.route)):
        zone = feed.stops[call.place]["stop_timezone"]
        moment = feed.moment(v.day, 43200) - 43200 + call.dep
        shown.append(dt.datetime.fromtimestamp(moment, ZoneInfo(zone) if zone else feed.zone))
    by_night = sum(t.hour >= 22 or t.hour < 6 for t in shown)
    return [by_night, sum(t.date() != v.day for t in shown), str(max(t.time() for t in shown))]


def meetings_on_the_line(feed, v):
    runs = feed.runs(v.day, v.route)
    ways = grouped((run.direction, run) for run in runs)
    shared = [
        len(range(max(x.start, y.start, v.since), min(x.end, y.end, v.until))) for x, y in product(ways["0"], ways["1"])
    ]
    return [
        sum(map(bool, shared)),
        sum(shared),
        sum(v.since <= c.arr < v.until for r in runs for c in r.arrivals.values()),
    ]


def there_and_back(feed, v):
    rides = [ride for run in feed.runs(v.day) if v.a in run.pattern for ride in run.rides()]
    back = grouped((x.place, (x, y)) for x, y in rides if y.place == v.a and y.arr < v.until)
    visits = grouped(
        (there.place, (again.dep - there.arr, home.arr - out.dep))
        for out, there in rides
        if out.place == v.a and out.dep >= v.since
        for again, home in back[there.place]
        if again.dep - there.arr >= 60 * v.gap
    ).values()
    return [len(visits), sum(max(own)[0] for own in visits), sum(min(away for _, away in own) for own in visits)]


def quickest_rides_on_a_loop(feed, v):
    by_run = [least(((x.place, y.place), y.arr - x.dep) for x, y in run.rides()) for run in feed.runs(v.day, v.route)]
    times = {pair: median_low(own) for pair, own in grouped(item for run in by_run for item in run.items()).items()}
    return [len(times), sum(times.values()), sum(t > times.get(pair[::-1], t) for pair, t in times.items())]


def waits_by_destination(feed, v):
    leaving = grouped((y.place, x.dep) for run in feed.runs(v.day, v.route) for x, y in run.rides(v.a))
    waits = {place: longest_wait(times, v.since, v.until) for place, times in leaving.items()}
    return [len(waits), sum(waits.values()), top(waits)]


def median_gaps(feed, v):
    leaving = grouped(((c.place, after), c.dep) for _, c, after in departures(feed.runs(v.day, v.route)))
    gaps = [[b - a for a, b in pairwise(sorted(times))] for times in leaving.values() if len(times) >= 3]
    return [len(gaps), sum(map(len, gaps)), sum(map(median_low, gaps))]


def pairs_without_a_ride(feed, v):
    passes = []
    for run in feed.runs(v.day, v.route):
        rides = {(x.place, y.place) for x, y in run.rides()}
        passes += [(pair, pair in rides) for pair in set(combinations(run.pattern, 2)) if pair[0] != pair[1]]
    pairs = grouped(passes).values()
    return [sum(map(all, pairs)), len(pairs) - sum(map(any, pairs)), sum(map(sum, pairs))]
