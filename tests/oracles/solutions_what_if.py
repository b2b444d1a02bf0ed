"""Second solutions to the kinds that change the timetable."""

import heapq
from dataclasses import replace
from itertools import combinations, pairwise

import networkx as nx
from plain_runs import clock, departures, grouped, longest_wait, top
from solutions_operations import can_follow, fleet


def _compare(feed, v, changed):
    """The places reached before and after, and the delay at each that is in both."""
    was, now = feed.reach(feed.runs(v.day), v), feed.reach(changed, v)
    return was.keys(), now.keys(), [now[place] - was[place] for place in was if place in now]


def close_a_place(feed, v):
    runs = feed.runs(v.day)
    changed = [replace(run, calls=calls) for run in runs if (calls := tuple(c for c in run.calls if c.place != v.hub))]
    was, now, delays = _compare(feed, v, changed)
    return [len(was - {v.hub}), len(was - now - {v.hub}), sum(delays), len(departures(runs)) - len(departures(changed))]


def cut_a_route_reach(feed, v):
    was, now, delays = _compare(feed, v, [run for run in feed.runs(v.day) if run.route != v.route2])
    return [len(was) - delays.count(0), len(was - now), sum(delays), delays.count(0)]


def cut_a_route_waits(feed, v):
    leaving = grouped(
        (call.stop, (run.route, call.dep)) for run, call, _ in departures(feed.runs(v.day), v.since, v.until)
    )
    stops = [stop for stop, own in leaving.items() if v.route in dict(own)]
    stranded = growth = 0
    for stop in stops:
        nearby = [item for other in feed.near(stop, v.walk) for item in leaving[other]]
        left = [time for route, time in nearby if route != v.route]
        stranded += not left
        growth += longest_wait(left, v.since, v.until) - longest_wait([time for _, time in nearby], v.since, v.until)
    return [len(stops), stranded, growth]


def shift_a_route(feed, v):
    was, now, delays = _compare(
        feed, v, [r.shifted(60 * v.delay) if r.route == v.route else r for r in feed.runs(v.day)]
    )
    return [sum(map(bool, delays)), sum(t for t in delays if t > 0), -sum(t for t in delays if t < 0), len(was ^ now)]


def best_shift(feed, v):
    def cost(feeder, taker, moved):
        times = [call.dep for _, call, _ in departures(feed.runs(v.day, taker)) if call.place == v.hub]
        arrivals = [
            c.arr + moved for run in feed.runs(v.day, feeder) for c in run.arrivals.values() if c.place == v.hub
        ]
        return sum(min([60 * v.gap, *(t - arr for t in times if t - arr >= 60 * v.change)]) for arr in arrivals)

    costs = {
        s: cost(v.route, v.route2, 60 * s) + cost(v.route2, v.route, -60 * s) for s in sorted(range(-20, 21), key=abs)
    }
    return [costs[0], min(costs.values()), min(costs, key=costs.get)]


def worst_cancellation(feed, v):
    runs = feed.runs(v.day)
    was, harms = feed.reach(runs, v), []
    for gone in {run for run, call, _ in departures(runs, v.since, v.until) if call.place == v.a}:
        now = feed.reach([run for run in runs if run is not gone], v)
        harms.append((sum(now.get(place, v.until) - time for place, time in was.items()), -gone.start))
    return [max(harms)[0], clock(-max(harms)[1]), sum(harm > 0 for harm, _ in harms)]


def split_a_route(feed, v):
    runs, halves = feed.runs(v.day, v.route), []
    for run in runs:
        cut = run.pattern.index(v.mid) if v.mid in run.pattern else 0
        parts = [run.calls[: cut + 1], run.calls[cut:]] if 0 < cut < len(run.calls) - 1 else [run.calls]
        halves += [replace(run, calls=calls) for calls in parts]
    was, now = ({(x.place, y.place) for run in own for x, y in run.rides()} for own in (runs, halves))
    return [fleet(runs, v.rest), fleet(halves, v.rest), len(was - now)]


def slower_route_fleet(feed, v):
    def vehicles(minutes):
        slower = [
            replace(run, calls=(run.calls[0], run.calls[-1]._replace(arr=run.end + 60 * minutes)))
            for run in feed.runs(v.day, v.route)
        ]
        return fleet(slower + feed.runs(v.day, v.route2), v.rest, v.empty)

    today = vehicles(0)
    return [today, next(minutes for minutes in range(1, 31) if vehicles(minutes) > today), vehicles(30)]


def add_departures(feed, v):
    places = grouped((call.place, call.dep) for _, call, _ in departures(feed.runs(v.day, v.route), v.since, v.until))
    gaps = [(a - b, b - a, 1) for times in places.values() for a, b in pairwise([v.since, *sorted(times), v.until])]
    heapq.heapify(gaps)
    waits = [-gaps[0][0]]
    for _ in range(2 * len(places)):
        _, length, parts = gaps[0]
        heapq.heapreplace(gaps, (-length // (parts + 1), length, parts + 1))
        waits.append(-gaps[0][0])
    return [waits[0], waits[-1], waits.index(waits[-1])]


def keep_three_routes(feed, v):
    runs = feed.runs(v.day)
    leaving = grouped((run.route, call.place) for run, call, _ in departures(runs, v.since, v.until))
    covers = {
        route: {p for p in leaving[route] if leaving[route].count(p) > 1} for route in {run.route for run in runs}
    }
    covered = set()
    for _ in range(3):
        covered |= covers[top({route: len(places - covered) for route, places in covers.items()})]
    sizes = {three: len(set().union(*map(covers.get, three))) for three in combinations(covers, 3)}
    return [len(covered), max(size for three, size in sizes.items() if v.route in three), max(sizes.values())]


def thin_out_stops(feed, v):
    def dropped(calls, fixed):
        most = [0]
        for j in range(1, len(calls)):
            best = most[j - 1]
            for i in range(j - 2, -1, -1):
                if calls[i + 1].place in fixed:
                    break
                if feed.metres(calls[i].stop, calls[j].stop) <= 2 * v.walk:
                    best = max(best, most[i] + j - i - 1)
            most.append(best)
        return most[-1]

    shared = {call.place for run, call, _ in departures(feed.runs(v.day)) if run.route != v.route}
    counts = [dropped(run.calls, shared) for run in feed.runs(v.day, v.route)]
    return [sum(counts), max(counts), sum(dropped(run.calls, ()) for run in feed.runs(v.day, v.route))]


def hold_at_a_place(feed, v):
    def held(run):
        calls, late = [], 0
        for call in run.calls:
            arrival = call.arr + late
            late += 60 * v.delay * (call.place == v.mid)
            calls.append(call._replace(arr=arrival, dep=call.dep + late))
        return replace(run, calls=tuple(calls))

    _, now, delays = _compare(feed, v, list(map(held, feed.runs(v.day))))
    return [sum(t > 0 for t in delays), sum(delays), len(now)]


def few_vehicles_left(feed, v):
    runs, graph, totals = feed.runs(v.day, v.route, v.route2), nx.DiGraph([("depot", "home")]), []
    for x in runs:
        graph.add_edge(("start", x), ("end", x), capacity=1, weight=-x.duration)
        graph.add_edges_from([("depot", ("start", x)), (("end", x), "home")])
        graph.add_edges_from((("end", x), ("start", y)) for y in runs if can_follow(x, y, v.rest, v.empty))
    for vehicles in (2, 3, 4):
        nx.set_node_attributes(graph, {"depot": -vehicles, "home": vehicles}, "demand")
        totals.append(-nx.min_cost_flow_cost(graph))
    return totals
