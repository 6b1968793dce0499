"""The shipped word model, and the script that trains it."""

import numpy as np
import pytest

from icdesk.engine.text.word_vectors import WordVectors, shipped, tokens
from tests.benchmarks import train_word_vectors as training

TITLES = [
    "Acute kidney failure",
    "Pneumonia",
    "Malignant neoplasm of stomach",
    "Benign neoplasm of stomach",
    "Epistaxis",
    "Hepatitis A",
    "Hepatitis B",
    "Ulcer with perforation",
    "Ulcer without perforation",
]


@pytest.mark.parametrize(
    ("term", "title"),
    [
        ("renal insufficiency", "Acute kidney failure"),
        ("pneumoniae", "Pneumonia"),
        ("gastric carcinoma", "Malignant neoplasm of stomach"),
        ("nasal haemorrhage", "Epistaxis"),
        ("viral hepatitis type A", "Hepatitis A"),
        ("perforated ulcer", "Ulcer with perforation"),
    ],
)
def test_a_term_is_nearest_to_its_title(term, title):
    cosines = shipped().encode(TITLES) @ shipped().encode([term])[0]
    assert TITLES[cosines.argmax()] == title


def test_order_case_and_british_spelling_do_not_count():
    one, other = shipped().encode(["Diarrhoea, ischaemic", "ischemic DIARRHEA"])
    assert one @ other == pytest.approx(1)


def test_a_text_without_known_letters_has_no_direction():
    assert not shipped().encode(["", "?", "高血压"]).any()
    assert len(shipped().encode([])) == 0


def test_a_negated_word_is_another_token():
    assert list(tokens("Ulcer without perforation")) == ["ulcer", "-perforation"]


def test_training_brings_synonyms_together_and_survives_saving(tmp_path):
    pairs = [("alpha", "gluk"), ("bravo", "zint"), ("charlie", "morx"), ("delta", "quev")]
    concepts = [training.Concept([one, other, f"{one} {other}"]) for one, other in pairs]
    training.train(training.Corpus(concepts), steps=20).save(tmp_path / "model.npz")
    model = WordVectors.load(tmp_path / "model.npz")
    first, second = (model.encode(names) for names in zip(*pairs, strict=True))
    assert ((first @ second.T).argmax(1) == np.arange(len(pairs))).all()
