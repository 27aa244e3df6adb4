"""The command line keeps a time's UTC offset, and shows it."""


def test_ingest_keeps_offsets_and_tables_show_them(on_store, tmp_path):
    file = tmp_path / "said.csv"
    file.write_text("text,time\nsoup,2024-03-10T21:00-08:00\nfigs,2024-03-10 07:00\nnuts,1710021600\n")
    assert on_store("ingest", file, "--timezone", "Asia/Tokyo").code == 0
    found = [on_store("recall", cue, "--json").json["matches"][0] for cue in ("soup", "figs", "nuts")]
    assert [match["t_valid_start"] for match in found] == [
        "2024-03-10T21:00:00-08:00",
        *["2024-03-10T07:00:00+09:00"] * 2,
    ]
    assert "2024-03-10 21:00:00-08:00" in on_store("show", found[0]["episode_id"]).out
