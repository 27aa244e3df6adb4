"""A server beside a simulation."""

from answers import utc


def test_it_follows_the_stores_clock(serve, open_local):
    driver = open_local(clock="simulated")
    ana = serve(open_local(clock=None)).caller("write", "ana")
    driver.set_time(utc(2023, 2, 13, 9))
    ana.observe(scope="ana", text="The ferry is late.")
    assert driver.scope("ana").sql("from episodes")["tx_time"].to_pylist() == [utc(2023, 2, 13, 9)]


def test_no_key_gets_sql(server):
    server.memory.scope("bo").assert_belief("The miller hides saffron")
    for caller in server.caller("read", "ana"), server.caller("admin", "*"):
        assert caller.post("sql", statement="from beliefs", all_scopes=True).status_code == 404
