import tomllib

import pytest

from icdesk.engine.text import translation
from icdesk.engine.text.glossary import FOLDER, glossary_languages, plain_words
from icdesk.engine.text.translation import fingerprint, to_english


@pytest.mark.parametrize(
    ("language", "text", "english"),
    [
        ("es", "Quemadura del párpado izquierdo", "burn of eyelid left"),
        ("fr", "Brûlure de l'épaule, sans précision", "burn of the shoulder, unspecified"),
        ("pt", "Queimaduras dos joelhos", "burn of knee"),
        ("it", "Ipoglicemia", "hypoglycemia"),
        ("nl", "Nierstenen", "kidney calculus"),
        ("de", "Eisenmangelanämie", "iron deficiency anemia"),
        ("de", "Nierenbeckenentzündung", "pyelonephritis"),
        ("pl", "Przewlekłe zapalenie trzustki", "chronic pancreatitis"),
        ("ru", "Гемолитическая анемия", "hemolytic anemia"),
        ("sv", "Hjärtsvikt", "heart failure"),
        ("nb-NO", "Hjertesvikt", "heart failure"),
    ],
)
def test_a_diagnosis_gives_its_english_words(language, text, english):
    assert to_english(text, language) == english


@pytest.mark.parametrize(
    "text", ["úlcera del estómago", "ULCERA DEL ESTOMAGO", "&uacute;lcera del esto\u0301mago"]
)
def test_case_accents_and_entities_change_nothing(text):
    assert to_english(text, "es-MX") == "ulcer of stomach"


@pytest.mark.parametrize(("language", "text"), [("fi", "Skitsofrenia"), ("el", "Σχιζοφρένεια")])
def test_a_language_without_a_glossary_gets_its_cognates(language, text):
    assert to_english(text, language) == "schizophrenia"


@pytest.mark.parametrize(
    "text", ["Xqzzyv 12", "肺炎", "", "fracture of the left wrist", "b" * 5000]
)
def test_unknown_and_english_words_stay(text):
    assert to_english(text, "de") == text


def test_a_letter_that_names_a_type_is_not_read_as_a_word():
    assert to_english("Epatite E acuta e febbre", "it") == "hepatitis E acute and fever"


def test_a_negated_adjective_does_not_deny_the_words_after_it():
    assert to_english("bocio no tóxico difuso", "es") == "goiter nontoxic diffuse"


@pytest.mark.parametrize("language", glossary_languages())
def test_every_entry_has_words(language):
    entries = tomllib.loads((FOLDER / f"{language}.toml").read_text("utf-8"))
    assert all(plain_words(entry) for listed in entries.values() for entry in listed.split(","))


def test_the_fingerprint_follows_the_glossaries(tmp_path, monkeypatch):
    monkeypatch.setattr(translation, "FOLDER", tmp_path)
    (tmp_path / "es.toml").write_text('eye = "ojo"')
    before = fingerprint.__wrapped__()
    (tmp_path / "es.toml").write_text('eye = "ojo, ojos"')
    assert fingerprint.__wrapped__() != before
