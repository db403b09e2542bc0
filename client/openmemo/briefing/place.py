"""Where an agent works: its folder, its project, and the other repositories that it reaches into."""

from contextlib import suppress
from pathlib import Path

from openmemo.briefing.tool_calls import relative
from openmemo.errors import NotConfigured
from openmemo.governed import Governed
from openmemo.project import UNKNOWN, Project, branch_of, find_project, root_of, superprojects
from openmemo.rules.paths import ABSOLUTE, paths_in

MOST_OUTSIDE, MOST_FOLDERS, LONGEST_READ = 5, 50, 100_000


class Place:
    def __init__(self, folder: Path, known: dict[str, str], project: str | None = None) -> None:
        """`known` holds the names of projects by their roots, and gains those that are found."""
        self.folder, self.known, self.problem = folder, known, UNKNOWN
        try:
            self.project = Project(project, root_of(folder) or folder) if project else self.project_at(folder)
        except NotConfigured as error:
            self.project, self.problem = Project("", folder), f"{error} Its project's rules are missing."

    def project_at(self, folder: Path) -> Project:
        root = root_of(folder)
        if root and (root / ".git").exists() and (name := self.known.get(str(root))):
            return Project(name, root)
        found = find_project(folder)
        self.known |= {str(found.root): found.name} if found.name else {}
        return found

    def connected(self, memory: Governed) -> Governed:
        connection = memory.using(branch=branch_of(self.folder))
        connection.superprojects = superprojects(self.project.root, self.project_at)
        return connection

    def paths_in(self, text: str) -> list[str]:
        """Those that a text names, from the project's root and from this folder; and this folder."""
        named = sorted(paths_in(text[:LONGEST_READ]))
        if self.folder == self.project.root:
            return named
        here = relative(".", self.folder, self.project.root)
        return [*named, *(f"{here}/{path.lstrip('@')}" for path in named if not ABSOLUTE.match(path)), f"{here}/"]

    def from_inner_roots(self, paths: list[str]) -> list[str]:
        """Those that lie in a worktree or a submodule below this root, as that one names them."""
        inner = [f"{relative('.', root, self.project.root)}/" for root in self._other_roots(paths)]
        return [path.removeprefix(top) for top in inner for path in paths if path.startswith(top) and path != top]

    def _other_roots(self, paths: list[str]) -> list[Path]:
        folders = dict.fromkeys(self.project.root / path.rpartition("/")[0] for path in paths if "/" in path)
        roots = dict.fromkeys(root_of(folder) for folder in list(folders)[:MOST_FOLDERS])
        return [root for root in roots if root and root != self.project.root][:MOST_OUTSIDE]

    def other_projects(self, paths: list[str]) -> list[Project]:
        """The other repositories that these paths are in."""
        found = []
        for root in self._other_roots(paths):
            with suppress(NotConfigured, OSError, ValueError):
                found.append(self.project_at(root))
        return found

    def projects_of(self, paths: list[str], memory: Governed) -> set[str]:
        """This folder's, and those of other repositories that these paths are in, as far as the key reaches."""
        others = {project.name for project in self.other_projects(paths)}
        return {self.project.name, *memory.within_reach(others)} - {""}
