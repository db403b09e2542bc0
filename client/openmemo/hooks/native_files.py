"""The rules as an editor's own rule files, for editors whose hooks cannot add to a prompt. Git ignores them."""

import os
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from openmemo import files
from openmemo.briefing.loaded import Loaded, read_files
from openmemo.errors import OpenMemoError
from openmemo.hooks.events import Connect
from openmemo.project import Project
from openmemo.rulebook import Book, Rule
from openmemo.rules import overrides, tags
from openmemo.rules.block import rules_section

NOTE = "<!-- OpenMemo's hooks rewrite this file. Change the rules in OpenMemo. -->\n"


class NativeFiles(NamedTuple):
    folder: str  # From the project's root.
    suffix: str
    front_matter: Callable[[list[str]], list[str]]  # For some globs, or for none.
    also_loaded: tuple[str, ...]  # The checkout's own files that the editor always loads.

    def loaded(self, root: Path) -> dict[str, str]:
        return read_files([*(root / name for name in self.also_loaded), root / self.folder / f"rules{self.suffix}"])

    def refresh(self, connect: Connect, project: Project) -> None:
        """Bring the files up to this machine's copy of the rules."""
        (name, root), folder = project, project.root / self.folder
        if not name or self._is_linked(folder):
            return
        with suppress(OpenMemoError, OSError):
            if not (book := connect().rule_cache().load()):
                return
            own = Loaded(read_files(root / name for name in self.also_loaded))
            texts = self._texts(book, book.stated([f"project:{name}"]), own) | {".gitignore": "*\n"}
            for file, text in texts.items():
                if list(read_files([folder / file]).values()) != [text]:
                    files.write(folder / file, text.encode(errors="replace"), mode=0o644)
                    files.write_json(_records() / f"{files.name_for(str(folder))}.json", str(folder))
            for path in folder.glob(f"rules*{self.suffix}"):
                if path.name not in texts:
                    path.unlink()

    def _is_linked(self, folder: Path) -> bool:
        """A repository is anybody's, and a link in it could lead anywhere."""
        return any(map(os.path.islink, [folder, *folder.parents[: self.folder.count("/")]]))

    def _texts(self, book: Book, stated: set[str], own: Loaded) -> dict[str, str]:
        from openmemo.rules.globs import expand

        by_globs: dict[tuple[str, ...], list[Rule]] = defaultdict(list)
        by_tags: dict[tuple[str, ...], list[Rule]] = defaultdict(list)
        # Any agent in this checkout reads these files, so a rule for some is left to the hooks.
        common = [rule for rule in book.rules if not tags.within(rule.tags, "agent", "audience")]
        for rule in (rule._replace(scope_note=note) for rule, note in overrides.standing(common, stated)):
            if tags.admits(rule.tags, stated) and not own.has(rule):
                if triggers := tuple(sorted(tags.within(rule.tags, *tags.TRIGGERING))):
                    by_tags[triggers].append(rule)
                if rule.paths or not triggers:
                    by_globs[tuple(rule.paths)].append(rule)
        bodies = {globs: rules_section(rules) for globs, rules in by_globs.items()}
        for triggers, rules in sorted(by_tags.items()):
            cases = " or ".join(tag.replace(":", " ", 1) for tag in triggers)
            bodies[()] = f"{bodies.get((), '')}\nWhen the task involves {cases}:\n{rules_section(rules)}"
        texts = {}
        for globs, body in bodies.items():
            head = self.front_matter([choice for glob in globs for choice in expand(glob)])
            file = f"rules-{files.name_for(*globs)[:8]}" if globs else "rules"
            texts[file + self.suffix] = "\n".join(["---", *head, "---", NOTE + body])
        return texts

    def written(self) -> list[Path]:
        """Every such file on this machine."""
        folders = (Path(str(files.read_json(record))) for record in sorted(_records().glob("*.json")))
        ours = (folder for folder in folders if folder.match(self.folder) and not self._is_linked(folder))
        found = (path for folder in ours for path in [*folder.glob(f"rules*{self.suffix}"), *folder.glob(".gitignore")])
        return [path for path in found if not path.is_symlink()]


def _records() -> Path:
    return files.client_folder() / "native"
