def test_a_token_connects_its_bot(api, sandbox, telegram_is_the_sandbox, workers):
    bot = sandbox.new_bot(dc=4)
    with workers.running():
        r = api.post("accounts/", {"bot_token": bot.token[:-3] + "xxx"})
        assert r.status_code == 400, r.content
        r = api.post("accounts/", {"bot_token": bot.token})
    assert r.json()["status"] == "active", r.content
    assert len(api.every("accounts/")) == 1
    assert api.patch(f"accounts/{r.json()['id']}/", {"messages_per_second": 5}).json()["pace"] == 5
