"""Imports from Python account for their columns as the commands do."""

import pytest

from icdesk.engine.api import Database, IcdeskError


@pytest.fixture
def db(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Database() as db:
        yield db


def test_rows_left_out_are_logged_and_can_be_kept(db, tmp_path, caplog):
    (tmp_path / "list.csv").write_text("code,title,active\nL1,Gout,yes\nL2,Dropsy,no\n")
    assert db.load_codes("current", "list.csv", system="other") == 1
    assert [record.levelname for record in caplog.records] == ["WARNING"]
    assert db.load_codes("every", "list.csv", system="other", ignore_columns="active") == 2


def test_codes_that_differ_in_case_keep_their_own_rows(db, tmp_path):
    (tmp_path / "read.csv").write_text("code,title\nH33..,Asthma\nh33..,Exception report\n")
    (tmp_path / "icd.csv").write_text("code,title\nJ45,Asthma\nJ44,COPD\n")
    (tmp_path / "map.csv").write_text("source,target,also\nH33..,J45,J44\n")
    db.load_codes("read", "read.csv", system="other")
    db.load_codes("icd", "icd.csv", system="icd10")
    with pytest.raises(IcdeskError, match="also"):
        db.load_reference("m", "map.csv", source="read", target="icd")
    db.load_reference("m", "map.csv", source="read", target="icd", ignore_columns=["also"])
    assert db.look_up("m", "H33..").scenarios == ((("J45",),),)
    assert db.look_up("m", "h33..") is None
