"""Second solutions to the kinds that take several steps. Each gets a PlainFeed and the question's values."""

from collections import Counter
from itertools import combinations, pairwise
from statistics import median_low

from plain_runs import clock, departures, grouped, hop_medians, levels, longest_spell, longest_wait, top


def wait_change_by_route(feed, v):
    days = [
        grouped(((r.route, r.direction, c.place), c.dep) for r, c, _ in departures(feed.runs(day), v.since, v.until))
        for day in (v.day, v.day2)
    ]
    shared = grouped((key[0], key) for key in days[0].keys() & days[1].keys())
    scores = {
        route: [median_low(longest_wait(day[key], v.since, v.until) for key in keys) for day in days]
        for route, keys in shared.items()
    }
    route = top({route: abs(one - two) for route, (one, two) in scores.items()})
    return [route, *scores[route]]


def rider_each_minute(feed, v):
    rides = sorted((y.arr, -x.dep) for run in feed.runs(v.day) for x, y in run.rides(v.a) if y.place == v.b)
    minutes = range(v.since, v.until, 60)
    taken = [(t, *ride) for t in minutes if (ride := next(((-dep, arr) for arr, dep in rides if -dep >= t), None))]
    crowd = max(Counter(dep for _, dep, _ in taken).values())
    return [
        sum(dep - t for t, dep, _ in taken),
        sum(arr - dep for _, dep, arr in taken),
        crowd,
        len(minutes) - len(taken),
    ]


def frequent_two_ways(feed, v):
    groups = grouped(((c.place, after), c.dep) for _, c, after in departures(feed.runs(v.day)))
    spans = grouped(
        (key[0], (a, b)) for key, ts in groups.items() for a, b in pairwise(sorted(ts)) if b - a <= 60 * v.gap
    )
    steps = {place: levels(own) for place, own in spans.items()}
    longest = {place: longest_spell(own, lambda level: level > 1) for place, own in steps.items()}
    place = top(longest)
    return [place, longest[place], sum(t for t, level in steps[place] if level > 1), sum(map(bool, longest.values()))]


def three_peak_hours(feed, v):
    runs = feed.runs(v.day, v.route, v.route2)
    starts = range(0, max(run.end for run in runs) + 4 * 3600, 60)
    load = {t: sum(max(0, min(run.end, t + 3600) - max(run.start, t)) for run in runs) for t in starts}
    best = {}
    for hours in (1, 2, 3):
        for t in starts:
            best[hours, t] = max(best.get((hours, t - 60), 0), load[t] + best.get((hours - 1, t - 3600), 0))
    return [clock(top(load)), max(load.values()), best[3, starts[-1]]]


def steady_headway(feed, v):
    series = []
    for runs in grouped(((run.route, run.direction), run) for run in feed.runs(v.day)).values():
        first = 0
        while first < len(runs) - 1:
            last, headway = first, runs[first + 1].start - runs[first].start
            while headway and last + 1 < len(runs) and runs[last + 1].pattern == runs[first].pattern:
                if runs[last + 1].start - runs[last].start != headway:
                    break
                last += 1
            series += [runs[first : last + 1]] * (last - first >= 2)
            first = max(last, first + 1)
    longest = min(series, key=lambda runs: (-len(runs), runs[0].route))
    return [len(series), len({run for runs in series for run in runs}), len(longest), longest[0].route]


def running_time_bands(feed, v):
    bands, widest = Counter(), 0
    for (route, _), times in grouped(((run.route, run.pattern), run.duration) for run in feed.runs(v.day)).items():
        fewest = [0]
        for end in range(1, len(times) + 1):
            fits = [i for i in range(end) if max(times[i:end]) - min(times[i:end]) <= 60 * v.change]
            fewest.append(1 + min(fewest[i] for i in fits))
            widest = max(widest, len(fits))
        bands[route] += fewest[-1]
    return [bands.total(), top(bands), max(bands.values()), widest]


def bunching(feed, v):
    bunches = []
    for leaving in grouped(
        ((c.place, after), (c.dep, r.route)) for r, c, after in departures(feed.runs(v.day))
    ).values():
        routes = grouped(leaving)
        pairs = list(pairwise(sorted(routes)))
        joined = None
        for a, b in pairs:
            if b - a < median_low(y - x for x, y in pairs) / 2:
                if joined != a:
                    bunches.append(list(routes[a]))
                bunches[-1] += routes[b]
                joined = b
    return [len(bunches), max(map(len, bunches)), sum(len(set(bunch)) > 1 for bunch in bunches)]


def slowest_stretch(feed, v):
    usual, bests = hop_medians(feed.runs(v.day)), []
    for run in feed.runs(v.day, v.route):
        hops = [y.arr - x.dep - usual[x.place, y.place] for x, y in pairwise(run.calls) if x.place != y.place]
        bests += [max((sum(hops[i:j]), i - j) for i, j in combinations(range(len(hops) + 1), 2))] if hops else []
    excess, size = max(bests)
    return [excess, -size, sum(own >= excess / 2 for own, _ in bests)]


def only_choice(feed, v):
    offered = {True: set(), False: set()}
    places = {call.place for _, call, _ in departures(feed.runs(v.day, v.route))}
    for run in feed.runs(v.day):
        for place in places.intersection(run.pattern):
            for x, y in run.rides(place):
                minutes = [t for t in range(v.since, v.until, 60) if t <= x.dep < t + 60 * v.gap]
                offered[run.route == v.route].update((place, y.place, t) for t in minutes)
    ours, theirs = offered[True], offered[False]
    return [len(ours - theirs), len(ours & theirs), len(theirs - ours)]


def route_tiers(feed, v):
    left = {}
    for route, runs in grouped((run.route, run) for run in feed.runs(v.day)).items():
        steps = levels([(run.start, run.end) for run in runs])
        if places := {call.place for _, call, _ in departures(runs)}:
            left[route] = (sum(t for t, level in steps if level), len(places), max((n for _, n in steps), default=0))
    tiers = {}
    while left:
        beaten = {
            r for r, own in left.items() for other in left.values() if other != own and all(map(int.__ge__, other, own))
        }
        tiers |= dict.fromkeys(left.keys() - beaten, max(tiers.values(), default=0) + 1)
        left = {route: left[route] for route in beaten}
    return [max(tiers.values()), list(tiers.values()).count(1), tiers[v.route], sum(tiers.values())]


def pattern_variants(feed, v):
    def is_within(short, long):
        rest = iter(long)
        return all(place in rest for place in short)

    runs, sorts = feed.runs(v.day), {}
    patterns = {run.pattern for run in runs}
    for own in patterns:
        holders = [other for other in patterns if len(other) > len(own) and is_within(own, other)]
        unbroken = any(other[i : i + len(own)] == own for other in holders for i in range(len(other)))
        sorts[own] = "short" if unbroken else "limited" if holders else "full"
    counts = Counter(sorts[run.pattern] for run in runs)
    mixed = sum(len(set(own)) > 1 for own in grouped((run.route, sorts[run.pattern]) for run in runs).values())
    return [counts["full"], counts["short"], counts["limited"], mixed]


def paired_timetables(feed, v):
    one, two = feed.runs(v.day), feed.runs(v.day2)
    alike = grouped(((run.route, run.origin, run.terminus), j) for j, run in enumerate(two))
    options = [
        [j for j in alike[r.route, r.origin, r.terminus] if abs(two[j].start - r.start) <= 60 * v.delay] for r in one
    ]
    paired = [two[j].route for j in matching(options)]
    unpaired = Counter(run.route for run in one + two) - Counter(paired * 2)
    return [len(paired), top(unpaired), max(unpaired.values())]


def matching(options):
    """A maximum matching, by augmenting paths, where `options[i]` lists the partners open to i. Maps each to its i."""
    taken = {}

    def place(i, seen):
        for j in sorted(options[i], key=taken.__contains__):
            if j not in seen:
                seen.add(j)
                if j not in taken or place(taken[j], seen):
                    taken[j] = i
                    return True
        return False

    for i in range(len(options)):
        place(i, set())
    return taken
