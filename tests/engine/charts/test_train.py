import gzip
import json
import shutil
from dataclasses import asdict, replace

import pytest
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from icdesk.db.charts import annotation_sets, models, notes
from icdesk.db.charts.annotations import Note
from icdesk.db.charts.models import CheckpointPart
from icdesk.db.store import Store
from icdesk.engine.charts.suggest.run import Suggest
from icdesk.engine.charts.train import attribution
from icdesk.engine.charts.train.attribution import ForwardPass
from icdesk.engine.charts.train.coder import Coder, Prediction
from icdesk.engine.charts.train.examples import training_data
from icdesk.engine.charts.train.settings import Attribution, Strategy
from icdesk.engine.charts.train.strategies import Objective, divergence
from icdesk.engine.charts.train.tokens import words
from icdesk.engine.charts.train.trainer import Trainer, seed_torch
from icdesk.engine.charts.train.validation import best_threshold, validate
from icdesk.engine.runtime.progress import silent
from tests import planted, samples

TRAIN = ("evidence", "train", "taught", "--set", "gold", "--codes", "new", "--model", "other")


@pytest.fixture(scope="module")
def encoder(tmp_path_factory):
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    yield planted.save_encoder(tmp_path_factory.mktemp("encoder"))
    torch.set_num_threads(threads)


@pytest.fixture(scope="module")
def trained_file(tmp_path_factory, encoder):
    """Its model "tiny" saw codes alone while it learned: evidence only set the threshold."""
    path = tmp_path_factory.mktemp("trained") / "icdesk.db"
    with Store(path, create=True) as store:
        samples.add_sets(store)
        planted.add_corpus(store, "taught", 80)
        planted.add_corpus(store, "unseen", 20)
        planted.add_corpus(store, "bare", 8, marks=False)
        planted.request(encoder).execute(store, "ana", silent)
    return path


@pytest.fixture
def store(tmp_path, trained_file):
    with Store(shutil.copy(trained_file, tmp_path / "icdesk.db")) as store:
        yield store


@pytest.fixture
def coder(store):
    return Coder.stored(store, models.named(store, "tiny"))


def stored(store, label):
    by_note = annotation_sets.by_note(store, annotation_sets.by_label(store, label))
    return {(notes.get(store, n).name, a.code): a for n, coded in by_note.items() for a in coded}


def test_a_model_recovers_planted_evidence_in_unseen_notes(store):
    Suggest("unseen", "new", "raw", model="tiny", model_only=True).execute(store, "ana", silent)
    gold, found = stored(store, "unseen:gold"), stored(store, "unseen:raw")
    assert found.keys() == gold.keys()
    assert sum(found[pair].evidence == gold[pair].evidence for pair in gold) >= 0.9 * len(gold)
    assert all(0.5 <= annotation.confidence <= 1 for annotation in found.values())


@pytest.mark.parametrize("method", Attribution)
def test_each_attribution_finds_the_planted_words(store, encoder, coder, method):
    coder.design = replace(coder.design, attribution=method)
    examples = training_data(store, planted.request(encoder)).validation
    assert validate(coder, examples, silent).word_f1 > 0.8


def test_attributions_in_groups_of_chunks_equal_their_definitions(coder, monkeypatch):
    monkeypatch.setattr(attribution, "_CHUNKS_AT_ONCE", 2)
    chunks = coder.chunker.tokens("ward visit ricewater bed " * 9).chunks
    forward_pass, embedded = ForwardPass(coder.network, chunks), coder.network.embed(chunks.ids)
    logits, log_attention = coder.network(embedded, chunks)
    gradient = (embedded * torch.autograd.grad(logits[1], embedded)[0]).norm(dim=-1)[chunks.is_text]
    attention = log_attention[1].exp()
    for method, raw in zip(Attribution, (attention, gradient, attention * gradient), strict=True):
        assert torch.allclose(forward_pass.scores([1], method)[0], raw / raw.sum(), atol=1e-4)


def test_a_marker_in_a_note_is_text_and_an_empty_note_has_no_evidence(coder):
    assert coder.design.markers.mask not in coder.chunker.tokens("bed [MASK]").chunks.ids
    assert all(not found.evidence("", 0) for found in coder.predict("", planted.PLANTED))


def test_evidence_is_runs_of_whole_words_strongest_first():
    text = "Crohn's cafe\u0301, then fever"
    found = Prediction("K50.90", 1, words(text), [0.2, 0.2, 0.2, 0, 0.4])
    assert [text[b:e] for b, e in found.evidence(text, 0.1)] == ["fever", "Crohn's cafe\u0301"]
    assert best_threshold([False, False, True], [0.1, 0.2, 0.6]) == pytest.approx((0.4, 1))


def test_validation_shares_no_chart_with_training(store, encoder):
    data = training_data(store, planted.request(encoder, top_codes=2))
    held, used = ({e.note.chart for e in part} for part in (data.validation, data.training))
    assert (len(held), len(used), held & used, len(data.codes)) == (6, 34, set(), 2)


def attention_off_evidence(objective, example):
    network, chunks = objective.network, example.chunks
    return divergence(network(network.embed(chunks.ids), chunks)[1], example.evidence)


def input_gradient(objective, example):
    embedded = objective.network.embed(example.chunks.ids)
    loss = binary_cross_entropy_with_logits(
        objective.network(embedded, example.chunks)[0], example.targets
    )
    return torch.autograd.grad(loss, embedded)[0].norm()


def attacked_loss(objective, example):
    noise = objective.worst_noise(example)
    assert 0 < noise.abs().max() <= objective.epsilon
    logits, _ = objective.network(
        objective.network.embed(example.chunks.ids) + noise, example.chunks
    )
    return binary_cross_entropy_with_logits(logits, example.targets)


@pytest.mark.parametrize(
    ("strategy", "aim", "starts_trained", "changes"),
    [
        (Strategy.SUPERVISED, attention_off_evidence, False, {"epochs": 2}),
        (Strategy.IGR, input_gradient, False, {"epochs": 4}),
        (Strategy.PGD, attacked_loss, True, {"epochs": 1, "weight": 1, "epsilon": 0.03}),
    ],
)
def test_a_strategy_lowers_what_it_aims_at_and_still_learns(
    store, encoder, strategy, aim, starts_trained, changes
):
    totals, tiny = [], models.named(store, "tiny")
    for used in (Strategy.PLAIN, strategy):
        request = planted.request(encoder, strategy=used, **changes)
        data = training_data(store, request)
        seed_torch(0, -1)
        coder = (
            Coder.stored(store, tiny) if starts_trained else Coder.untrained(request, data.codes)
        )
        trainer = Trainer(coder, request, data.training)
        for step in range(trainer.steps):
            trainer.run_step(step)
        held = Trainer(coder, request, data.validation)
        objective = Objective(coder.network.eval(), strategy, None, request.epsilon, 0)
        totals.append(sum(aim(objective, held.encoded(number)).item() for number in range(12)))
    assert totals[1] < 0.9 * totals[0]
    assert validate(coder, data.validation, silent).code_f1 > 0.7


def test_masking_hides_filler_and_teaches_the_model_to_do_without_it(store, encoder, coder):
    request = planted.request(encoder, strategy=Strategy.MASKING, epochs=1, learning_rate=0.001)
    trainer = Trainer(coder, request, training_data(store, request).training[:24])
    network, mask = coder.network, coder.design.markers.mask
    objective = Objective(network, Strategy.MASKING, None, 0, mask)
    examples = [trainer.encoded(number) for number in range(24)]
    needed = [objective.needed_tokens(example.chunks) for example in examples]
    kept = torch.cat([n[e.chunks.is_text] for n, e in zip(needed, examples, strict=True)]).float()
    is_planted = torch.cat([example.evidence.any(0) for example in examples])
    assert kept[~is_planted].mean() < 0.1 < 0.6 < kept[is_planted].mean()

    def gap():
        network.eval()
        total = 0
        for example, keep in zip(examples, needed, strict=True):
            both = (example.chunks.ids, example.chunks.ids.where(keep, mask))
            whole, masked = (network(network.embed(i), example.chunks)[0].sigmoid() for i in both)
            total += (whole - masked).abs().sum().item()
        return total

    before = gap()
    for step in range(trainer.steps_per_epoch, trainer.steps):
        trainer.run_step(step)
    assert gap() < before


@pytest.mark.parametrize(("strategy", "stop"), [("plain", 3), ("masking", 5)])
def test_a_resumed_run_equals_an_uninterrupted_one(store, encoder, monkeypatch, strategy, stop):
    def interrupt(stage, done, total):
        if done == stop:
            raise KeyboardInterrupt

    monkeypatch.setattr("icdesk.engine.charts.train.training_loop._SECONDS_BETWEEN_CHECKPOINTS", -1)
    monkeypatch.setattr(models, "_BYTES_PER_ROW", 10_000)
    whole = replace(planted.request(encoder, "whole", strategy=strategy, epochs=2), corpus="bare")
    assert "untuned" in whole.execute(store, "ana", silent)
    with pytest.raises(KeyboardInterrupt):
        replace(whole, model="cut").execute(store, "ana", interrupt)
    assert f"Resumed at step {stop}" in replace(whole, model="cut").execute(store, "ana", silent)
    replace(whole, model="reseeded", seed=1).execute(store, "ana", silent)
    first, second, third = (
        models.read(store, models.named(store, name), CheckpointPart.WEIGHTS)
        for name in ("whole", "cut", "reseeded")
    )
    assert first == second != third
    assert "already trained" in whole.execute(store, "ana", silent)


def test_a_model_trained_by_the_first_release_is_recognised_as_done(tmp_path, pytestconfig):
    released = pytestconfig.rootpath / "tests/released/format-15/icdesk.db.gz"
    (tmp_path / "old.db").write_bytes(gzip.decompress(released.read_bytes()))
    with Store(tmp_path / "old.db") as store:
        assert models.named(store, "tiny").fingerprint == "8357430aac65365f"
        assert "already trained" in planted.request("encoder").execute(store, "ana", silent)


def test_the_stored_settings_hold_every_setting():
    request = planted.request("encoder", strategy="pgd", weight=0.5)
    assert json.loads(request.dumps()) == asdict(request)


def test_as_a_source_a_model_adds_codes_and_never_overrides_a_negation(store, icdesk):
    corpus, filler = notes.ensure_corpus(store, "ward"), " ".join(planted.FILLER)
    texts = {"yes": "Mcburney.", "no": "No mcburney.", "both": "Mcburney. No sudden appendicitis."}
    for name, text in texts.items():
        notes.add(store, corpus, Note(0, name, name, "", "en", f"{filler}. {text}"))
    suggest = ("evidence", "suggest", "ward", "--codes", "new", "--model", "tiny")
    assert icdesk(*suggest, "--no-paraphrases").code == 0
    assert icdesk(*suggest, "--model-only", "--set", "raw").code == 0
    found, raw = stored(store, "ward:suggested"), stored(store, "ward:raw")
    assert all(raw[name, "K35.80"].status == "suggested" for name in texts)
    assert [(found[name, "K35.80"].status, found[name, "K35.80"].reason) for name in texts] == [
        ("suggested", "predicted by the model tiny"),
        ("withheld", "negated"),
        ("withheld", "negated"),
    ]


def test_a_model_alone_scores_given_codes_that_it_does_not_predict(store):
    annotation_set = annotation_sets.by_label(store, "bare:gold")
    note_id = notes.add(
        store, annotation_set.corpus, Note(0, "x", "x", "", "en", " ".join(planted.FILLER))
    )
    annotation_sets.put(
        store, annotation_set, note_id, stored(store, "bare:gold").values(), "synthetic"
    )
    request = Suggest("bare", "new", "raw", given="gold", model="tiny", model_only=True)
    request.execute(store, "ana", silent)
    missed = stored(store, "bare:raw")["x", "K35.80"]
    assert (missed.status, missed.confidence < 0.5) == ("withheld", True)


def test_erasing_a_note_names_its_models_which_can_be_erased(store, icdesk):
    assert "tiny" not in icdesk("notes", "delete", "unseen", "n1").err
    assert "'tiny' was trained on erased notes" in icdesk("notes", "delete", "taught", "n1").err
    assert json.loads(icdesk("evidence", "models", "--json").out)[0]["erased_notes"] == 1
    trace = models.read(store, models.named(store, "tiny"), CheckpointPart.WEIGHTS)[-5000:][:32]
    assert trace in b"".join(path.read_bytes() for path in store.path.parent.iterdir())
    assert icdesk("evidence", "delete-model", "tiny").code == 0
    assert trace not in b"".join(path.read_bytes() for path in store.path.parent.iterdir())


def test_the_command_trains_and_warns_about_scores_on_its_own_notes(store, icdesk, encoder):
    options = ("--encoder", encoder, "--epochs", 1, "--chunk-size", 16, "--max-tokens", 10)
    assert "cut 68 notes short" in icdesk(*TRAIN, *options, "--strategy", "supervised").err
    assert "supervised" in icdesk("evidence", "models").out
    suggest = ("evidence", "suggest", "taught", "--model", "other", "--model-only", "--codes")
    assert "validated on 80 of these notes" in icdesk(*suggest, "new").err
    assert "gives icd10cm codes" in icdesk(*suggest, "old").err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--epochs", 0), "--epochs is 0"),
        (("--learning-rate", "nan"), "--learning-rate is nan"),
        (("--codes", "old"), "no accepted or imported"),
        (("--model", "tiny"), "other settings"),
        (("--chunk-size", 64), "reads 32 tokens"),
        (("--encoder", "."), "does not load"),
    ],
)
def test_bad_input_gets_a_message_and_changes_nothing(store, icdesk, encoder, options, cause):
    before = models.all_models(store)
    outcome = icdesk(*TRAIN, "--encoder", encoder, *options)
    assert (outcome.code, cause in outcome.err, models.all_models(store)) == (1, True, before)
