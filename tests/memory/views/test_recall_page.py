def test_the_page_shows_what_one_agent_would_get_and_why(page, rule, owner, teammate):
    owner.write("We deploy <b>on</b> Mondays")
    teammate.write("We deploy in secret")
    shown = page.text("/recall", agent="owner", query="deploying")
    assert "<mark>deploy</mark><span> &lt;b&gt;on&lt;/b&gt; Mondays" in shown
    assert ": deploying</li>" in shown
    assert rule["content"] in shown
    assert "secret" not in shown
    assert "secret" in page.text("/recall", query="deploying", view="story")
    assert "Nothing is related" in page.text("/recall", agent="owner", query="volcano eruption")


def test_a_bad_option_is_shown_at_its_field(page, owner):
    assert "greater than or equal to 1" in page.text("/recall", query="x", top_k="0")
    assert "may not supply" in page.text("/recall", query="x", agent="owner", tags="agent:other")
