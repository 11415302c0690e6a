"""Passwords in the person's own words reach no model."""

PROBLEM = "Why does postgres://app:Zq81mmvt7Rw@db/app refuse us? The log says password=Zq81mmvt7Rw"


def test_a_password_in_the_problem_or_the_notes_is_masked_in_every_brief(panel):
    panel.write(".synapse/criteria.md", "Test against redis://:Zq81mmvt7Rw@cache/0")
    assert "Secrets are masked in the briefs: the problem, criteria.md." in panel.cli("run", PROBLEM).stdout
    panel.cli("continue", "And now?")
    assert all("Zq81" not in call["brief"] and "postgres://app:" in call["brief"] for call in panel.calls())
    panel.cli("run", PROBLEM, "--allow-secrets")
    assert "Zq81mmvt7Rw" in panel.calls()[-1]["brief"]


def test_a_question_about_passwords_is_sent_as_it_is(panel):
    question = "Is `password = request.form['password']` safe? The password: must it be hashed first?"
    panel.cli("run", question)
    assert question in panel.calls()[0]["brief"]
