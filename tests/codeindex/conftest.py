import pytest

from tests.codeindex.trees import on_branch, plant

AUTH = "def login(user, password):\n    return check(user, password)\n"


class Repo:
    """A folder that the server scans."""

    def __init__(self, root, admin):
        self.root, self.admin = root, admin
        self.change({"app/auth.py": AUTH, "app/views.py": "from .auth import login\n"} | on_branch("main"))
        admin.post("code/repositories", name="shop", path=str(root))
        self.scan()

    def change(self, files):
        plant(self.root, files)

    def scan(self):
        return self.admin.post("code/repositories/shop/scan")


@pytest.fixture
def repo(tmp_path, admin):
    return Repo(tmp_path / "shop", admin)


@pytest.fixture
def note(repo, owner):
    return owner.write("Logging in needs the plain password", anchors=["app/auth.py::login"], visibility="shared")
