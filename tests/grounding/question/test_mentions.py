import pytest
from small_feeds import small_feed, timetable

from gtfsbench.grounding.index import FeedIndex
from gtfsbench.grounding.notes import notes
from gtfsbench.grounding.query import Query
from gtfsbench.grounding.resolve import resolve


def meant(resolved):
    """The ids that each name may mean, or `?` and its words for one that the feed lacks."""
    return [" ".join(key for each in name.meanings for key in each.ids) or f"?{name.words}" for name in resolved.names]


@pytest.mark.parametrize(
    ("question", "ids"),
    [
        ("How long is route 1?", ["1"]),
        ("How long is 'route_id' 1?", ["1"]),
        ("How many of route 1's trips run?", ["1"]),
        ("When does the x4 leave?", ["X4"]),
        ("Compare the 1, 2 and X4", ["1", "2", "X4"]),
        ("How many 2 buses are there?", ["2"]),
        ("next northbound 2 from Museum", ["2", "206"]),
        ("Which trips stop at cafe leon?", ["203"]),
        ("Who serves St Brigid's Church, or Mill Bridge?", ["204", "306"]),
        ("How often is the Airport Express?", ["X4"]),
        ("Buses from harbour to airport", ["HAR", "401"]),
        ("Departures at Riverside Prak today", ["303"]),
        ("When is the bus to the hospital?", ["304"]),
        ('What serves trip "1-SAT-1-2130"?', ["1-SAT-1-2130"]),
        ("Where is Elm Street?", ["E1 E2"]),
        ("Does the 99 run?", ["?99"]),
        ("When does the A train come?", ["?A"]),
        ("next bus from library to hogwarts", ["205", "?hogwarts"]),
        ('What serves the stop with stop_id "9999"?', ["?9999"]),
        ("Are there 3 trips in direction 1 on Saturday 2026-03-14 at 2:00 PM?", []),
        ("What are the 3 busiest stops, and the next 2 departures?", []),
        ("In general, which station is the most central?", []),
        ("Is there a night bus, or an express?", []),
        ("'); DROP TABLE stops; --", []),
    ],
)
def test_what_a_question_names(read, question, ids):
    assert meant(read(question)) == ids


@pytest.fixture(scope="module")
def town(tmp_path_factory):
    stops = {
        "H1": ("Transit Hub", 40.0),
        "H2": ("Transit Hub", 40.0003),
        "S": ("Lakeside Station", 40.1),
        "T": ("South Lakeside Station", 40.2),
        "L": ("Long " + "road " * 40_000, 40.3),
    }
    rows = "|".join(f"{key},{name},{lat},-88" for key, (name, lat) in stops.items())
    tables = {"stops": f"stop_id,stop_name,stop_lat,stop_lon|{rows}", "stop_times": timetable(t="H1 08:00, S 08:10")}
    return FeedIndex(small_feed(tmp_path_factory.mktemp("town"), **tables))


def test_bays_that_share_a_name_are_one_place(town):
    (name,) = resolve(town, Query("What leaves Transit Hub?")).names
    assert (name.is_ambiguous, name.meanings[0].ids) == (False, ("H1", "H2"))


def test_a_name_that_lacks_only_the_word_station_wins(town):
    assert meant(resolve(town, Query("What leaves Lakeside?"))) == ["S"]


@pytest.mark.parametrize("question", ["Where is stop_id L?", 'Where is "Long road road"?'])
def test_a_huge_name_does_not_reach_the_prompt(town, question):
    assert list(notes(town, resolve(town, Query(question)))) == ["Names: stop_id = 'L'"]


@pytest.mark.parametrize(
    ("question", "kind"),
    [
        ("Buses towards Chester", "headsign"),
        ("Chester-bound buses", "headsign"),
        ("Buses towards Chester Road West", "stop"),
        ("Buses from Chester", "stop"),
    ],
)
def test_a_direction_is_a_headsign_unless_it_is_a_stops_whole_name(tmp_path, question, kind):
    feed = small_feed(
        tmp_path,
        stops="stop_id,stop_name,stop_lat,stop_lon|A,Chester Road West,40,-88|B,Bus Interchange,40.1,-88",
        trips="route_id,service_id,trip_id,trip_headsign|R,S,t,Chester",
        stop_times=timetable(t="A 08:00, B 08:10"),
    )
    assert [name.kind for name in resolve(FeedIndex(feed), Query(question)).names] == [kind]


@pytest.mark.parametrize(
    ("question", "signs"),
    [("Buses towards Chester", ["Chester", "Chester via Mold"]), ("Buses signed Chester", ["Chester"])],
)
def test_a_direction_takes_in_the_headsigns_that_start_with_it(tmp_path, question, signs):
    feed = small_feed(
        tmp_path,
        stops="stop_id,stop_name,stop_lat,stop_lon|A,Elm Road,40,-88|B,Bus Interchange,40.1,-88",
        trips="route_id,service_id,trip_id,trip_headsign|R,S,t,Chester|R,S,u,Chester via Mold|R,S,v,Mold via Chester",
        stop_times=timetable(t="A 08:00, B 08:10", u="A 09:00, B 09:10", v="B 10:00, A 10:10"),
    )
    [name] = resolve(FeedIndex(feed), Query(question)).names
    assert [each.name for each in name.meanings] == signs
