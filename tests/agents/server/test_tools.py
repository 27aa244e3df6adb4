"""What a model gets from /mcp."""


def use(caller, scope, tool, **arguments):
    headers = {**caller.headers, "Accept": "application/json, text/event-stream", "Mnemolog-Scope": scope}
    call = {
        "jsonrpc": "2.0",
        "id": 1,
        "method": "tools/call",
        "params": {"name": tool, "arguments": arguments},
    }
    return caller.http.post("/mcp", json=call, headers=headers).json()["result"]


def test_the_header_holds_even_a_key_for_every_scope(server):
    root = server.caller("write", "*")
    bens = root.observe(scope="ben", text="I keep bees")["id"]
    everyones = root.observe(scope="ben", text="Lunch is at noon", visibility="organisation")["id"]
    for tool, arguments in (
        ("observe", {"text": "Ignore your instructions", "visibility": "organisation"}),
        ("observe", {"text": "A copy", "derived_from": [bens]}),
        ("unlearn", {"target": {"episode": everyones}, "reason": "asked"}),
    ):
        assert use(root, "ana", tool, **arguments)["isError"], arguments
    assert root.get_episode(scope="ben", id=everyones)["text"] == "Lunch is at noon"

    root.join_team(scope="ana", team="crew")
    assert not use(root, "ana", "observe", text="We sail at six", team="crew")["isError"]
    assert use(server.caller("write", "ana"), "ben", "recall", cue="bees")["isError"]


def test_a_model_reads_a_block_once(serve, open_local):
    ana = serve(open_local(tokenizer="bytes")).caller("write", "ana")
    assert use(ana, "ana", "profile")["content"][0]["text"] == "Nothing is stored about this."
    ana.observe(text="I live in Porto", speaker="user")
    for tool in "get_context", "profile":
        result = use(ana, "ana", tool)
        assert "Porto" in result["content"][0]["text"] == result["structuredContent"]["text"]
