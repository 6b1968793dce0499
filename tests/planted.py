"""A synthetic corpus in which each code has planted words, and a tiny BERT to train on it."""

import random

import torch
from transformers import BertConfig, BertModel, BertTokenizer

from icdesk.db.charts import annotation_sets, notes
from icdesk.db.charts.annotations import Annotation, CodeStatus, Evidence, Note
from icdesk.db.codesets import code_sets
from icdesk.engine.charts.train.run import Train

# No title holds these words, so the matcher cannot find them. The first is two tokens.
PLANTED = {"A00.9": "ricewater", "K35.80": "mcburney", "K50.90": "cobblestone"}
FILLER = ["ward", "visit", "today", "bed", "nurse", "walked", "lunch", "slept", "window", "chair"]


def save_encoder(folder, positions=32):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ".", "no", "rice", "##water"]
    pieces += ["mcburney", "cobblestone", *FILLER]
    BertTokenizer({piece: number for number, piece in enumerate(pieces)}).save_pretrained(folder)
    sizes = {"hidden_size": 32, "intermediate_size": 32, "max_position_embeddings": positions}
    config = BertConfig(vocab_size=len(pieces), num_hidden_layers=1, num_attention_heads=2, **sizes)
    torch.manual_seed(0)
    BertModel(config).save_pretrained(folder)
    return str(folder)


def add_corpus(store, name, count, *, marks=True):
    """With the set "gold". Two notes make a chart."""
    chance, corpus = random.Random(name), notes.ensure_corpus(store, name)
    annotation_set = annotation_sets.ensure(
        store, corpus, "gold", [code_sets.find_set(store, "new")]
    )
    with store.writing():
        for number in range(count):
            codes = [code for code in PLANTED if chance.random() < 0.5]
            words = [*chance.choices(FILLER, k=20), *(PLANTED[code] for code in codes)]
            chance.shuffle(words)
            text = " ".join(words) + "."
            note = Note(0, f"n{number}", f"c{number // 2}", "", "en", text)
            coded = [_annotation(text, code, marks) for code in codes]
            annotation_sets.put(
                store, annotation_set, notes.add(store, corpus, note), coded, "synthetic"
            )


def _annotation(text, code, marks):
    begin = text.index(PLANTED[code])
    evidence = (Evidence(((begin, begin + len(PLANTED[code])),)),)
    return Annotation("icd10cm", code, CodeStatus.IMPORTED, evidence if marks else ())


def request(encoder, model="tiny", **changes):
    settings = {"epochs": 8, "learning_rate": 0.005, "batch_size": 4, "chunk_size": 12}
    return Train("taught", "gold", "new", model, encoder, **settings | changes)
