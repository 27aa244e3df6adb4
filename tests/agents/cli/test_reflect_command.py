"""`mnemolog reflect`."""

from mock_llm import mock_llm


def test_it_prints_new_insights_once(on_store, observe):
    observe("Ran 5k before work")
    observe("Ran again at dawn")
    with mock_llm(lambda _: {"insights": ["Noor runs early."]}) as (llm, _):
        options = "--set", f"llm.base_url={llm.base_url}", "--set", "llm.model=mock"
        assert "Noor runs early." in on_store("reflect", *options).out
        assert on_store("reflect", *options, "--json").json == {"insights": []}
