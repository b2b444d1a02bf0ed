"""Second solutions to the kinds about vehicles."""

import math
from collections import Counter
from itertools import pairwise

import networkx as nx
from plain_runs import NEVER, clock, grouped, least, levels, longest_spell, top
from solutions_steps import matching


def can_follow(x, y, rest, empty):
    return y.start - x.end >= 60 * (rest + (0 if x.terminus == y.origin else empty))


def fleet(runs, rest, empty=NEVER):
    """Each pair of runs that one vehicle works in turn saves a vehicle."""
    return len(runs) - len(matching([[j for j, y in enumerate(runs) if can_follow(x, y, rest, empty)] for x in runs]))


def _stays(x, y, minutes=NEVER):
    return x.terminus == y.origin and y.start - x.end <= 60 * minutes


def fleet_with_empty_moves(feed, v):
    runs = feed.runs(v.day, v.route, v.route2)
    apart = sum(fleet(feed.runs(v.day, route), v.rest, v.empty) for route in (v.route, v.route2))
    return [fleet(runs, v.rest), fleet(runs, v.rest, v.empty), apart]


def fleet_for_the_network(feed, v):
    runs = [run for run in feed.runs(v.day) if v.since <= run.start < v.until]
    return [fleet(runs, v.rest, empty) for empty in (v.empty, 0, NEVER)]


def runs_that_cost_a_vehicle(feed, v):
    runs = feed.runs(v.day, v.route, v.route2)
    options = [[j for j, y in enumerate(runs) if can_follow(x, y, v.rest, v.empty)] for x in runs]
    pairs = len(matching(options))
    costly = [
        run.start
        for gone, run in enumerate(runs)
        if len(matching([[j for j in own if j != gone] for i, own in enumerate(options) if i != gone])) == pairs
    ]
    return [len(runs) - pairs, len(costly), clock(costly[0])]


def dispatch_last_in(feed, v):
    vehicles = []
    for run in feed.runs(v.day, v.route, v.route2):
        if free := [work for work in vehicles if can_follow(work[-1], run, v.rest, NEVER)]:
            max(free, key=lambda work: work[-1].end).append(run)
        else:
            vehicles.append([run])
    changes = sum(x.route != y.route for work in vehicles for x, y in pairwise(work))
    return [len(vehicles), max(map(len, vehicles)), sum(work[-1].end - work[0].start for work in vehicles), changes]


def busiest_possible_vehicle(feed, v):
    best, most = {}, {}
    for run in feed.runs(v.day, v.route, v.route2):
        before = [other for other in best if can_follow(other, run, v.rest, v.empty)]
        total, size = max([(0, 0), *(best[other] for other in before)])
        best[run], most[run] = (total + run.duration, size - 1), 1 + max([0, *(most[other] for other in before)])
    total, size = max(best.values())
    return [total, -size, max(most.values())]


def spot_checks(feed, v):
    def checks(runs):
        """From the end of the day backwards."""
        count, moment = 0, NEVER
        for run in reversed(runs):
            if run.duration > 60 * v.change and moment >= run.end:
                count, moment = count + 1, run.start + 60 * v.change
        return count

    runs = feed.runs(v.day)
    routes = grouped((run.route, run) for run in runs)
    return [sum(map(checks, routes.values())), checks(routes[v.route]), checks(runs)]


def interlined_groups(feed, v):
    ties = [
        [(x.route, y.route) if x.route != y.route and _stays(x, y, v.gap) else None for x, y in pairwise(block)]
        for block in feed.blocks(v.day)
    ]
    pairs = [pair for block in ties for pair in block if pair]
    groups = list(nx.connected_components(nx.Graph(pairs)))
    streak = max(longest_spell([(1, pair) for pair in block], bool) for block in ties)
    return [len(pairs), len(groups), max(map(len, groups)), streak + 1]


def knock_on_delay(feed, v):
    at_start, at_end = [], []
    for block in feed.blocks(v.day):
        due = ended = -NEVER
        for run in block:
            start = max(run.start, ended + min(60 * v.rest, run.start - due))
            due, ended = (
                run.end,
                start + run.duration + 60 * v.delay * (run.route == v.route and v.since <= run.start < v.until),
            )
            at_start.append(start - run.start)
            at_end.append(ended - due)
    return [sum(map(bool, at_start)), sum(at_start), max(at_end)]


def driver_pieces(feed, v):
    def cut(block, rest):
        best = [(0, 0)]
        for j, last in enumerate(block):
            firsts = [i for i in range(j + 1) if i == j or last.end - block[i].start <= 4 * 3600]
            best.append(
                min((best[i][0] + (i > 0 and block[i].start - block[i - 1].end < rest), best[i][1] + 1) for i in firsts)
            )
        return best[-1]

    cuts = [cut(block, 60 * v.rest) for block in feed.blocks(v.day)]
    return [
        sum(size for _, size in cuts),
        sum(awkward for awkward, _ in cuts),
        sum(cut(b, -NEVER)[1] for b in feed.blocks(v.day)),
    ]


def battery_size(feed, v):
    blocks = feed.blocks(v.day)
    layovers = Counter(y.origin for block in blocks for x, y in pairwise(block) if _stays(x, y))
    chargers = sorted(layovers, key=lambda place: (-layovers[place], place))[:2]
    needs, lowered = [], 0
    for block in blocks:
        need = used = block[0].duration
        for x, y in pairwise(block):
            if _stays(x, y) and y.origin in chargers:
                used = max(0, used - 4 * max(0, y.start - x.end - 60 * v.change))
            used += y.duration
            need = max(need, used)
        needs.append(need)
        lowered += need < sum(run.duration for run in block)
    return [max(needs), sum(needs), lowered]


def layover_bays(feed, v):
    spans = grouped([])
    for x, y in (pair for block in feed.blocks(v.day) for pair in pairwise(block)):
        if _stays(x, y, v.gap):
            spans[y.origin].append((x.end, y.start))
        elif _stays(x, y):
            spans[y.origin] += [(x.end, x.end + 60 * v.change), (y.start - 60 * v.rest, y.start)]
    peaks = {place: max((level for _, level in levels(own)), default=0) for place, own in spans.items()}
    place = top(peaks)
    return [
        place,
        peaks[place],
        sum(t for t, level in levels(spans[place]) if level == peaks[place]),
        sum(peaks.values()),
    ]


def staying_aboard(feed, v):
    onward = {x: y for block in feed.blocks(v.day) for x, y in pairwise(block) if _stays(x, y, v.gap)}
    direct = [(y.place, y.arr - x.dep) for run in feed.runs(v.day) for x, y in run.rides(v.a)]
    through = []
    for run in feed.runs(v.day):
        boardings = [call.dep for call in run.departures.values() if call.place == v.a]
        while boardings and (run := onward.get(run)):
            through += [(call.place, call.arr - boardings[-1]) for call in run.arrivals.values() if call.place != v.a]
    times = least(direct + through)
    return [len(times), len(times) - len(dict(direct)), sum(times.values())]


def least_empty_running(feed, v):
    runs, graph = feed.runs(v.day, v.route, v.route2), nx.DiGraph()
    for x in runs:
        graph.add_edges_from([("source", ("end", x)), (("start", x), "sink")], capacity=1)
        for y in runs:
            metres = feed.metres(x.calls[-1].stop, y.calls[0].stop)
            if metres <= 6000 and y.start - x.end - 60 * v.rest >= metres / 5:
                graph.add_edge(("end", x), ("start", y), weight=math.ceil(metres / 5))
    flow = nx.max_flow_min_cost(graph, "source", "sink")
    return [len(runs), len(runs) - sum(flow["source"].values()), nx.cost_of_flow(graph, flow)]
