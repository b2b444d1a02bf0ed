"""Second solutions to the kinds about networks."""

from collections import Counter
from itertools import pairwise, product

import networkx as nx
import numpy as np
from plain_runs import NEVER, clock, departures, grouped, hop_medians, least, top
from scipy.optimize import linear_sum_assignment


def _triples(feed, v):
    """The leaving time, arrival and most rides of journeys to `far`. Every useful one is among them."""
    runs = feed.runs(v.day)
    return {
        (leave, reached[v.far], rides)
        for leave in {call.dep for _, call, _ in departures(runs, v.since, v.until) if call.place == v.a}
        for rides, reached in enumerate(feed.arrivals_by_rides(runs, v.a, leave, v.until, v), 1)
        if v.far in reached
    }


def _latest_by_rides(feed, v):
    """For one ride at most, two, three and four: the latest departure from each place that gets to `a` in time."""
    due = {stop: v.until - 1 for stop in feed.latitudes if feed.place(stop) == v.a}
    at_stops, results = {}, []
    for _ in range(4):
        for run in feed.runs(v.day):
            last = max((i for i, call in run.arrivals.items() if call.arr <= due.get(call.stop, -1)), default=0)
            for i, call in run.departures.items():
                if i < last and call.dep >= at_stops.get(call.stop, v.since):
                    at_stops[call.stop] = call.dep
        for stop, time in at_stops.items():
            for other in feed.near(stop, v.walk):
                due[other] = max(due.get(other, -1), time - 60 * v.change)
        places = grouped((feed.place(stop), time) for stop, time in at_stops.items())
        results.append({place: max(times) for place, times in places.items() if place != v.a})
    return results


def _best_labels(feed, v, first, on_boarding, on_alighting):
    """For each number of rides, the least label of a journey to each place, where rides change a journey's label."""
    reached, results = {}, []
    for rides in range(4):
        found = grouped([])
        for run in feed.runs(v.day):
            aboard = NEVER
            for i, call in enumerate(run.calls):
                if i in run.arrivals and aboard < NEVER and call.arr < v.until:
                    found[call.stop].append((call.arr, on_alighting(aboard, call)))
                if i in run.departures and v.since <= call.dep < v.until:
                    labels = [first(call)] if not rides and call.place == v.a else []
                    for stop in feed.near(call.stop, v.walk):
                        labels += [
                            on_boarding(x, t, call) for t, x in reached.get(stop, ()) if call.dep - t >= 60 * v.change
                        ]
                    aboard = min([aboard, *labels])
        reached = found
        results.append(
            least((feed.place(stop), x) for stop, own in found.items() for _, x in own if feed.place(stop) != v.a)
        )
    return results


def best_journey(feed, v):
    leave, arrive, rides = min(_triples(feed, v), key=lambda triple: (triple[1], -triple[0], triple[2]))
    return [clock(arrive), clock(leave), rides]


def reach_by_rides(feed, v):
    rounds = feed.arrivals_by_rides(feed.runs(v.day), v.a, v.since, v.until, v)
    best = rounds[-1]
    slower = sum(next(r[place] for r in rounds if place in r) > time for place, time in best.items())
    return [len(best), len(best) - len(rounds[1]), slower, sum(time - v.since for time in best.values())]


def last_connections(feed, v):
    _, two, _, four = _latest_by_rides(feed, v)
    return [
        len(four),
        sum(two.get(place) != time for place, time in four.items()),
        sum(v.until - t for t in four.values()),
    ]


def useful_journeys(feed, v):
    triples = _triples(feed, v)
    useful = [x for x in triples if not any(y != x and y[0] >= x[0] and y[1] <= x[1] and y[2] <= x[2] for y in triples)]
    return [len(useful), sum(arrive - leave for leave, arrive, _ in useful), sum(rides for *_, rides in useful)]


def meeting_place(feed, v):
    friends = [{**feed.reach(feed.runs(v.day), v, origin), origin: v.since} for origin in (v.a, v.b, v.far)]
    options = [(max(own[place] for own in friends), place) for place in set.intersection(*map(set, friends))]
    return [min(options)[1], clock(min(options)[0]), len(options)]


def day_trips(feed, v):
    there, back = feed.reach(feed.runs(v.day), v), _latest_by_rides(feed, v)[-1]
    stays = [stay for place, time in there.items() if (stay := back.get(place, -NEVER) - time) >= 60 * v.gap]
    return [len(stays), sum(stays), len(there) - len(stays)]


def least_time_on_board(feed, v):
    rounds = _best_labels(feed, v, lambda c: -c.dep, lambda cost, _, c: cost - c.dep, lambda cost, c: cost + c.arr)
    costs = least(item for found in rounds for item in found.items())
    return [costs[v.far], len(costs), sum(costs.values())]


def safest_changes(feed, v):
    rounds = _best_labels(feed, v, lambda _: -NEVER, lambda x, arrived, c: max(x, arrived - c.dep), lambda x, _: x)
    margins = [-x for x in least(item for found in rounds for item in found.items()).values() if x > -NEVER]
    return [len(margins), sum(margins), min(margins)]


def timed_meets(feed, v):
    runs = feed.runs(v.day)
    leaving = grouped((call.place, (run, call.dep)) for run, call, _ in departures(runs))
    feeds = {
        (call.place, run, other)
        for run in runs
        for call in run.arrivals.values()
        for other, time in leaving[call.place]
        if other.route != run.route and 60 * v.change <= time - call.arr <= 60 * v.gap
    }
    meets = {(place, frozenset((x, y))) for place, x, y in feeds if (place, y, x) in feeds}
    counts = Counter(place for place, _ in meets)
    return [top(counts), max(counts.values()), len({pair for _, pair in meets}), sum(key[0] == v.hub for key in feeds)]


def shared_corridor(feed, v):
    ours, theirs = ({run.pattern for run in feed.runs(v.day, route)} for route in (v.route, v.route2))
    parts = [{p[i:j] for p in own for i in range(len(p)) for j in range(i + 1, len(p) + 1)} for own in (ours, theirs)]
    sizes, thread = [len(part) for part in parts[0] & parts[1]], 0
    for one, two in product(ours, theirs):
        row = [0] * (len(two) + 1)
        for place in one:
            above, row = row, [0]
            for j, other in enumerate(two):
                row.append(above[j] + 1 if place == other else max(above[j + 1], row[j]))
        thread = max(thread, row[-1])
    return [max(sizes), thread, sizes.count(3)]


def rides_apart(feed, v):
    runs = [run for run in feed.runs(v.day) if run.end >= v.since and run.start < v.until]
    graph = nx.DiGraph((x.place, y.place) for run in runs for x, y in run.rides() if v.since <= x.dep < v.until)
    rides = nx.single_source_shortest_path_length(graph, v.a)
    return [len(rides) - 1, max(rides.values()), sum(rides.values()), len(nx.ancestors(graph, v.a) & rides.keys())]


def weak_points(feed, v):
    graph = nx.Graph((x, y) for run in feed.runs(v.day, v.route, v.route2) for x, y in pairwise(run.pattern) if x != y)

    def joined_pairs(graph, gone):
        return sum(len(part - {gone}) * (len(part - {gone}) - 1) // 2 for part in nx.connected_components(graph))

    lost = {
        place: joined_pairs(graph, place) - joined_pairs(graph.subgraph(set(graph) - {place}), place)
        for place in nx.articulation_points(graph)
    }
    return [len(lost), max(lost.values()), top(lost)]


def ideal_times(feed, v):
    links = hop_medians(feed.runs(v.day))
    times = nx.single_source_dijkstra_path_length(nx.DiGraph((*pair, {"weight": t}) for pair, t in links.items()), v.a)
    quickest = nx.DiGraph((x, y) for (x, y), t in links.items() if x in times and times[x] + t == times[y])
    return [len(times) - 1, sum(times.values()), times[v.far], nx.shortest_path_length(quickest, v.a, v.far)]


def survey_the_links(feed, v):
    hops = (pair for run in feed.runs(v.day, v.route, v.route2) for pair in pairwise(run.calls))
    links = least(((x.place, y.place), y.arr - x.dep) for x, y in hops if x.place != y.place)
    graph = nx.DiGraph((*pair, {"weight": time}) for pair, time in links.items())
    leaving, entering = Counter(x for x, _ in links), Counter(y for _, y in links)
    ends, starts = list((entering - leaving).elements()), list((leaving - entering).elements())
    times = [nx.single_source_dijkstra_path_length(graph, place) for place in ends]
    costs = np.array([[min(own.get(place, NEVER), 60 * v.empty) for place in starts] for own in times])
    return [len(links), sum(links.values()), sum(links.values()) + costs[linear_sum_assignment(costs)].sum()]
