import pytest

from icdesk.engine.models.encoders import hub


def test_only_a_download_is_announced(tmp_path, monkeypatch):
    class StopError(Exception):
        pass

    told = []

    def progress(stage, done, total):
        told.append(stage)
        raise StopError

    hub.model_folder(hub.FAST_ENCODER)
    assert hub.model_folder(hub.FAST_ENCODER, progress).is_dir()
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    with pytest.raises(StopError):
        hub.model_folder(hub.MULTILINGUAL_ENCODER, progress)
    assert told == ["downloading paraphrase-multilingual-MiniLM-L12-v2 (470 MB)"]
