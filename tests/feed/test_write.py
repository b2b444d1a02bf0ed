import zipfile

import pytest
from small_feeds import CALLS, small_feed

from gtfsbench.errors import InputError
from gtfsbench.feed.loading.load import load_feed
from gtfsbench.feed.write import render_tables, write_feed


def rendered(feed):
    with feed.connect() as connection:
        return render_tables(connection)


def test_only_the_published_columns_are_written_and_in_standard_forms(tmp_path):
    stops = (
        'stop_name,stop_id,stop_lat,stop_lon,wheelchair_boarding,own|"a, ""b""\nc",007,0.00001,-88.0,1,x|é,7,40.5,-88,,'
    )
    files = rendered(
        small_feed(
            tmp_path,
            stops=stops,
            stop_times=f"{CALLS}|t,32794.0,9:06:34,007,1",
            calendar=None,
            calendar_dates="service_id,date,exception_type|s,2023-05-03,1",
            fare_products="fare_product_id,amount,currency|a,1.5,USD|b,200.0,JPY|c,0.125,USD",
            depots="name|North",
        )
    )
    assert files["stops.txt"] == stops.replace("-88.0", "-88").replace("|", "\n") + "\n"
    assert files["stop_times.txt"] == f"{CALLS}\nt,09:06:34,09:06:34,007,1\n"
    assert files["calendar_dates.txt"].endswith("s,20230503,1\n")
    assert files["fare_products.txt"].split()[1:] == ["a,1.50,USD", "b,200,JPY", "c,0.125,USD"]
    assert files["depots.txt"] == "name\nNorth\n"
    assert "calendar.txt" not in files


def test_a_written_feed_reads_back_the_same(data, tmp_path):
    files = rendered(load_feed(data / "feeds" / "sandy-flex-fares2.zip"))
    write_feed(files, tmp_path / "again.zip")
    assert "locations.geojson" in files
    assert rendered(load_feed(tmp_path / "again.zip")) == files


def test_a_zip_has_no_time_stamp(tmp_path):
    write_feed({"agency.txt": "a\n"}, tmp_path / "new" / "feed.zip")
    with zipfile.ZipFile(tmp_path / "new" / "feed.zip") as archive:
        assert [(member.filename, member.date_time[0]) for member in archive.infolist()] == [("agency.txt", 1980)]


@pytest.mark.parametrize("name", ["shapes.txt", "frequencies.csv", "CALENDAR_DATES.TXT"])
def test_a_folder_that_holds_other_tables_is_refused(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match=f"already holds {name}"):
        write_feed({"agency.txt": "a\n"}, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == [name]


def test_trimming_never_replaces_the_feed_that_lies_in_a_subfolder(cli, tmp_path):
    small_feed(tmp_path / "download")
    done = cli("feed", "trim", "download", "--budget", 1000, "--out", "download/small", status=2)
    assert "is the feed itself" in done.stderr
