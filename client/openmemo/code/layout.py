"""A repository's files, as resolving an import needs them."""

import posixpath
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from openmemo.code.facts import Import
from openmemo.code.languages import Aliases, language_of


class Layout:
    def __init__(self, paths: Iterable[str], aliases: Mapping[str, Aliases]) -> None:
        """`aliases` are by the path of the manifest that has them."""
        self.paths = set(paths)
        self.folders: dict[str, list[str]] = defaultdict(list)
        self.named: dict[str, list[str]] = defaultdict(list)
        for path in sorted(self.paths):
            folder, _, name = path.rpartition("/")
            self.folders[folder].append(path)
            self.named[name].append(path)
        self.aliases = aliases
        self.resolved: dict[tuple[str, ...], list[str]] = {}

    def targets(self, imported: Import, importer: str) -> list[str]:
        if not (language := language_of(importer)):
            return []
        key = (language.name, posixpath.dirname(importer), imported.module, *imported.names)
        if key not in self.resolved:
            self.resolved[key] = list(dict.fromkeys(language.resolve(imported, importer, self)))
        return [path for path in self.resolved[key] if path != importer]

    def aliased(self, module: str, manifests: Iterable[str]) -> Iterator[str]:
        """What the module's name stands for in each of these manifests. An alias may have one `*`."""
        for manifest in manifests:
            for alias, places in sorted(self.aliases[manifest].items(), key=lambda item: -len(item[0])):
                head, star, tail = alias.partition("*")
                if module.startswith(head) and module.endswith(tail) if star else module == alias:
                    rest = module[len(head) : len(module) - len(tail)]
                    yield from (joined(posixpath.dirname(manifest), place.replace("*", rest)) for place in places)


def joined(*parts: str) -> str:
    path = posixpath.normpath(posixpath.join(*parts))
    return "" if path == "." else path
