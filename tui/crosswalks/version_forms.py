"""The forms that freeze a map, compare it, and move it to a new release."""

from dataclasses import dataclass
from pathlib import Path

from icdesk.db.codesets import code_sets
from icdesk.db.codesets.codes import CodeSet
from icdesk.db.crosswalks import maps
from icdesk.db.crosswalks.rows import Map
from icdesk.db.errors import IcdeskError
from icdesk.db.store import Store
from icdesk.engine.codesets.systems import profile
from icdesk.engine.crosswalks import map_names
from icdesk.engine.crosswalks.versions import versions
from icdesk.engine.crosswalks.versions.upgrade import MapUpgrade, upgrade
from icdesk.tui.crosswalks.forms import new_map_task
from icdesk.tui.crosswalks.reports import map_changes_task, release_changes_task
from icdesk.tui.widgets.fields import Choice, PathField, TextField
from icdesk.tui.widgets.form import Form, text_form
from icdesk.tui.widgets.page import Page
from icdesk.tui.widgets.tasks import SlowTask


@dataclass(frozen=True)
class _ReleaseChange:
    side: str
    old: CodeSet
    new: CodeSet


def freeze_form(page: Page, map_: Map) -> Form:
    user = page.bench.user

    def start(version: str) -> SlowTask[str]:
        def freeze(store: Store) -> str:
            return versions.frozen_summary(store, versions.freeze(store, map_, version, user))

        return SlowTask(f"Freezing {map_.name}", freeze)

    intro = "A frozen version never changes. Give it a name such as v1."
    return text_form(f"freeze {map_.name}", "Version", start, intro=intro)


def compare_form(store: Store, map_: Map) -> Form:
    others = {
        m.name: m for m in maps.all_maps(store) if m != map_ and versions.are_comparable(m, map_)
    }
    if not others:
        raise IcdeskError("There is nothing to compare it with. Freeze a version first.")
    old = Choice("Changes since", others)
    return Form(f"compare {map_.name}", [old], lambda: map_changes_task(old.value, map_))


def release_changes_form(store: Store, map_: Map) -> Form:
    release, table = _release_fields(store, map_)

    def start() -> object:
        return release_changes_task(release.value.old, release.value.new, _table_path(table))

    return Form("see what a new release changes", [release, table], start)


def upgrade_form(page: Page, map_: Map) -> Form:
    user = page.bench.user
    release, table = _release_fields(page.bench.store, map_)
    unfrozen_name = map_.name.partition("@")[0]
    name = TextField("New map's name", lambda: f"{unfrozen_name}-{release.value.new.name}")

    def start() -> SlowTask[object]:
        with name.checking():
            map_names.check_new_name(name.text)
        new = release.value.new.name
        source, target = (new, None) if release.value.side == "source" else (None, new)
        request = MapUpgrade(name.text, source, target, _table_path(table))
        return new_map_task(page, name.text, lambda store: upgrade(store, map_, request, user))

    return Form(f"upgrade {map_.name} to a new release", [release, table, name], start)


def _release_fields(store: Store, map_: Map) -> tuple[Choice[_ReleaseChange], PathField]:
    changes = {
        f"{old.name} to {new.name}, as the {side}": _ReleaseChange(side, old, new)
        for side, old in (("source", map_.source), ("target", map_.target))
        for new in code_sets.all_sets(store)
        if new.system is old.system and new != old
    }
    if not changes:
        raise IcdeskError("There is no other release. Add one with `icdesk codes import`.")
    release = Choice("Release", changes)
    table = PathField(
        "Conversions", hint="The publisher's conversion table. Leave it empty to do without."
    )
    return release, table.only_if(lambda: profile(release.value.new.system).has_conversion_table)


def _table_path(table: PathField) -> Path | None:
    return table.existing_path if table.is_needed() and table.text else None
